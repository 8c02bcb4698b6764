/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_HOLE_H
#define _VMPIN_LEDGER_HOLE_H

#include "ledger/pin.h"
#include "task/actor.h"

#define VMPIN_ORIGIN_PINS 4

/* An origin tells how a hole came about, as the parent was at the fork. */
struct vmpin_origin {
	const struct vmpin_actor *parent;
	struct vmpin_vma vma;		/* cut down to what one mark covered */
	const struct vmpin_site *mark_site;
	bool marked;
	bool described;			/* if false, only the range of @vma is known */
	unsigned long nr_pins;
	unsigned long pinned_bytes;	/* the part of @vma that the pins covered */
	bool pins_complete;
	struct vmpin_pin_facts pins[VMPIN_ORIGIN_PINS];	/* the first pins on @vma */
};

/* Call during a fork, with @parent's mmap lock held for writing. */
void vmpin_hole_inherit(struct mm_struct *parent, struct mm_struct *child);
/* Call at the end of the fork, before the child runs. */
void vmpin_hole_verify(struct mm_struct *child);
void vmpin_hole_erase(struct vmpin_space *space, unsigned long start, unsigned long end);
void vmpin_hole_forget_all(struct vmpin_space *space);

static inline bool vmpin_hole_any(const struct vmpin_space *space)
{
	return space && READ_ONCE(space->nr_generations);
}

/* These three need the space's lock. vmpin_hole_count_in() stops at VMPIN_MOST_COUNTED. */
bool vmpin_hole_overlaps(const struct vmpin_space *space, unsigned long start, unsigned long end);
unsigned long vmpin_hole_count(const struct vmpin_space *space);
unsigned long vmpin_hole_count_in(const struct vmpin_space *space, unsigned long start,
				  unsigned long end);

/*
 * Find the first hole of @mm in [start, end). The hole's value is a reference to its origin. The
 * caller must check whether something has been mapped into the hole since the fork.
 */
bool vmpin_hole_find(struct mm_struct *mm, unsigned long start, unsigned long end,
		     struct vmpin_range *hole);
/* Find the hole at @addr, unless @addr is seen to be mapped. The caller must hold no spinlock. */
bool vmpin_hole_find_unmapped(struct mm_struct *mm, unsigned long addr, struct vmpin_range *hole);

#endif
