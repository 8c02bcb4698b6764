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

/* Return a counted object, or NULL, without sleeping. Without @memcg, count @uid's processes. */
const struct vmpin_shortage *vmpin_shortage_read(struct mem_cgroup *memcg, kuid_t uid,
						 struct vmpin_pool *pool);

#endif
