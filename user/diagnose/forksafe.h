/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In fork-safe mode, libibverbs or libcxi marks each registration MADV_DONTFORK. These functions
 * find which library turned the mode on, and advise only the settings that are safe under it.
 */
#ifndef VMPIN_DIAGNOSE_FORKSAFE_H
#define VMPIN_DIAGNOSE_FORKSAFE_H

#include "diagnose/finding.h"

struct registrant {
	const struct actor *actor;
	const struct site *site;	/* NULL if the call was not recorded */
};

/* Returns "libibverbs" or "libcxi" if the call went through that library, and otherwise NULL. */
const char *fork_safe_library(const struct site *site);
/* Adds a fix that starts with @lead: how to turn the mode off, and with what side effects. */
void fix_leave_fork_safe(json_t *finding, const char *lead, struct registrant who);
/* Adds that fix as an alternative, if the mode may be on and this kernel does not need it. */
void fix_or_leave_fork_safe(const struct node *node, json_t *finding, struct registrant who);
/* Says whether the mode can be turned off although the kernel does not copy pinned huge pages. */
void fix_leave_fork_safe_early(json_t *finding, struct registrant who);
/* Says how to make the mode mark whole huge pages, and with @turn_on how to enable the mode. */
void fix_mark_huge_pages(json_t *finding, struct registrant who, bool turn_on);

#endif
