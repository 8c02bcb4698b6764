/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_RELATION_H
#define _VMPIN_TASK_RELATION_H

#include <linux/cred.h>
#include <linux/mm_types.h>

#include "base/pid.h"

struct vmpin_creds {
	kuid_t uid, euid, suid, fsuid;
	kgid_t gid, egid, sgid, fsgid;
	u64 permitted, effective;
	u32 user_ns;
};

/* See enum vmpin_access_attr. */
struct vmpin_relation {
	u32 facts;
	struct vmpin_creds tracer, target;
	struct vmpin_pid traced_by;
};

/* @mm is the target's, or NULL. @fs_ids compares ids as procfs does. This does not sleep. */
void vmpin_relation_read(struct vmpin_relation *relation, struct task_struct *tracer,
			 struct task_struct *target, struct mm_struct *mm, bool fs_ids);
/* Tell whether ids, dumpability and capabilities let the tracer in. An LSM may still refuse. */
bool vmpin_relation_permits(const struct vmpin_relation *relation);

#endif
