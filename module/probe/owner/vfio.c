// SPDX-License-Identifier: GPL-2.0
/* Watch the DMA mappings of VFIO's type 1 IOMMU driver. */
#include <linux/uaccess.h>
#include <linux/vfio.h>

#include "probe/features.h"
#include "probe/owner/registration.h"

static int on_ioctl_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const void __user *argument = (const void __user *)regs_get_kernel_argument(regs, 2);
	struct vmpin_pin_request request = { .owner = VMPIN_OWNER_VFIO };
	struct vfio_iommu_type1_dma_map map;

	if ((unsigned int)regs_get_kernel_argument(regs, 1) != VFIO_IOMMU_MAP_DMA)
		return 1;
	/* The range comes from the pin itself if the argument's page is not present. */
	if (!copy_from_user_nofault(&map, argument, sizeof(map))) {
		request.start = map.vaddr;
		request.length = map.size;
		request.writable = map.flags & VFIO_DMA_MAP_FLAG_WRITE;
	}
	return vmpin_registration_begin(instance, &request);
}

/* VFIO calls this for each physically contiguous part. The first call has the whole range. */
static int on_pin_pages(struct kprobe *probe, struct pt_regs *regs)
{
	struct vmpin_thread *thread = vmpin_thread_find();

	if (thread && thread->registration.active && !thread->registration.key) {
		thread->registration.key = (void *)regs_get_kernel_argument(regs, 0);
		thread->registration.start = regs_get_kernel_argument(regs, 1);
		thread->registration.length = regs_get_kernel_argument(regs, 2) << PAGE_SHIFT;
	}
	return 0;
}

static int on_ioctl_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_pin_request *request = vmpin_registration_request(instance);
	const struct vmpin_thread *thread = vmpin_thread_find();
	const void *key = thread ? thread->registration.key : NULL;
	long err = vmpin_arch_result(regs);

	if (key) {
		request->start = thread->registration.start;
		request->length = thread->registration.length;
	} else if (err) {
		vmpin_registration_failed(request, VMPIN_CALL_DRIVER, err, 0);
	}
	return vmpin_registration_end(instance, key && err ? ERR_PTR(err) : key);
}

static int on_remove_dma(struct kprobe *probe, struct pt_regs *regs)
{
	vmpin_pin_release(VMPIN_OWNER_VFIO, regs_get_kernel_argument(regs, 1));
	return 0;
}

static struct vmpin_probe vfio_probes[] = {
	{ VMPIN_REGISTRATION_PROBE("vfio_iommu_type1_ioctl", on_ioctl_entry, on_ioctl_return) },
	{ .symbol = "vfio_remove_dma", .before = on_remove_dma },
	{ .symbol = "vfio_pin_pages_remote", .before = on_pin_pages },
};

struct vmpin_feature vmpin_feature_vfio = {
	.name = "vfio",
	.provider = "vfio_iommu_type1",
	.sees = VMPIN_BLIND_TO_PINS,
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(vfio_probes),
};
