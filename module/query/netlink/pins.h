/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_NETLINK_PINS_H
#define _VMPIN_QUERY_NETLINK_PINS_H

#include "query/netlink/dump.h"

/* Write the histories in dump->histories that have not been sent yet. */
int vmpin_pins_finish_histories(struct vmpin_dump *dump);
/* Start to write @histories, which may be NULL. vmpin_pins_finish_histories() writes the rest. */
int vmpin_pins_begin_histories(struct vmpin_dump *dump, const struct vmpin_histories *histories);

#endif
