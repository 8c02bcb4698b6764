/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_FORK_INFO_H
#define _VMPIN_LEDGER_FORK_INFO_H

#include "ledger/site.h"

/* A fork that left threads behind. A counted object. */
struct vmpin_fork_info {
	const struct vmpin_site *site;
	unsigned int threads;
	pid_t forker;
};

/* The current task has forked, and the child that has @mm has not run yet. */
void vmpin_fork_info_save(struct mm_struct *mm);
/* A reference, or NULL. The caller holds a user of @mm. */
const struct vmpin_fork_info *vmpin_fork_info_get(const struct mm_struct *mm);

/* The threads that were started in @mm, as far as it had a space then. */
void vmpin_fork_info_count_thread(const struct mm_struct *mm);
unsigned long vmpin_fork_info_threads_since(const struct mm_struct *mm);

#endif
