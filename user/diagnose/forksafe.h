/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fork-safe mode, in which libibverbs or libcxi marks each registration MADV_DONTFORK: who turns it
 * on, and which switches are safe to advise under which library.
 */
#ifndef VMPIN_DIAGNOSE_FORKSAFE_H
#define VMPIN_DIAGNOSE_FORKSAFE_H

#include "diagnose/finding.h"

/* A call that registered memory. */
struct registrant {
	const struct actor *actor;
	const struct site *site;	/* NULL if it was not seen */
};

/* "libibverbs" or "libcxi" if the call went through it, else NULL. */
const char *fork_safe_library(const struct site *site);
/* Adds a sentence that starts with @lead and says how to turn the mode off, and what follows. */
void fix_leave_fork_safe(json_t *finding, const char *lead, struct registrant who);
/* The same as a second choice, if this kernel does not need the mode and it may be on. */
void fix_or_leave_fork_safe(const struct node *node, json_t *finding, struct registrant who);
/* For a kernel that does not copy pinned huge pages: whether the mode can go all the same. */
void fix_leave_fork_safe_early(json_t *finding, struct registrant who);
/* Adds how to have the mode mark huge pages whole. With @turn_on, the mode may still be off. */
void fix_mark_huge_pages(json_t *finding, struct registrant who, bool turn_on);

#endif
