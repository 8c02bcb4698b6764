/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_LEDGER_H
#define _VMPIN_LEDGER_LEDGER_H

#include "ledger/space.h"

/*
 * The current task is about to unmap or replace this range, which drops the image if it has code
 * there. Returns whether the range has marks or holes.
 */
bool vmpin_ledger_will_change(struct vmpin_space *space, unsigned long start, unsigned long end);
/* The current task has unmapped this range. */
void vmpin_ledger_unmapped(struct vmpin_space *space, unsigned long start, unsigned long end);
/* The last user of its mm has gone, and the mappings are still there. */
void vmpin_ledger_end(struct vmpin_space *space);

void vmpin_ledger_init(void);
/* Once no probe or query runs. */
void vmpin_ledger_uninit(void);

#endif
