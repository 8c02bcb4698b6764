/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_NETLINK_THREADS_H
#define _VMPIN_QUERY_NETLINK_THREADS_H

#include "query/netlink/dump.h"

/* Call the first function before writing a kill's event, and the second inside the event. */
void vmpin_threads_define(struct vmpin_dump *dump, const struct vmpin_threads *threads);
void vmpin_threads_put_kill(struct vmpin_out *out, const struct vmpin_kill *kill);
/* Write a kill's threads after its event. If the message fills up, finish in the next message. */
int vmpin_threads_begin_kill(struct vmpin_dump *dump, const struct vmpin_event *event);
int vmpin_threads_finish_kill(struct vmpin_dump *dump);

#endif
