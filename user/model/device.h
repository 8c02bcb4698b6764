/* SPDX-License-Identifier: GPL-2.0 */
/* Classifies the memory of a mapping by its device file. */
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
	const char *path;		/* a shell pattern */
	const char *name;
	enum device_class class;
	bool managed;			/* pages migrate between the host and the GPU */
};

/* Returns NULL if @path is NULL or is no known device. */
const struct device_kind *device_at(const char *path);

/* Works like device_at(), and also recognizes an xpmem attachment that has no file. */
const struct device_kind *device_behind(const struct mapping *mapping);

static inline bool device_is_gpu(const struct device_kind *device)
{
	return device && device->class != DEVICE_NETWORK && device->class != DEVICE_ATTACHMENT;
}

struct gpu_memory {
	const struct device_kind *device;	/* NULL if the address is not GPU memory */
	const struct mapping *mapping;
	bool inferred;			/* guessed from a PROT_NONE range in a process with a GPU */
};

/* Classifies the address at which a registration or a transfer failed. */
struct gpu_memory device_gpu_memory(const struct event *event);

#endif
