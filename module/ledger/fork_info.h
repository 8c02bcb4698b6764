/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_FORK_INFO_H
#define _VMPIN_LEDGER_FORK_INFO_H

#include "ledger/site.h"

/* Describes a fork by a process that had several threads. A counted object. */
struct vmpin_fork_info {
	const struct vmpin_site *site;
	unsigned int threads;
	pid_t forker;
};

/* Call when the current task has forked, before the child that has @mm runs. */
void vmpin_fork_info_save(struct mm_struct *mm);
/* Return a reference to the fork that made @mm, or NULL. The caller holds a user of @mm. */
const struct vmpin_fork_info *vmpin_fork_info_get(const struct mm_struct *mm);

/* Count the threads started in @mm. Threads started before @mm had a space are not counted. */
void vmpin_fork_info_count_thread(const struct mm_struct *mm);
unsigned long vmpin_fork_info_threads_since(const struct mm_struct *mm);

#endif
