/* SPDX-License-Identifier: GPL-2.0 */
/* One generic netlink socket to the module. Errors are negative errnos. */
#ifndef VMPIN_SOURCE_MODULE_NETLINK_H
#define VMPIN_SOURCE_MODULE_NETLINK_H

#include <netlink/attr.h>
#include <netlink/msg.h>

#include "source/module/decode.h"

struct netlink {
	struct nl_sock *socket;
	int family;
	unsigned int version;		/* the module's protocol */
	bool interrupted;		/* the last dump saw its subject change */
	int broken;			/* why a reply was lost, which blocks further requests */
};

/* Returns -ENOENT without the module, and -EPROTONOSUPPORT if its protocol version differs. */
int netlink_open(struct netlink *link);
void netlink_close(struct netlink *link);
int netlink_fd(const struct netlink *link);

struct nl_msg *netlink_request(const struct netlink *link, enum vmpin_cmd command, bool dump);
/* Sends and frees the request, and decodes its replies. */
int netlink_call(struct netlink *link, struct nl_msg *request, struct decoder *decoder);
/* Decodes a notification from the module. Call once poll() says that one is waiting. */
int netlink_receive(struct netlink *link, struct decoder *decoder);
/*
 * After ENOBUFS, discards the queue up to the module's first message, and returns whether there was
 * a message. Acknowledgements do not count. If there was none, the link can take requests again.
 */
bool netlink_skip_to_message(struct netlink *link);

#endif
