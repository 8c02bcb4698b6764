/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_NETLINK_PINS_H
#define _VMPIN_QUERY_NETLINK_PINS_H

#include "query/netlink/dump.h"

/* Writes what is left of dump->histories. */
int vmpin_pins_finish_histories(struct vmpin_dump *dump);
/* Writes these, which may be NULL, and leaves to the above what does not fit. */
int vmpin_pins_begin_histories(struct vmpin_dump *dump, const struct vmpin_histories *histories);

#endif
