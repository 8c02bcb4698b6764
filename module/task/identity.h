/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_IDENTITY_H
#define _VMPIN_TASK_IDENTITY_H

#include <linux/cred.h>

#include "base/pid.h"

/*
 * An identity decides who may be told about a thread. Each piece of evidence has the identity that
 * its thread had when the evidence was taken. Identities are compared as bytes, and have no
 * padding.
 */
struct vmpin_identity {
	kernel_cap_t permitted;
	kuid_t uid;
	kgid_t gid;
	u8 one_uid, one_gid;		/* the real, effective and saved ids agree */
	u16 dumpable;
	/* The user namespaces below the initial one, in slots as in struct vmpin_pid. */
	unsigned int user_level;
	struct {
		u32 inum;
		kuid_t owner;
	} user_ns[VMPIN_NS_LEVELS];
};

/* @mm is the task's. Without one, the task counts as not dumpable. */
void vmpin_identity_read(struct vmpin_identity *identity, struct task_struct *task,
			 struct mm_struct *mm);

#endif
