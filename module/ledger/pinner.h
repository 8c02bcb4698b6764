/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_PINNER_H
#define _VMPIN_LEDGER_PINNER_H

#include "ledger/space.h"
#include "task/actor.h"

/* The key of the open file that the current system call asks to pin, or 0. */
unsigned long vmpin_pinner_file(void);
/* Notes the current task as the one who pins in @space, which is its own. */
void vmpin_pinner_note(struct vmpin_space *space, struct vmpin_pool *pool);

#endif
