/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_SITE_H
#define _VMPIN_LEDGER_SITE_H

#include "compat/arch.h"
#include "mm/image.h"
#include "mm/interp_frames.h"
#include "task/identity.h"

/* A site is a user stack, reduced to what an unwinder needs. */
struct vmpin_site {
	const struct vmpin_image *image;	/* read it with vmpin_site_image() */
	struct vmpin_regs regs;
	struct vmpin_identity identity;
	const struct vmpin_interp_frames *interp;	/* NULL without recipes */
	u32 stack_size;				/* how far above sp a pointer into the stack goes */
	u32 nr_words;
	struct vmpin_stack_word words[];
};

enum vmpin_site_flags {
	VMPIN_SITE_LOCKED	= 1 << 0,	/* the caller holds a spinlock */
	VMPIN_SITE_IMAGE_ONLY	= 1 << 1,
	VMPIN_SITE_THREAD	= 1 << 2,	/* one of many threads of a process told to end */
	VMPIN_SITE_DYING	= 1 << 3,
};

/*
 * Return the current task's stack as a counted object, from @regs or from where the task entered
 * the kernel. Without memory, count a lost detail and return NULL. This does not sleep.
 */
const struct vmpin_site *vmpin_site_capture(struct vmpin_pool *pool, const struct vmpin_regs *regs,
					    unsigned int flags);

/*
 * Read any thread's stack, given an image that has all the code of @mm. Lock @mm unless it is the
 * current mm. Without an image, only @regs are kept and no lock is needed. Works in an interrupt.
 */
const struct vmpin_site *vmpin_site_read(struct vmpin_pool *pool, struct task_struct *task,
					 struct mm_struct *mm, const struct vmpin_regs *regs,
					 const struct vmpin_image *image,
					 const struct vmpin_interp_frames *interp);

/* Copy @site into another pool, or return NULL. A site that waits for mm work is shared instead. */
const struct vmpin_site *vmpin_site_copy(struct vmpin_pool *pool, const struct vmpin_site *site);

static inline u64 vmpin_site_word(const struct vmpin_site *site, unsigned int i)
{
	return (u64)site->words[i].high << 32 | site->words[i].low;
}

/* While the image is NULL, the words and registers are unfiltered and must not leave the kernel. */
static inline const struct vmpin_image *vmpin_site_image(const struct vmpin_site *site)
{
	/* Pairs with filter(). */
	return smp_load_acquire(&site->image);
}

#endif
