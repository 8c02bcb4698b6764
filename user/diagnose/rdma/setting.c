// SPDX-License-Identifier: GPL-2.0
#include "diagnose/rdma/setting.h"

/* Inner libraries come first, since NCCL and Open MPI may run over the others. */
static const struct {
	const char *object;
	const char *names[RDMA_SETTINGS];
} callers[] = {
	{ "libuct", { "UCX_IB_GID_INDEX=", "UCX_IB_TX_QUEUE_LEN=", "UCX_IB_RX_QUEUE_LEN=", "UCX_IB_PATH_MTU=" } },
	{ "libfabric", { "FI_VERBS_GID_IDX=", "FI_VERBS_TX_SIZE=", "FI_VERBS_RX_SIZE=" } },
	{ "libnccl", { "NCCL_IB_GID_INDEX=" } },
	{ "librccl", { "NCCL_IB_GID_INDEX=" } },
	{ "mca_btl_openib", { "OMPI_MCA_btl_openib_gid_index=" } },
	/* These are the programs of perftest. */
	{ "ib_", { "--gid-index=", "--tx-depth=", "--rx-depth=", "--mtu=" } },
};

const char *rdma_setting_of(const struct site *site, enum rdma_setting setting)
{
	for (size_t i = 0; i < ARRAY_SIZE(callers); i++)
		if (stack_find_object(site_stack(site), callers[i].object))
			return callers[i].names[setting];
	return NULL;
}
