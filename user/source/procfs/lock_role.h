/* SPDX-License-Identifier: GPL-2.0 */
/* What the place where a thread sleeps says about its part in a stuck mmap lock. */
#ifndef VMPIN_SOURCE_PROCFS_LOCK_ROLE_H
#define VMPIN_SOURCE_PROCFS_LOCK_ROLE_H

#include "model/process.h"

/* From ROLE_PAGE_WAIT on, each is likelier than the last to hold the lock for reading. */
enum lock_role {
	ROLE_OTHER,
	ROLE_QUEUED,			/* waits for an mmap lock */
	ROLE_PAGE_WAIT,		/* waits for a page, and its stack cannot be read */
	ROLE_FAULT,			/* in a fault, which often drops the lock to wait */
	ROLE_GET_PAGES,		/* under get_user_pages(), which seldom does */
};

/* Judges by the kernel stack, or without one by wchan. */
enum lock_role lock_role_of(const struct sleeper *sleeper);

#endif
