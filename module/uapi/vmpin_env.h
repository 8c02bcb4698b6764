/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_VMPIN_ENV_H
#define _UAPI_VMPIN_ENV_H

/* These variables tell which rank of which job a process is. */
#define VMPIN_ENV_JOB_NAMES \
	"RANK", "TORCHELASTIC_RUN_ID", "OMPI_COMM_WORLD_RANK", "PMIX_NAMESPACE", "PMIX_RANK", \
	"MV2_COMM_WORLD_RANK", "MPIRUN_ID", "PMI_RANK", "PMI_ID", "PALS_RANKID", "PALS_APID", \
	"FLUX_TASK_RANK", "FLUX_JOB_ID", "SLURM_PROCID", "SLURM_JOB_ID", "SLURMD_NODENAME", \
	"SLURM_JOB_ID_HET_GROUP_0", "SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID", "PBS_JOBID", \
	"LSB_JOBID", "LSB_JOBINDEX", "WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", \
	"PMI_SIZE", "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"

/* These tell the launches of one job apart, or whose rank the variables above give. */
#define VMPIN_ENV_LAUNCH_NAMES \
	"SLURM_STEP_ID", "SLURM_RESTART_COUNT", "SLURM_JOB_NUM_NODES", "OMPI_COMM_WORLD_LOCAL_SIZE", \
	"OMPI_MCA_orte_hnp_uri", "MPI_LOCALNRANKS", "MASTER_ADDR", "MASTER_PORT", "RAY_RAYLET_PID"

/* These settings decide what a library does at a fork. */
#define VMPIN_ENV_LIBRARY_NAMES \
	"RDMAV_FORK_SAFE", "IBV_FORK_SAFE", "RDMAV_HUGEPAGES_SAFE", "UCX_IB_FORK_INIT", \
	"FI_EFA_FORK_SAFE", "MV2_SUPPORT_FORK_SAFETY", "CXI_FORK_SAFE", "LD_PRELOAD"

/* The only environment variables that leave the kernel. */
#define VMPIN_ENV_NAMES { VMPIN_ENV_JOB_NAMES, VMPIN_ENV_LAUNCH_NAMES, VMPIN_ENV_LIBRARY_NAMES }

#endif /* _UAPI_VMPIN_ENV_H */
