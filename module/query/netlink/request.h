/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_NETLINK_REQUEST_H
#define _VMPIN_QUERY_NETLINK_REQUEST_H

#include <net/genetlink.h>

#include "query/netlink/put.h"

/* Fill @reader from the request's sender. */
int vmpin_request_reader(struct vmpin_reader *reader, const struct sk_buff *request,
			 struct netlink_ext_ack *extack);
int vmpin_request_target(struct vmpin_target *target, const struct vmpin_reader *reader,
			 const struct nlattr *pid, const struct nlattr *proof_fd,
			 struct netlink_ext_ack *extack);
/* Return the recipes as an interned object, NULL without @attr, or an ERR_PTR. */
const struct vmpin_recipe *vmpin_request_recipes(const struct vmpin_reader *reader,
						 const struct nlattr *attr,
						 struct netlink_ext_ack *extack);
/* Return the request's timeout in jiffies. */
unsigned long vmpin_request_timeout(const struct nlattr *timeout_ms);

static inline u64 vmpin_request_u64(const struct nlattr *attr, u64 otherwise)
{
	return attr ? nla_get_u64(attr) : otherwise;
}

#endif
