/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_HOOK_FORK_H
#define _VMPIN_PROBE_HOOK_FORK_H

#include "uapi/vmpin.h"

/* @syscall is the number of the call that a seccomp filter refused, or 0. */
void vmpin_fork_failed(u64 clone_flags, int err, enum vmpin_fork_stage stage, int syscall);

#endif
