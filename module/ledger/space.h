/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_SPACE_H
#define _VMPIN_LEDGER_SPACE_H

#include <linux/mm_types.h>
#include <linux/rbtree.h>
#include <linux/refcount.h>
#include <linux/spinlock.h>

#include "base/ranges.h"
#include "base/state.h"
#include "ledger/owner.h"

/* A bit of vmpin_space.partial says that some such records were dropped, or predate the module. */
enum vmpin_partial {
	VMPIN_PARTIAL_PINS,
	VMPIN_PARTIAL_HOLES,
	VMPIN_PARTIAL_HIDDEN_PINS,
	VMPIN_PARTIAL_MISSED_PINS,
	VMPIN_PARTIAL_MARKS,
};

/* The most ancestors whose hidden ranges one process can lack. */
#define VMPIN_MAX_GENERATIONS 8

/* A generation is what one ancestor had hidden when it forked, copied from the ancestor's space. */
struct vmpin_generation {
	const struct vmpin_actor *parent;
	struct vmpin_ranges marks, pins;
	struct vmpin_ranges holes;	/* the marks, less what was unmapped or mapped since */
	bool pins_complete;
};

/* A space is the record of one address space. It lives while the mm has users, or pins remain. */
struct vmpin_space {
	struct rcu_head rcu;
	struct hlist_node node;
	struct mm_struct *mm;
	struct work_struct teardown, free_work;
	refcount_t users;		/* after the mm's end: the teardown, the pins and readers */
	unsigned long orphan_id;
	u64 ended;			/* when the mm ended; 0 while the mm has users */
	unsigned long partial;
	const struct vmpin_actor *pinned_by;
	const struct vmpin_fork_info *fork_info;	/* set before the first thread runs */
	unsigned long expected_pages;		/* during the fork: see vmpin_hole_verify() */
	atomic_long_t threads_started;

	/* The queue lock of mm_work.c guards the next three members. */
	struct list_head mm_work, in_queue;
	unsigned long last_step;	/* jiffies */

	spinlock_t lock;		/* guards the rest; pins are released from interrupts */
	struct vmpin_ranges marks;	/* values: struct vmpin_mark */
	struct vmpin_ranges hidden_pins;	/* pins on marks; values: struct vmpin_pin_facts */
	struct vmpin_generation generations[VMPIN_MAX_GENERATIONS];	/* the parent's is first */
	unsigned int nr_generations;
	struct rb_root_cached pins, unpinned;
	u64 last_pin_id;
	unsigned long nr_pins[VMPIN_NR_OWNERS], pin_pages[VMPIN_NR_OWNERS];
	unsigned long nr_unpinned, peer_pages;
	struct vmpin_failed_pins *failed_pins;
	struct vmpin_histories *histories;
	bool orphaned;			/* the pins hold one of @users */

	/* The cached code mappings. A sweep searches all mappings, and each stack does a part. */
	const struct vmpin_image *image;
	struct vmpin_sweep {
		unsigned long next;
		unsigned long began_with, done_for;	/* values of the mm's exec_vm */
	} sweep;
};

/* The caller holds a user of @mm, which keeps the space alive. */
struct vmpin_space *vmpin_space_find(const struct mm_struct *mm);
struct vmpin_space *vmpin_space_make(struct mm_struct *mm, struct vmpin_account *account);
/* Return the current task's space, and make the space if need be. */
struct vmpin_space *vmpin_space_current(void);
/* Take the space out of the table, and drop its reference to the mm. */
void vmpin_space_unlink(struct vmpin_space *space);
/* Drop a user of a space whose mm has ended. Call from any context. */
static inline void vmpin_space_put(struct vmpin_space *space)
{
	if (refcount_dec_and_test(&space->users))
		queue_work(vmpin_worker, &space->free_work);
}

void vmpin_space_init(void);
/* Call only at unload, when nothing else runs. */
void vmpin_space_for_each(void (*act)(struct vmpin_space *space));

bool vmpin_space_complete(const struct vmpin_space *space, enum vmpin_partial what);
/* Return the pages that VmPin counts beyond the pins in the ledger. */
unsigned long vmpin_space_unrecorded_pages(const struct mm_struct *mm);
void vmpin_space_dropped(struct vmpin_space *space, enum vmpin_partial what);

#endif
