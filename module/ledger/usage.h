/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_USAGE_H
#define _VMPIN_LEDGER_USAGE_H

#include <linux/mm_types.h>

#include "base/pid.h"

/* See enum vmpin_usage_attr. */
struct vmpin_usage {
	u64 map_count, vm_pin, vm_lck, rss, user_locked, memlock, memlock_hard;
	u64 pins, pins_made, pin_bytes, rdma_pins, rdma_bytes, unpinned, peer_bytes, holes;
	u64 heap_start, heap_end, heap_pins, heap_holes, stack_start, stack_limit;
	u64 vm_size, vm_data, size_limit, data_limit;
	int max_map_count;
	struct vmpin_pid memlock_from;
	bool ipc_lock, pins_complete, pins_missed, holes_complete;
};

/* The caller holds a user of @mm, and needs no lock. This does not sleep. */
void vmpin_usage_read(struct vmpin_usage *usage, struct task_struct *task, struct mm_struct *mm);

/* See VMPIN_STATUS_NODE_PINNED. */
struct vmpin_node_usage {
	u64 pinned, recorded, charged;
};

void vmpin_usage_read_node(struct vmpin_node_usage *usage);

#endif
