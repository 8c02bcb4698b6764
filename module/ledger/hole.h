/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_HOLE_H
#define _VMPIN_LEDGER_HOLE_H

#include "ledger/pin.h"
#include "task/actor.h"

#define VMPIN_ORIGIN_PINS 4

/* How a hole came about: the parent's side of it, at the fork. */
struct vmpin_origin {
	const struct vmpin_actor *parent;
	struct vmpin_vma vma;		/* cut down to what one mark covered */
	const struct vmpin_site *mark_site;
	bool marked;
	bool described;			/* without this, only the range of @vma is known */
	unsigned long nr_pins;
	unsigned long pinned_bytes;	/* the part of @vma that the pins covered */
	bool pins_complete;
	struct vmpin_pin_facts pins[VMPIN_ORIGIN_PINS];	/* the first ones */
};

/* During a fork, with @parent's mmap lock held for writing. */
void vmpin_hole_inherit(struct mm_struct *parent, struct mm_struct *child);
/* At the end of that fork, before the child runs. */
void vmpin_hole_verify(struct mm_struct *child);
void vmpin_hole_erase(struct vmpin_space *space, unsigned long start, unsigned long end);
void vmpin_hole_forget_all(struct vmpin_space *space);

/* @space may be NULL. */
static inline bool vmpin_hole_any(const struct vmpin_space *space)
{
	return space && READ_ONCE(space->nr_generations);
}

/* These need the space's lock. The last counts up to VMPIN_MOST_COUNTED. */
bool vmpin_hole_overlaps(const struct vmpin_space *space, unsigned long start, unsigned long end);
unsigned long vmpin_hole_count(const struct vmpin_space *space);
unsigned long vmpin_hole_count_in(const struct vmpin_space *space, unsigned long start,
				  unsigned long end);

/*
 * The first hole of @mm in [start, end), with a reference to its origin as the value. Whatever
 * has been mapped into it since is the caller's to notice.
 */
bool vmpin_hole_find(struct mm_struct *mm, unsigned long start, unsigned long end,
		     struct vmpin_range *hole);
/* The same for one address, but not if it is seen to be mapped. Needs no spinlock held. */
bool vmpin_hole_find_unmapped(struct mm_struct *mm, unsigned long addr, struct vmpin_range *hole);

#endif
