/* SPDX-License-Identifier: GPL-2.0 */
/* The node's settings as they are now, and the state of the module. */
#ifndef VMPIN_MODEL_NODE_H
#define VMPIN_MODEL_NODE_H

#include <sys/types.h>

#include "model/mapping.h"

struct feature {
	char *name, *provider, *symbol;
	uint32_t state;			/* enum vmpin_feature_state */
	uint32_t error;
	uint64_t missed;
};

/* A dump that keeps the module from being unloaded. */
struct unread_dump {
	pid_t pid;
	uid_t uid;
	char *comm;
	uint64_t socket, time;
};

/* The counters of fatal errors of the node's RDMA ports, at one moment. */
struct port_errors {
	struct json_t *counts;		/* by names such as "mlx5_0/1/link_downed"; NULL if they were not read */
	bool is_in_use;			/* somebody had memory pinned */
};

struct module_status {
	uint32_t revision;
	uint64_t loaded, stamp;
	bool copies_pins, shares_pins, sees_all;
	ARRAY(struct feature) features;
	uint64_t task_bytes, state_bytes, state_limit, evidence_bytes, evidence_limit;
	uint64_t events, events_lost, events_lost_at, details_lost, details_lost_at;
	struct maybe missed_at;
	uint64_t node_pinned, node_recorded, node_charged;
	ARRAY(struct unread_dump) unread;
};

struct huge_pool {
	uint64_t page_size;
	uint64_t total, free, reserved;	/* pages */
	uint64_t surplus, overcommit;
};

struct rdma_port {
	char *device;
	uint32_t number;
	char *state, *physical_state, *link_layer;	/* "ACTIVE", "LinkUp", "InfiniBand" */
};

/* One level of a pids cgroup. */
struct pids_level {
	char *path;			/* "/system.slice/slurmd.service" */
	struct maybe max, current;	/* max is UNLIMITED for "max" */
};

/* Lists a cgroup and its ancestors, innermost first. A removed level has unknown values. */
struct pids_levels {
	struct pids_level *items;
	size_t count, capacity;
};

struct node {
	char *host, *kernel;
	uint64_t page_size;
	uint64_t time;				/* when the node was read */
	const struct module_status *module;	/* NULL without the module */
	/* Whether fork copies pinned pages, huge ones too: "copy-on-fork" of `rdma system`. */
	struct maybe copies_pins;
	struct maybe ptrace_scope;		/* unknown without Yama */
	const char *security_module;		/* a module besides Yama that can refuse ptrace */
	struct maybe overcommit_memory, overcommit_ratio, overcommit_kbytes;
	struct maybe commit_limit, committed;	/* bytes */
	struct maybe memory, swap;		/* bytes, total */
	struct maybe max_map_count, threads_max, pid_max, threads;
	const char *peer_memory_module;		/* a module that lends a GPU's memory to RDMA */
	struct maybe nvidia_is_open;		/* unknown without NVIDIA's kernel module */
	ARRAY(struct huge_pool) huge_pools;
	ARRAY(struct rdma_port) ports;
};

/* Returns whether an InfiniBand link is up, but no subnet manager has configured the port. */
bool port_waits_for_manager(const struct rdma_port *port);
const struct huge_pool *node_huge_pool(const struct node *node, uint64_t page_size);
/* Returns false if the module, or the named feature's probes, are missing. */
bool node_watches(const struct node *node, const char *feature);

#endif
