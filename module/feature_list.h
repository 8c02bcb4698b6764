/* SPDX-License-Identifier: GPL-2.0 */
/* The features that hook/ and owner/ define. probe.c arms them. */
#ifndef _VMPIN_FEATURE_LIST_H
#define _VMPIN_FEATURE_LIST_H

#include "probe.h"

/* Records are keyed by task and by mm, so none is made unless its end will be seen. */
extern struct vmpin_feature vmpin_feature_lifetime;

extern struct vmpin_feature vmpin_feature_marks;
extern struct vmpin_feature vmpin_feature_holes;
extern struct vmpin_feature vmpin_feature_signals;
extern struct vmpin_feature vmpin_feature_efault;
extern struct vmpin_feature vmpin_feature_oom;
extern struct vmpin_feature vmpin_feature_mappings;
extern struct vmpin_feature vmpin_feature_fork;
extern struct vmpin_feature vmpin_feature_fork_stages;
extern struct vmpin_feature vmpin_feature_ptrace;
extern struct vmpin_feature vmpin_feature_pidfd;
extern struct vmpin_feature vmpin_feature_yama;
extern struct vmpin_feature vmpin_feature_proc_mem;
extern struct vmpin_feature vmpin_feature_proc_open;
extern struct vmpin_feature vmpin_feature_seccomp;
extern struct vmpin_feature vmpin_feature_rdma;
extern struct vmpin_feature vmpin_feature_io_uring;
extern struct vmpin_feature vmpin_feature_vfio;
extern struct vmpin_feature vmpin_feature_xdp;
extern struct vmpin_feature vmpin_feature_drivers;

#endif
