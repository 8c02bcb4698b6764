// SPDX-License-Identifier: GPL-2.0
/* The table of address spaces that have marks, holes or pins. */
#include <linux/hashtable.h>
#include <linux/sched/mm.h>

#include "capture.h"
#include "feature_list.h"
#include "hole.h"
#include "pin.h"
#include "share.h"
#include "space.h"

static DEFINE_HASHTABLE(spaces, 12);
static DEFINE_SPINLOCK(spaces_lock);
/* Once a space could not be made, the lack of one no longer means that there is nothing. */
static bool space_lost;

static noinline struct vmpin_space *search(const struct mm_struct *mm)
{
	struct vmpin_space *space;

	rcu_read_lock();
	hash_for_each_possible_rcu(spaces, space, node, (unsigned long)mm)
		if (space->mm == mm)
			break;
	rcu_read_unlock();
	return space;
}

/* Every munmap() on the node asks, and nearly always of an empty bucket. */
struct vmpin_space *vmpin_space_find(const struct mm_struct *mm)
{
	if (hlist_empty(&spaces[hash_min((unsigned long)mm, HASH_BITS(spaces))]))
		return NULL;
	return search(mm);
}

static void forget_all(struct vmpin_ranges *ranges)
{
	struct vmpin_range range;

	while (vmpin_ranges_find(ranges, 0, ULONG_MAX, &range)) {
		vmpin_ranges_erase(ranges, range.start, range.end);
		vmpin_share_put(range.value);
		cond_resched();
	}
}

/* Only the release of a pin can still reach the space, under RCU. */
static void tear_down(struct work_struct *work)
{
	struct vmpin_space *space = container_of(work, struct vmpin_space, teardown);

	vmpin_pin_forget_all(space);
	forget_all(&space->marks);
	forget_all(&space->holes);
	vmpin_share_put(space->image);
	vmpin_quota_free(space->failed_pins);
	vmpin_quota_free_rcu(&space->rcu);
}

struct vmpin_space *vmpin_space_make(struct mm_struct *mm, struct vmpin_account *account)
{
	struct vmpin_space *space = vmpin_space_find(mm);
	unsigned long flags;

	if (space || !vmpin_feature_on(&vmpin_feature_lifetime))
		return space;

	spin_lock_irqsave(&spaces_lock, flags);
	space = vmpin_space_find(mm);
	if (!space) {
		space = vmpin_quota_alloc(&account->pools[VMPIN_POOL_TASKS], sizeof(*space));
		if (space) {
			/* If its end were ever missed, the key must not pass to another mm. */
			mmgrab(mm);
			space->mm = mm;
			spin_lock_init(&space->lock);
			INIT_WORK(&space->teardown, tear_down);
			hash_add_rcu(spaces, &space->node, (unsigned long)mm);
		}
	}
	spin_unlock_irqrestore(&spaces_lock, flags);

	if (!space) {
		WRITE_ONCE(space_lost, true);
		vmpin_quota_detail_lost(account);
	}
	return space;
}

struct vmpin_space *vmpin_space_current(void)
{
	if (!current->mm)
		return NULL;
	return vmpin_space_make(current->mm, vmpin_quota_account(current_real_cred()));
}

void vmpin_space_end(struct mm_struct *mm)
{
	struct vmpin_space *space = vmpin_space_find(mm);
	unsigned long flags;

	if (!space)
		return;
	spin_lock_irqsave(&spaces_lock, flags);
	hash_del_rcu(&space->node);
	spin_unlock_irqrestore(&spaces_lock, flags);

	vmpin_hole_space_ends(space);
	queue_work(vmpin_workqueue, &space->teardown);
	/* Never the last reference when called from the probe: exit_mmap()'s caller has one. */
	mmdrop(mm);
}

bool vmpin_space_complete(const struct vmpin_space *space, enum vmpin_partial what)
{
	if (what == VMPIN_PARTIAL_PINS && !vmpin_probe_sees_pins())
		return false;
	return vmpin_feature_on(&vmpin_feature_lifetime) && !READ_ONCE(space_lost) &&
	       !(space && test_bit(what, &space->partial));
}

void vmpin_space_dropped(struct vmpin_space *space, enum vmpin_partial what)
{
	set_bit(what, &space->partial);
	vmpin_quota_detail_lost(vmpin_quota_pool_of(space)->account);
}

bool vmpin_space_find_range(struct vmpin_space *space, struct vmpin_ranges *ranges,
			    unsigned long start, unsigned long end, struct vmpin_range *found)
{
	unsigned long flags;
	bool any;

	spin_lock_irqsave(&space->lock, flags);
	any = vmpin_ranges_find(ranges, start, end, found);
	spin_unlock_irqrestore(&space->lock, flags);
	return any;
}

/* No probe, query or capture runs any more. */
void vmpin_space_uninit(void)
{
	struct vmpin_space *space;
	struct hlist_node *next;
	int bucket;

	hash_for_each_safe(spaces, bucket, next, space, node)
		vmpin_space_end(space->mm);
	flush_workqueue(vmpin_workqueue);
}
