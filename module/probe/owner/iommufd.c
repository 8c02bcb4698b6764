// SPDX-License-Identifier: GPL-2.0
/* Watch iommufd's DMA mappings, made by its own interface or VFIO's. driver.c sees their pages. */
#include <linux/iommu.h>

#include "probe/features.h"
#include "probe/owner/reg_request.h"

static int on_map_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct vmpin_pin_request request = {
		.owner = VMPIN_OWNER_IOMMUFD,
		.start = regs_get_kernel_argument(regs, 3),
		.length = regs_get_kernel_argument(regs, 4),
		.writable = regs_get_kernel_argument(regs, 5) & IOMMU_WRITE,
	};

	return vmpin_reg_request_begin(&request, NULL);
}

/* iommufd charges the limit after each batch of pages, and pins nothing without a device. */
static int on_map_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	vmpin_reg_request_end(vmpin_arch_result(regs), VMPIN_CALL_PIN, true);
	return 0;
}

static struct vmpin_probe iommufd_probes[] = {
	{ .symbol = "iopt_map_user_pages", .enter = on_map_entry, .after = on_map_return },
};

struct vmpin_feature vmpin_feature_iommufd = {
	.name = "iommufd",
	.provider = "iommufd",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(iommufd_probes),
};
