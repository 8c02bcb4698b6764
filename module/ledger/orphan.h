/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_ORPHAN_H
#define _VMPIN_LEDGER_ORPHAN_H

#include "ledger/space.h"
#include "task/holders.h"

/* Record the current task as the one who pins in its own @space, in case the pins outlive it. */
void vmpin_orphan_note_actor(struct vmpin_space *space, struct vmpin_pool *pool);
/* Call at the end of the space's mm, to keep the space while it has pins. This does not sleep. */
void vmpin_orphan_add(struct vmpin_space *space);
/* Call for any space, orphan or not, once it has no user. */
void vmpin_orphan_remove(struct vmpin_space *space);
/* Return the first orphan after *@id, or NULL. Drop the orphan with vmpin_space_put(). */
struct vmpin_space *vmpin_orphan_next(unsigned long *id);
/* Count the user's processes that still have open a file through which the orphan pinned. */
unsigned int vmpin_orphan_find_holders(struct vmpin_space *space, struct vmpin_holders *holders,
				       struct vmpin_pool *pool);

#endif
