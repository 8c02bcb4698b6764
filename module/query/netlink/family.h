/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_NETLINK_FAMILY_H
#define _VMPIN_QUERY_NETLINK_FAMILY_H

#include <net/genetlink.h>

struct vmpin_dump;
struct vmpin_out;

/* Each command has a writer. A dump's writer returns -EMSGSIZE if another message must follow. */
typedef int (*vmpin_reply_writer)(struct vmpin_out *out, struct genl_info *info);
typedef int (*vmpin_dump_writer)(struct vmpin_dump *dump);
extern const vmpin_reply_writer vmpin_reply_writers[];
extern const vmpin_dump_writer vmpin_dump_writers[];
extern struct genl_family vmpin_family;

/* request.c and dump.c */
int vmpin_request_reply(struct sk_buff *request, struct genl_info *info);
int vmpin_dump_message(struct sk_buff *skb, struct netlink_callback *cb);
int vmpin_dump_done(struct netlink_callback *cb);

/* live.c */
int vmpin_fill_process(struct vmpin_out *out, struct genl_info *info);
int vmpin_fill_access(struct vmpin_out *out, struct genl_info *info);
int vmpin_fill_return(struct vmpin_out *out, struct genl_info *info);
int vmpin_start_target(struct netlink_callback *cb);
int vmpin_fill_maps(struct vmpin_dump *dump);
int vmpin_fill_pinned(struct vmpin_dump *dump);
int vmpin_fill_ranges(struct vmpin_dump *dump);

/* pins.c */
int vmpin_fill_pins(struct vmpin_dump *dump);
int vmpin_fill_history(struct vmpin_dump *dump);
int vmpin_start_orphans(struct netlink_callback *cb);
int vmpin_fill_orphans(struct vmpin_dump *dump);

/* events.c */
int vmpin_start_events(struct netlink_callback *cb);
int vmpin_fill_events(struct vmpin_dump *dump);
int vmpin_fill_listen(struct vmpin_out *out, struct genl_info *info);

/* threads.c */
int vmpin_fill_threads(struct vmpin_dump *dump);

/* status.c */
int vmpin_fill_status(struct vmpin_out *out, struct genl_info *info);

void vmpin_family_notify(struct net *net, u32 portid, bool unloading);

int vmpin_family_init(void);
void vmpin_family_uninit(void);

#endif
