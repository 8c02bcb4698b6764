/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_SITE_H
#define _VMPIN_LEDGER_SITE_H

#include "compat/arch.h"
#include "mm/image.h"
#include "mm/interp_frames.h"
#include "task/identity.h"

/* A user stack, reduced to what an unwinder needs. */
struct vmpin_site {
	const struct vmpin_image *image;	/* read it with vmpin_site_image() */
	struct vmpin_regs regs;
	struct vmpin_identity identity;
	const struct vmpin_interp_frames *interp;	/* NULL without recipes */
	u32 stack_size;				/* how far above sp a stack pointer may point */
	u32 nr_words;
	struct vmpin_stack_word words[];
};

enum vmpin_site_flags {
	VMPIN_SITE_LOCKED	= 1 << 0,	/* the caller holds a spinlock */
	VMPIN_SITE_IMAGE_ONLY	= 1 << 1,
	VMPIN_SITE_THREAD	= 1 << 2,	/* one of many, in a process that is told to end */
	VMPIN_SITE_DYING	= 1 << 3,
};

/*
 * The current task's stack, from @regs or from where it entered the kernel, as a counted object.
 * NULL, and counted as lost, without memory. Does not sleep.
 */
const struct vmpin_site *vmpin_site_capture(struct vmpin_pool *pool, const struct vmpin_regs *regs,
					    unsigned int flags);

/*
 * A thread's stack in any mm, with an image that has all its code. Another's mm must be locked,
 * unless there is no image: then only @regs are kept. Works in an interrupt.
 */
const struct vmpin_site *vmpin_site_read(struct vmpin_pool *pool, struct task_struct *task,
					 struct mm_struct *mm, const struct vmpin_regs *regs,
					 const struct vmpin_image *image,
					 const struct vmpin_interp_frames *interp);

/* A reference to its like in another pool, or NULL. One that waits for a visit stays where it is. */
const struct vmpin_site *vmpin_site_copy(struct vmpin_pool *pool, const struct vmpin_site *site);

static inline u64 vmpin_site_word(const struct vmpin_site *site, unsigned int i)
{
	return (u64)site->words[i].high << 32 | site->words[i].low;
}

/* While this is NULL, the words and registers are unfiltered and must not leave the kernel. */
static inline const struct vmpin_image *vmpin_site_image(const struct vmpin_site *site)
{
	/* Pairs with the store that ends the filtering. */
	return smp_load_acquire(&site->image);
}

#endif
