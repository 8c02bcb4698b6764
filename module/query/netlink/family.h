/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_NETLINK_FAMILY_H
#define _VMPIN_QUERY_NETLINK_FAMILY_H

#include <net/genetlink.h>

extern struct genl_family vmpin_family;

/* dump.c */
int vmpin_dump_done(struct netlink_callback *cb);

/* live.c */
int vmpin_get_process(struct sk_buff *skb, struct genl_info *info);
int vmpin_get_access(struct sk_buff *skb, struct genl_info *info);
int vmpin_start_target(struct netlink_callback *cb);
int vmpin_dump_maps(struct sk_buff *skb, struct netlink_callback *cb);
int vmpin_dump_pinned(struct sk_buff *skb, struct netlink_callback *cb);
int vmpin_dump_ranges(struct sk_buff *skb, struct netlink_callback *cb);

/* pins.c */
int vmpin_dump_pins(struct sk_buff *skb, struct netlink_callback *cb);
int vmpin_dump_history(struct sk_buff *skb, struct netlink_callback *cb);
int vmpin_start_orphans(struct netlink_callback *cb);
int vmpin_dump_orphans(struct sk_buff *skb, struct netlink_callback *cb);

/* events.c */
int vmpin_start_events(struct netlink_callback *cb);
int vmpin_dump_events(struct sk_buff *skb, struct netlink_callback *cb);
int vmpin_listen(struct sk_buff *skb, struct genl_info *info);

/* threads.c */
int vmpin_dump_threads(struct sk_buff *skb, struct netlink_callback *cb);

/* status.c */
int vmpin_get_status(struct sk_buff *skb, struct genl_info *info);

void vmpin_family_notify(struct net *net, u32 portid, bool unloading);

int vmpin_family_init(void);
void vmpin_family_uninit(void);

#endif
