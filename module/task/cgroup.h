/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_CGROUP_H
#define _VMPIN_TASK_CGROUP_H

#include <linux/cgroup.h>

#include "base/quota.h"

/* Both functions return a counted string or NULL, and do not sleep. */
const char *vmpin_cgroup_path(struct cgroup *cgroup, struct vmpin_pool *pool);
const char *vmpin_cgroup_own_path(struct vmpin_pool *pool);

#endif
