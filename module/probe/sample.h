/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_SAMPLE_H
#define _VMPIN_PROBE_SAMPLE_H

#include "event/threads.h"

#define VMPIN_FAULT_SIGNALS (sigmask(SIGSEGV) | sigmask(SIGBUS) | sigmask(SIGILL) | sigmask(SIGFPE))
#define VMPIN_CRASH_SIGNALS \
	(VMPIN_FAULT_SIGNALS | sigmask(SIGABRT) | sigmask(SIGTRAP) | sigmask(SIGSYS))

/* @mm is that of @task's process, and the caller holds a user of it. */
void vmpin_sample_threads(struct vmpin_threads *threads, struct task_struct *task,
			  const struct mm_struct *mm);

/* The current thread, as it takes a signal or exits; or NULL. @flags are enum vmpin_site_flags. */
struct vmpin_sample *vmpin_sample_current(struct vmpin_pool *pool, unsigned int flags);
struct vmpin_sample *vmpin_sample_copy(struct vmpin_pool *pool, const struct vmpin_sample *sample);

/*
 * Any thread of @mm, which goes on running. With @image the mm must be locked, and without it there
 * is no stack. @recipes may be NULL. Fails with -ESRCH, -ENOMEM, or -EAGAIN if the thread never
 * stayed in one state.
 */
struct vmpin_sample *vmpin_sample_live(struct vmpin_pool *pool, struct task_struct *task,
				       struct mm_struct *mm, const struct vmpin_image *image,
				       const struct vmpin_recipe *recipes);

#endif
