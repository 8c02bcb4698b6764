# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Choose the transport of later mpirun commands.

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# More ranks than CPUs, as Open MPI 4 and 5 spell it.
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

mpi_over_shared_memory() {
	export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
}

mpi_over_ucx() {
	export OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any OMPI_MCA_btl=self
	export UCX_TLS=rc_verbs,ud_verbs,self
	export UCX_RC_VERBS_RX_QUEUE_LEN=256 UCX_UD_VERBS_RX_QUEUE_LEN=256
	# On Soft-RoCE the job hangs unless the check of the destination GID is off.
	[[ ! -e /sys/class/infiniband/rxe0 ]] || export UCX_IB_GID_INDEX=1 UCX_UD_VERBS_ETH_DGID_CHECK=n
}
