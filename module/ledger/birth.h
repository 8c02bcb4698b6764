/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_BIRTH_H
#define _VMPIN_LEDGER_BIRTH_H

#include "ledger/site.h"

/* A fork that left threads behind. A counted object. */
struct vmpin_birth {
	const struct vmpin_site *site;
	unsigned int threads;
	pid_t forker;
};

/* The current task has forked, and the child that has @mm has not run yet. */
void vmpin_birth_note(struct mm_struct *mm);
/* A reference, or NULL. The caller holds a user of @mm. */
const struct vmpin_birth *vmpin_birth_get(const struct mm_struct *mm);

#endif
