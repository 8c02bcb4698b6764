/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_LEDGER_H
#define _VMPIN_LEDGER_LEDGER_H

#include "ledger/space.h"

/* The process unmaps this range. */
void vmpin_ledger_unmap(struct vmpin_space *space, unsigned long start, unsigned long end);
/* The last user of its mm has gone, and the mappings are still there. */
void vmpin_ledger_end(struct vmpin_space *space);

/* Once no probe or query runs. */
void vmpin_ledger_uninit(void);

#endif
