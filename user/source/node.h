/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the node's settings from procfs, sysfs and cgroupfs. Results are in the arena. */
#ifndef VMPIN_SOURCE_NODE_H
#define VMPIN_SOURCE_NODE_H

#include "lib/json.h"
#include "model/node.h"

/* Reads everything but the module's status and the RDMA ports. */
void node_read(struct node *node);
void node_read_ports(struct node *node);
/* Returns how many packets all RDMA ports have received. */
uint64_t node_rdma_packets(void);
/* The caller releases the counts. */
struct port_errors node_port_errors(const struct module_status *module);

/* Returns where a cgroup of the v2 hierarchy is mounted, as a scratch string; or NULL. */
const char *node_cgroup_folder(const char *cgroup);
/* @cgroup is a path in the hierarchy (v1 or v2) that has the pids controller, or NULL. */
void node_read_pids_levels(const char *cgroup, struct pids_levels *levels);

/* Returns "mlx5_0" for a uverbs device's st_rdev, else the character device's name, or NULL. */
const char *node_device_name(uint32_t device);
/* Returns the flags that /proc/cpuinfo lists, in the arena; or NULL. */
const char *node_cpu_flags(void);

#endif
