// SPDX-License-Identifier: GPL-2.0
/*
 * Track orphans: address spaces that have ended while a driver holds their pins. A process closes
 * its files after it has lost its memory, so every process with pins is an orphan for a moment.
 */
#include <linux/fdtable.h>

#include "base/counted.h"
#include "ledger/history.h"
#include "ledger/orphan.h"

#define MAX_FILES	16
#define MAX_DESCRIPTORS	(1U << 18)

static DEFINE_XARRAY(orphans);
static atomic_long_t last_id;

/* This actor's identity decides who may see the orphan, so renew the actor when the ids change. */
void vmpin_orphan_note_actor(struct vmpin_space *space, struct vmpin_pool *pool)
{
	const struct vmpin_actor *pinned_by;
	struct vmpin_identity identity;
	bool outdated;

	vmpin_identity_read(&identity, current, current->mm);
	rcu_read_lock();
	pinned_by = READ_ONCE(space->pinned_by);
	outdated = !pinned_by || memcmp(&pinned_by->identity, &identity, sizeof(identity));
	rcu_read_unlock();
	if (!outdated)
		return;
	pinned_by = vmpin_actor_of(current, current->mm, pool);
	if (!pinned_by)
		vmpin_quota_detail_lost(pool->account);
	vmpin_counted_put(xchg(&space->pinned_by, pinned_by));
}

void vmpin_orphan_add(struct vmpin_space *space)
{
	unsigned long flags, id;

	WRITE_ONCE(space->ended, ktime_get_real_ns());
	/* The mm has ended, so no pin can be added while this test runs without the lock. */
	if (!space->pinned_by || RB_EMPTY_ROOT(&space->pins.rb_root))
		return;
	id = atomic_long_inc_return(&last_id);
	if (xa_insert(&orphans, id, space, GFP_ATOMIC | __GFP_NOWARN)) {
		vmpin_space_dropped(space, VMPIN_PARTIAL_PINS);
		return;
	}
	space->orphan_id = id;
	spin_lock_irqsave(&space->lock, flags);
	space->orphaned = !RB_EMPTY_ROOT(&space->pins.rb_root);
	if (space->orphaned)
		refcount_inc(&space->users);
	spin_unlock_irqrestore(&space->lock, flags);
}

void vmpin_orphan_remove(struct vmpin_space *space)
{
	if (space->orphan_id)
		xa_erase(&orphans, space->orphan_id);
}

struct vmpin_space *vmpin_orphan_next(unsigned long *id)
{
	struct vmpin_space *space;

	rcu_read_lock();
	do {
		space = xa_find_after(&orphans, id, ULONG_MAX, XA_PRESENT);
	} while (space && !refcount_inc_not_zero(&space->users));
	rcu_read_unlock();
	return space;
}

struct search {
	unsigned long files[MAX_FILES];
	unsigned int nr_files, descriptors, found;
	kuid_t uid;
	struct vmpin_holders *holders;
	struct vmpin_pool *pool;
};

static bool is_of_its_user(struct task_struct *process, void *context)
{
	const struct search *search = context;

	return uid_eq(__task_cred(process)->uid, search->uid);
}

static int compare_file(const void *context, struct file *file, unsigned int fd)
{
	const struct search *search = context;
	unsigned int i;

	for (i = 0; i < search->nr_files; i++)
		if (vmpin_history_file_key(file) == search->files[i])
			return 1;
	return 0;
}

static void search_process(struct task_struct *process, void *context)
{
	struct search *search = context;
	/* iterate_fd() looks at every slot of the table, even the empty ones. */
	unsigned int slots = process->files ? files_fdtable(process->files)->max_fds : 0;

	if (slots > MAX_DESCRIPTORS - search->descriptors)
		return;
	search->descriptors += slots;
	if (!iterate_fd(process->files, 0, compare_file, search))
		return;
	search->found++;
	vmpin_holders_offer(search->holders, search->pool, process, process->mm, 1);
}

unsigned int vmpin_orphan_find_holders(struct vmpin_space *space, struct vmpin_holders *holders,
				       struct vmpin_pool *pool)
{
	struct search search = {
		.uid = space->pinned_by->identity.uid, .holders = holders, .pool = pool
	};

	search.nr_files = vmpin_history_files(space, search.files, MAX_FILES);
	if (search.nr_files)
		vmpin_holders_walk(is_of_its_user, search_process, &search, &VMPIN_QUERY_BUDGET);
	return search.found;
}
