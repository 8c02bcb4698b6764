/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_HOOK_DENIAL_H
#define _VMPIN_PROBE_HOOK_DENIAL_H

#include <linux/pid.h>

#include "uapi/vmpin.h"

/* A denial says that the current task was refused another process, or an address in a process. */
struct vmpin_denial {
	enum vmpin_call call;
	unsigned long request;
	int err;			/* negative; 0 for a transfer that stopped short */
	u32 facts;			/* the vmpin_access_facts that the hook itself saw */
	bool has_address, write;
	unsigned long address, length;
	/* The mm that the kernel and its security modules let this call access, or NULL. */
	const struct mm_struct *granted;
};

/* @ns is NULL for the current pid namespace. Nothing is recorded if @target does not exist. */
void vmpin_denial_record(const struct vmpin_denial *denial, pid_t target,
			 struct pid_namespace *ns);
/* Return the bytes that the current process_vm_readv() or process_vm_writev() asks for. */
unsigned long vmpin_denial_transfer_length(void);

#endif
