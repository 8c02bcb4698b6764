// SPDX-License-Identifier: GPL-2.0
#include "model/device.h"

#include <string.h>

/* GPU runtimes reserve at least this much at a time, and guard pages are far smaller. */
#define SMALLEST_RESERVATION (2UL << 20)

const struct device_kind *device_at(const char *path)
{
	static const struct device_kind kinds[] = {
		{ "/dev/infiniband/uverbs*", "RDMA", DEVICE_NETWORK, false },
		{ "/dev/hfi1*", "Omni-Path", DEVICE_NETWORK, false },
		{ "/dev/cxi*", "Slingshot", DEVICE_NETWORK, false },
		{ "/dev/nvidia-uvm*", "CUDA", DEVICE_NVIDIA, true },
		{ "/dev/nvidia*", "CUDA", DEVICE_NVIDIA, false },
		{ "/dev/gdrdrv*", "CUDA", DEVICE_NVIDIA, false },
		{ "/dev/kfd*", "ROCm", DEVICE_AMD, false },
		{ "/dev/dri/*", "GPU", DEVICE_OTHER_GPU, false },
		{ "/dev/xpmem*", "xpmem", DEVICE_ATTACHMENT, false },
		{ "/dev/knem*", "knem", DEVICE_ATTACHMENT, false },
	};

	/* This shortcut matters, since a process may have a million mappings and few devices. */
	if (!starts_with(path, "/dev/"))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (matches(path, kinds[i].path))
			return &kinds[i];
	return NULL;
}

/* Most versions of xpmem remove the file from an attachment, so only the flags identify it. */
const struct device_kind *device_behind(const struct mapping *mapping)
{
	const uint64_t attached = VMPIN_VM(SHARED) | VMPIN_VM(PFNMAP) | VMPIN_VM(DONTCOPY);

	if (!mapping->name && (mapping->flags & attached) == attached)
		return device_at("/dev/xpmem");
	return device_at(mapping->name);
}

/* A /dev/dri node does not show the GPU's vendor, so a vendor's own device is preferred. */
static const struct device_kind *gpu_in_use(const struct event *event)
{
	const struct device_kind *found = NULL;

	array_for_each(path, &event->mapped_devices) {
		const struct device_kind *device = device_at(*path);

		if (device_is_gpu(device) && (!found || found->class == DEVICE_OTHER_GPU))
			found = device;
	}
	return found;
}

struct gpu_memory device_gpu_memory(const struct event *event)
{
	const struct mapping *mapping = event->maps.count ? event->maps.items : NULL;
	const struct device_kind *device = mapping ? device_at(mapping->name) : NULL;

	if (device_is_gpu(device))
		return (struct gpu_memory){
			device->class == DEVICE_OTHER_GPU ? gpu_in_use(event) ?: device : device,
			mapping, false
		};
	/* A buffer that starts below the reservation is host memory that was overrun. */
	if (!mapping || mapping->name || mapping->start > event->address.value ||
	    (mapping->flags & (VMPIN_VM(READ) | VMPIN_VM(WRITE))) ||
	    mapping->end - mapping->start < SMALLEST_RESERVATION)
		return (struct gpu_memory){};
	return (struct gpu_memory){ gpu_in_use(event), mapping, true };
}
