/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_HOOK_VERBS_H
#define _VMPIN_PROBE_HOOK_VERBS_H

#include "probe/verb.h"

#define VMPIN_RDMA_NODES "/dev/infiniband/"

/* Record that the current task's @verb has failed. @error is positive, or 0 if there is none. */
void vmpin_verb_failed(const struct vmpin_verb *verb, enum vmpin_call call, int error);
/* Mark the thread's last failure as recovered, if @verb has done what that could not. */
void vmpin_verb_succeeded(const struct vmpin_verb *verb);
/* Record the current task's failed open, if @path is an RDMA device's node. */
void vmpin_verb_open_failed(const char *path);

#endif
