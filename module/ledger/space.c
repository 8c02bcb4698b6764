// SPDX-License-Identifier: GPL-2.0
/* Keep a space for each address space that has something to remember. */
#include <linux/sched/mm.h>

#include "base/bucket.h"
#include "ledger/space.h"

static struct vmpin_bucket spaces[1 << 12];
/* Once a space could not be made, a missing space no longer proves that an mm has no records. */
static bool space_lost;

static noinline struct vmpin_space *search(const struct mm_struct *mm)
{
	struct vmpin_space *space;

	rcu_read_lock();
	hlist_for_each_entry_rcu(space, &vmpin_bucket_of(spaces, mm)->head, node)
		if (space->mm == mm)
			break;
	rcu_read_unlock();
	return space;
}

/* Every munmap() on the node calls this, and nearly always finds an empty bucket. */
struct vmpin_space *vmpin_space_find(const struct mm_struct *mm)
{
	if (hlist_empty(&vmpin_bucket_of(spaces, mm)->head))
		return NULL;
	return search(mm);
}

struct vmpin_space *vmpin_space_make(struct mm_struct *mm, struct vmpin_account *account)
{
	struct vmpin_bucket *bucket = vmpin_bucket_of(spaces, mm);
	struct vmpin_space *space = vmpin_space_find(mm);
	unsigned long flags;

	if (space || vmpin_is_blind(VMPIN_BLIND_TO_ENDS))
		return space;

	spin_lock_irqsave(&bucket->lock, flags);
	space = vmpin_space_find(mm);
	if (!space) {
		space = vmpin_quota_alloc(&account->pools[VMPIN_POOL_TASKS], sizeof(*space));
		if (space) {
			/* If the mm's end is missed, its address must not be reused. */
			mmgrab(mm);
			space->mm = mm;
			spin_lock_init(&space->lock);
			INIT_LIST_HEAD(&space->mm_work);
			INIT_LIST_HEAD(&space->in_queue);
			hlist_add_head_rcu(&space->node, &bucket->head);
		}
	}
	spin_unlock_irqrestore(&bucket->lock, flags);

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

void vmpin_space_unlink(struct vmpin_space *space)
{
	struct vmpin_bucket *bucket = vmpin_bucket_of(spaces, space->mm);
	unsigned long flags;

	spin_lock_irqsave(&bucket->lock, flags);
	hlist_del_rcu(&space->node);
	spin_unlock_irqrestore(&bucket->lock, flags);
	/* In the probe this is never the last reference, because __mmput() has one. */
	mmdrop(space->mm);
}

void __init vmpin_space_init(void)
{
	vmpin_bucket_init_all(spaces);
}

void vmpin_space_for_each(void (*act)(struct vmpin_space *space))
{
	struct vmpin_bucket *bucket;
	struct vmpin_space *space;
	struct hlist_node *next;

	vmpin_bucket_for_each(bucket, spaces)
		hlist_for_each_entry_safe(space, next, &bucket->head, node)
			act(space);
}

bool vmpin_space_complete(const struct vmpin_space *space, enum vmpin_partial what)
{
	unsigned int kind = what == VMPIN_PARTIAL_PINS ? VMPIN_BLIND_TO_PINS : VMPIN_BLIND_TO_HOLES;

	return !vmpin_is_blind(VMPIN_BLIND_TO_ENDS | kind) && !READ_ONCE(space_lost) &&
	       !(space && test_bit(what, &space->partial));
}

unsigned long vmpin_space_unrecorded_pages(const struct mm_struct *mm)
{
	const struct vmpin_space *space = vmpin_space_find(mm);
	s64 pages = atomic64_read(&mm->pinned_vm);
	int owner;

	for (owner = 0; space && owner < VMPIN_NR_OWNERS; owner++)
		if (VMPIN_OWNERS_IN_VM_PIN & BIT(owner))
			pages -= READ_ONCE(space->pin_pages[owner]);
	if (space)
		pages -= READ_ONCE(space->peer_pages);
	return max_t(s64, pages, 0);
}

void vmpin_space_dropped(struct vmpin_space *space, enum vmpin_partial what)
{
	set_bit(what, &space->partial);
	vmpin_quota_detail_lost(vmpin_quota_pool_of(space)->account);
}
