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

/* Bits of vmpin_space.partial: some of these were dropped, or are older than the module. */
enum vmpin_partial {
	VMPIN_PARTIAL_PINS,
	VMPIN_PARTIAL_HOLES,
	VMPIN_PARTIAL_HIDDEN_PINS,
	VMPIN_PARTIAL_MARKS,
};

/* The most ancestors whose hidden ranges one process can lack. */
#define VMPIN_MAX_GENERATIONS 8

/* What one ancestor had hidden when it forked. The sets are copies of those in its space. */
struct vmpin_generation {
	const struct vmpin_actor *parent;
	struct vmpin_ranges marks, pins;
	struct vmpin_ranges holes;	/* the marks, less what has been unmapped or mapped since */
	bool pins_complete;
};

/* What is remembered of one address space. It lives as long as the mm has users, or it pins. */
struct vmpin_space {
	struct rcu_head rcu;
	struct hlist_node node;
	struct mm_struct *mm;
	struct work_struct teardown, free_work;
	refcount_t users;		/* once the mm has ended: its teardown, its pins and readers */
	unsigned long orphan_id;
	u64 ended;			/* the time; 0 while the mm has users */
	unsigned long partial;
	const struct vmpin_actor *pinned_by;
	const struct vmpin_fork_info *fork_info;	/* set before its first thread runs */
	unsigned long expected_pages;		/* during its fork: see vmpin_hole_verify() */
	atomic_long_t threads_started;

	/* Under the lock of visit.c. */
	struct list_head mm_work, in_queue;
	unsigned long last_step;	/* jiffies */

	spinlock_t lock;		/* guards the rest; pins are released from interrupts */
	struct vmpin_ranges marks;	/* values: struct vmpin_mark */
	struct vmpin_ranges hidden_pins;	/* those on a mark; values: struct vmpin_pin_facts */
	struct vmpin_generation generations[VMPIN_MAX_GENERATIONS];	/* the parent's first */
	unsigned int nr_generations;
	struct rb_root_cached pins, unpinned;
	u64 last_pin_id;
	unsigned long nr_pins[VMPIN_NR_OWNERS], pin_pages[VMPIN_NR_OWNERS];
	unsigned long nr_unpinned, peer_pages;
	struct vmpin_failed_pins *failed_pins;
	struct vmpin_histories *histories;
	bool orphaned;			/* its pins have one of @users */

	/* Its code. All mappings are searched for that in a sweep, of which each stack does a part. */
	const struct vmpin_image *image;
	struct vmpin_sweep {
		unsigned long next;
		unsigned long began_with, done_for;	/* values of the mm's exec_vm */
	} sweep;
};

/* The caller holds a user of @mm, which keeps the space alive. */
struct vmpin_space *vmpin_space_find(const struct mm_struct *mm);
struct vmpin_space *vmpin_space_make(struct mm_struct *mm, struct vmpin_account *account);
/* The current task's, made if need be. */
struct vmpin_space *vmpin_space_current(void);
/* Takes it out of the table, and lets go of its mm. */
void vmpin_space_unlink(struct vmpin_space *space);
/* For one that has ended. From any context. */
static inline void vmpin_space_put(struct vmpin_space *space)
{
	if (refcount_dec_and_test(&space->users))
		queue_work(vmpin_worker, &space->free_work);
}

void vmpin_space_init(void);
/* For the end of the module, when nothing else runs. */
void vmpin_space_for_each(void (*act)(struct vmpin_space *space));

bool vmpin_space_complete(const struct vmpin_space *space, enum vmpin_partial what);
/* What VmPin counts beyond all the pins in the ledger. */
unsigned long vmpin_space_unrecorded_pages(const struct mm_struct *mm);
void vmpin_space_dropped(struct vmpin_space *space, enum vmpin_partial what);

#endif
