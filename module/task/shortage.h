/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_SHORTAGE_H
#define _VMPIN_TASK_SHORTAGE_H

#include "task/holders.h"

struct mem_cgroup;

/* See enum vmpin_shortage_attr. */
struct vmpin_shortage {
	u64 charged, kernel, processes, anonymous, shmem, files, workers, inherited, copied;
	struct vmpin_holders largest;
	bool complete;
};

/* A counted object, or NULL. Without @memcg, it is about @uid's processes. Does not sleep. */
const struct vmpin_shortage *vmpin_shortage_read(struct mem_cgroup *memcg, kuid_t uid,
						 struct vmpin_pool *pool);

#endif
