/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_SAMPLE_H
#define _VMPIN_PROBE_SAMPLE_H

#include "event/threads.h"

#define VMPIN_FAULT_SIGNALS (sigmask(SIGSEGV) | sigmask(SIGBUS) | sigmask(SIGILL) | sigmask(SIGFPE))
#define VMPIN_CRASH_SIGNALS \
	(VMPIN_FAULT_SIGNALS | sigmask(SIGABRT) | sigmask(SIGTRAP) | sigmask(SIGSYS))

/* @mm belongs to @task's process, and the caller holds a user of @mm. */
void vmpin_sample_threads(struct vmpin_threads *threads, struct task_struct *task,
			  const struct mm_struct *mm);

/* Sample the current thread as it takes a signal or exits, or return NULL. See vmpin_site_flags. */
struct vmpin_sample *vmpin_sample_current(struct vmpin_pool *pool, unsigned int flags);
struct vmpin_sample *vmpin_sample_copy(struct vmpin_pool *pool, const struct vmpin_sample *sample);

/*
 * Sample any thread of @mm, without stopping it. With @image, @mm must be locked. Without @image
 * the sample has no stack. @recipes may be NULL. Fail with -ESRCH or -ENOMEM, or with -EAGAIN if
 * the thread never stayed in one state.
 */
struct vmpin_sample *vmpin_sample_live(struct vmpin_pool *pool, struct task_struct *task,
				       struct mm_struct *mm, const struct vmpin_image *image,
				       const struct vmpin_recipe *recipes);

#endif
