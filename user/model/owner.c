// SPDX-License-Identifier: GPL-2.0
#include "model/owner.h"

#include <errno.h>
#include <string.h>

#define OWNER_ROW(...) { __VA_ARGS__ },

static const struct error_fix rdma_fixes[] = {
	{ EINVAL,
	  "Check the access flags (remote write and atomics need IBV_ACCESS_LOCAL_WRITE), "
	  "and the length against max_mr_size in 'ibv_devinfo -v'. Some drivers also say "
	  "EINVAL when they are out of regions." },
	{ EOPNOTSUPP,
	  "Drop the access flags that this device lacks, such as IBV_ACCESS_ON_DEMAND." },
	{ EAGAIN,
	  "This is how a cgroup's hca_object limit refuses. Deregister what is no longer "
	  "used, or have an administrator raise it in rdma.max." },
	{}
};

static const struct error_fix vfio_fixes[] = {
	{ EEXIST,
	  "Choose an IOVA range that overlaps no other, or unmap the old one first." },
	{ EINVAL,
	  "Align the address, the IOVA and the size to the IOMMU's page size, and keep the "
	  "IOVA inside the ranges that VFIO_IOMMU_GET_INFO gives." },
	{ ENOSPC,
	  "Unmap what is no longer used, or map fewer, larger buffers. An administrator "
	  "can raise dma_entry_limit of vfio_iommu_type1." },
	{}
};

static const struct error_fix hfi1_fixes[] = {
	{ ENOMEM,
	  "hfi1 gives each context a quarter of its part of RLIMIT_MEMLOCK, and at most its "
	  "parameter cache_size. Run with 'ulimit -l unlimited', or have an administrator raise "
	  "cache_size." },
	{}
};

const struct owner *owner_named(const char *name)
{
	static const struct owner owners[] = { OWNERS(OWNER_ROW) {} };
	const struct owner *owner = owners;

	while (owner->name && strcmp(owner->name, name ?: ""))
		owner++;
	return owner;
}
