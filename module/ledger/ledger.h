/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_LEDGER_H
#define _VMPIN_LEDGER_LEDGER_H

#include "ledger/space.h"

/*
 * Call before the current task unmaps or replaces this range. Drop the space's image if the range
 * has code. Return whether the range has marks or holes.
 */
bool vmpin_ledger_will_change(struct vmpin_space *space, unsigned long start, unsigned long end);
/* Call after the current task has unmapped this range. */
void vmpin_ledger_unmapped(struct vmpin_space *space, unsigned long start, unsigned long end);
/* Call when the last user of the space's mm has gone, while the mappings are still there. */
void vmpin_ledger_end(struct vmpin_space *space);

void vmpin_ledger_init(void);
/* Call once no probe or query runs. */
void vmpin_ledger_uninit(void);

#endif
