/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_NETLINK_THREADS_H
#define _VMPIN_QUERY_NETLINK_THREADS_H

#include "query/netlink/dump.h"

/* Before the event of a kill, and inside it. */
void vmpin_threads_define(struct vmpin_dump *dump, const struct vmpin_threads *threads);
void vmpin_threads_put_kill(struct vmpin_out *out, const struct vmpin_kill *kill);
/* After it. If the message fills up, the next one must start with the rest. */
int vmpin_threads_begin_kill(struct vmpin_dump *dump, const struct vmpin_event *event);
int vmpin_threads_finish_kill(struct vmpin_dump *dump);

#endif
