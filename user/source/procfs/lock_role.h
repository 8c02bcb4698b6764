/* SPDX-License-Identifier: GPL-2.0 */
/* Infers from where a thread sleeps in the kernel whether it holds or awaits an mmap lock. */
#ifndef VMPIN_SOURCE_PROCFS_LOCK_ROLE_H
#define VMPIN_SOURCE_PROCFS_LOCK_ROLE_H

#include "model/process.h"

/* From ROLE_PAGE_WAIT on, each role is likelier than the last to hold the lock for reading. */
enum lock_role {
	ROLE_OTHER,
	ROLE_QUEUED,			/* waits for an mmap lock */
	ROLE_PAGE_WAIT,		/* waits for a page, and its stack cannot be read */
	ROLE_FAULT,			/* in a fault, which often drops the lock to wait */
	ROLE_GET_PAGES,		/* in get_user_pages(), which seldom drops the lock */
};

/* Judges by the thread's kernel stack, or by wchan if the stack cannot be read. */
enum lock_role lock_role_of(const struct sleeper *sleeper);

#endif
