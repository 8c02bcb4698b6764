// SPDX-License-Identifier: GPL-2.0
/* Watch io_uring's registered buffers. */
#include <linux/uio.h>

#include "compat/probed.h"
#include "probe/features.h"
#include "probe/owner/registration.h"

struct buffer_call {
	struct vmpin_pin_request request;
	unsigned long slot;
};

static int on_register_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_pin_request request = { .owner = VMPIN_OWNER_IO_URING, .writable = true };
	const void *argument = (void *)regs_get_kernel_argument(regs, 1);
	struct iovec iov;

	/* A null buffer only empties its slot. */
	if (copy_from_kernel_nofault(&iov, argument, sizeof(iov)) || !iov.iov_base)
		return 1;
	request.start = (unsigned long)iov.iov_base;
	request.length = iov.iov_len;
	((struct buffer_call *)instance->data)->slot = regs_get_kernel_argument(regs, 2);
	return vmpin_registration_begin(instance, &request);
}

static int on_register_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct buffer_call *call = (struct buffer_call *)instance->data;

	return vmpin_registration_end(instance,
				 vmpin_io_uring_registered(vmpin_arch_result(regs), call->slot));
}

static int on_release(struct kprobe *probe, struct pt_regs *regs)
{
	const void *key = vmpin_io_uring_released(regs_get_kernel_argument(regs, 1));

	vmpin_pin_release(VMPIN_OWNER_IO_URING, (unsigned long)key);
	return 0;
}

static struct vmpin_probe io_uring_probes[] = {
	{ .symbol = VMPIN_IO_URING_RELEASE, .before = on_release },
	{
		.symbol = "io_sqe_buffer_register",
		.enter = on_register_entry,
		.after = on_register_return,
		.data_size = sizeof(struct buffer_call),
	},
};

struct vmpin_feature vmpin_feature_io_uring = {
	.name = "io_uring",
	.absent = !IS_ENABLED(CONFIG_IO_URING),
	.sees = VMPIN_BLIND_TO_PINS,
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(io_uring_probes),
};
