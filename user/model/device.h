/* SPDX-License-Identifier: GPL-2.0 */
/* What a mapping's device file says of the memory behind it. */
#ifndef VMPIN_MODEL_DEVICE_H
#define VMPIN_MODEL_DEVICE_H

#include "model/event.h"

enum device_class {
	DEVICE_NETWORK,
	DEVICE_NVIDIA,
	DEVICE_AMD,
	DEVICE_OTHER_GPU,
	DEVICE_ATTACHMENT,	/* maps or copies another process's memory */
};

struct device_kind {
	const char *path;		/* a pattern */
	const char *name;
	enum device_class class;
	bool managed;			/* its pages move between the host and the GPU */
};

/* NULL for any other file, and for none. */
const struct device_kind *device_at(const char *path);

/* Likewise, and also for a mapping that its driver has left without a file. */
const struct device_kind *device_behind(const struct mapping *mapping);

static inline bool device_is_gpu(const struct device_kind *device)
{
	return device && device->class != DEVICE_NETWORK && device->class != DEVICE_ATTACHMENT;
}

struct gpu_memory {
	const struct device_kind *device;	/* NULL if the address is no GPU's */
	const struct mapping *mapping;
	bool inferred;			/* from a reservation, in a process that uses a GPU */
};

/* For the address at which a registration or a transfer failed. */
struct gpu_memory device_gpu_memory(const struct event *event);

#endif
