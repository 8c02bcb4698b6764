/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_INTERP_FRAMES_H
#define _VMPIN_MM_INTERP_FRAMES_H

#include <linux/sched.h>

#include "base/quota.h"
#include "uapi/vmpin_chain.h"

/* What a recipe copied of one thread's linked list. It and each link are counted objects. */
struct vmpin_interp_frames {
	u32 recipe;			/* its name; 0 if none fitted */
	u16 flags;			/* enum vmpin_chain_flags */
	u16 count;
	const void *items[];
};

/* Whether these bytes are an array of recipes within the limits. */
bool vmpin_recipes_are_valid(const struct vmpin_recipe *recipes, size_t size);

/*
 * @recipes is such an array, as a counted object. @task is the current one or is not running, and
 * @mm is its own, locked unless it is the current one. NULL without memory. Works in an interrupt.
 */
const struct vmpin_interp_frames *
vmpin_interp_frames_take(struct vmpin_pool *pool, const struct task_struct *task,
			 struct mm_struct *mm, const struct vmpin_recipe *recipes);
/* Its like in another pool, or NULL. */
const struct vmpin_interp_frames *
vmpin_interp_frames_copy(struct vmpin_pool *pool, const struct vmpin_interp_frames *frames);

#endif
