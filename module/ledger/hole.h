/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_HOLE_H
#define _VMPIN_LEDGER_HOLE_H

#include "ledger/hole_set.h"
#include "ledger/pin.h"
#include "task/actor.h"

#define VMPIN_ORIGIN_PINS 4

/* How a hole came about: the parent's side of it, at the fork. */
struct vmpin_origin {
	const struct vmpin_actor *parent;
	struct vmpin_vma vma;		/* cut down to what one mark covered */
	const struct vmpin_site *mark_site;
	bool marked;
	struct vmpin_pin_summary summary;
	unsigned int nr_pins;
	struct vmpin_pin_facts pins[];
};

/* During a fork, with @parent's mmap lock held for writing. */
void vmpin_hole_inherit(struct mm_struct *parent, struct mm_struct *child);
/* Under the space's lock. */
void vmpin_hole_erase(struct vmpin_space *space, unsigned long start, unsigned long end);

/*
 * The first hole of @mm in [start, end), with a reference to its origin as the value. Whatever
 * has been mapped into it since is the caller's to notice.
 */
bool vmpin_hole_find(struct mm_struct *mm, unsigned long start, unsigned long end,
		     struct vmpin_range *hole);
/* The same for one address, but not if it is seen to be mapped. Needs no spinlock held. */
bool vmpin_hole_find_unmapped(struct mm_struct *mm, unsigned long addr, struct vmpin_range *hole);

#endif
