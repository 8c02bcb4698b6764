/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_HOOK_DENIAL_H
#define _VMPIN_PROBE_HOOK_DENIAL_H

#include <linux/pid.h>

#include "uapi/vmpin.h"

/* The current task was refused another process, or an address in one. */
struct vmpin_denial {
	enum vmpin_call call;
	unsigned long request;
	int err;			/* negative; 0 for a transfer that stopped short */
	u32 facts;			/* what the hook itself saw */
	bool has_address, write;
	unsigned long address, length;
	/* The mm that the kernel let this call into, with all security modules asked; or NULL. */
	const struct mm_struct *granted;
};

/* @ns is NULL for the current task's own. Nothing is recorded if there is no such process. */
void vmpin_denial_record(const struct vmpin_denial *denial, pid_t target,
			 struct pid_namespace *ns);
/* The bytes that the current task's process_vm_readv() or process_vm_writev() asks for. */
unsigned long vmpin_denial_transfer_length(void);

#endif
