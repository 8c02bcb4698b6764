/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_NETLINK_LISTENER_H
#define _VMPIN_QUERY_NETLINK_LISTENER_H

#include <net/sock.h>

#include "task/actor.h"

/* Make @socket a listener until it closes. @notify asks for VMPIN_CMD_NOTIFY. */
int vmpin_listener_add(struct sock *socket, u32 portid, bool notify, u64 tag);
/* Return the tag that was made through @socket, or 0. */
u64 vmpin_listener_tag(const struct sock *socket, u32 portid);
/* Tell the listeners who may see @actor that there are new events. This does not sleep. */
void vmpin_listener_announce(const struct vmpin_actor *actor);

int vmpin_listener_init(void);
/* Tell the listeners that the module is unloading, and refuse new listeners. */
void vmpin_listener_dismiss_all(void);
void vmpin_listener_uninit(void);

#endif
