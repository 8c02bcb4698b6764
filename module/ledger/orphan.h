/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_ORPHAN_H
#define _VMPIN_LEDGER_ORPHAN_H

#include "ledger/space.h"
#include "task/holders.h"

/* Records the current task as the one who pins in its own @space, in case the pins outlive it. */
void vmpin_orphan_note_actor(struct vmpin_space *space, struct vmpin_pool *pool);
/* At the end of its mm: keeps the space for as long as it has pins. Does not sleep. */
void vmpin_orphan_add(struct vmpin_space *space);
/* For any space, once it has no user. */
void vmpin_orphan_remove(struct vmpin_space *space);
/* The first orphan after *@id, with a user for vmpin_space_put(); or NULL. */
struct vmpin_space *vmpin_orphan_next(unsigned long *id);
/* Counts the processes of its user that have open a file through which it pinned. */
unsigned int vmpin_orphan_find_holders(struct vmpin_space *space, struct vmpin_holders *holders,
				       struct vmpin_pool *pool);

#endif
