/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_INTERP_FRAMES_H
#define _VMPIN_MM_INTERP_FRAMES_H

#include <linux/sched.h>

#include "base/quota.h"
#include "uapi/vmpin_chain.h"

/* The interpreter frames that a recipe copied from a thread. The list and each item are counted. */
struct vmpin_interp_frames {
	u32 recipe;			/* the recipe's name; 0 if none fitted */
	u16 flags;			/* enum vmpin_chain_flags */
	u16 count;
	const void *items[];
};

/* Tell whether these bytes are an array of recipes within the limits. */
bool vmpin_recipes_are_valid(const struct vmpin_recipe *recipes, size_t size);

/*
 * Copy the interpreter frames of @task, which is the current task or is not running. @recipes is a
 * valid array, as a counted object. @mm is the task's, and is locked unless it is the current mm.
 * Return NULL without memory. This works in an interrupt.
 */
const struct vmpin_interp_frames *
vmpin_interp_frames_take(struct vmpin_pool *pool, const struct task_struct *task,
			 struct mm_struct *mm, const struct vmpin_recipe *recipes);
/* Copy @frames into another pool. Return NULL without memory. */
const struct vmpin_interp_frames *
vmpin_interp_frames_copy(struct vmpin_pool *pool, const struct vmpin_interp_frames *frames);

#endif
