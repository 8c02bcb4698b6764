/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_VMPIN_ENV_H
#define _UAPI_VMPIN_ENV_H

/* Who a process is to its launcher and its scheduler. */
#define VMPIN_ENV_JOB_NAMES \
	"RANK", "TORCHELASTIC_RUN_ID", "OMPI_COMM_WORLD_RANK", "PMIX_NAMESPACE", "PMIX_RANK", \
	"MV2_COMM_WORLD_RANK", "MPIRUN_ID", "PMI_RANK", "PMI_ID", "PALS_RANKID", "PALS_APID", \
	"FLUX_TASK_RANK", "FLUX_JOB_ID", "SLURM_PROCID", "SLURM_JOB_ID", "SLURMD_NODENAME"

/* Settings that decide what a library does at a fork. */
#define VMPIN_ENV_LIBRARY_NAMES \
	"RDMAV_FORK_SAFE", "IBV_FORK_SAFE", "RDMAV_HUGEPAGES_SAFE", "UCX_IB_FORK_INIT", \
	"FI_EFA_FORK_SAFE", "FI_FORK_UNSAFE", "CXI_FORK_SAFE", "LD_PRELOAD"

/* The only environment variables that leave the kernel. */
#define VMPIN_ENV_NAMES { VMPIN_ENV_JOB_NAMES, VMPIN_ENV_LIBRARY_NAMES }

#endif /* _UAPI_VMPIN_ENV_H */
