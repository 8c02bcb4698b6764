/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_MARK_H
#define _VMPIN_LEDGER_MARK_H

#include "ledger/space.h"

/* The current task has marked this range MADV_DONTFORK. */
void vmpin_mark_set(unsigned long start, unsigned long end);
/* Under the space's lock. */
void vmpin_mark_erase(struct vmpin_space *space, unsigned long start, unsigned long end);
/* The first mark in [start, end), with a reference to its site as the value. */
bool vmpin_mark_find(struct vmpin_space *space, unsigned long start, unsigned long end,
		     struct vmpin_range *mark);
/* Sleeps. */
void vmpin_mark_forget_all(struct vmpin_space *space);

#endif
