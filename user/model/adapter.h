/* SPDX-License-Identifier: GPL-2.0 */
/* An RDMA device as it is now: its limits, its addresses, and who may open it. */
#ifndef VMPIN_MODEL_ADAPTER_H
#define VMPIN_MODEL_ADAPTER_H

#include "model/node.h"

/* The members of struct ibv_device_attr that bound a size. */
enum adapter_limit {
	MAX_QP_WR, MAX_SGE, MAX_CQE, MAX_QP_RD_ATOM, MAX_QP_INIT_RD_ATOM, MAX_SRQ_WR, MAX_SRQ_SGE, ADAPTER_LIMITS
};

/* Only libibverbs can ask a device for these. */
struct adapter_attributes {
	enum { QUERY_FAILED, QUERY_HAS_NO_PROVIDER, QUERY_DONE } outcome;
	uint32_t limits[ADAPTER_LIMITS];
	uint32_t mtu;			/* of the port that was asked about, in bytes */
};

struct gid {
	uint32_t index;
	uint8_t address[16];
	char *type, *netdev;		/* "RoCE v2", "eth0"; either may be NULL */
};

/* A file in /dev/infiniband. */
struct device_node {
	char *path;
	uint32_t error;			/* the errno that the reader gets for it, or 0 */
	struct maybe mode;		/* unknown if the node is missing */
	uid_t uid;
	gid_t gid;
};

/* Of a cgroup and its ancestors, the one that has least of a resource to spare. */
struct rdma_quota {
	char *cgroup;			/* NULL if there is none */
	struct maybe max, current;
};

/* What is known now about the device and the port of a failed call. */
struct adapter {
	struct adapter_attributes attributes;
	bool is_iwarp;
	const struct rdma_port *port;	/* NULL if the device has no such port */
	ARRAY(struct gid) gids;		/* the entries that are not empty */
	struct maybe pkey;		/* at the call's index; unknown if that is past the table */
	struct device_node node;
	struct rdma_quota quota;
};

/* Returns the name of the rdma cgroup's resource that the verb uses. */
static inline const char *verb_resource(const struct vmpin_verb *verb)
{
	return verb->name == VMPIN_VERB_GET_CONTEXT ? "hca_handle" : "hca_object";
}

#endif
