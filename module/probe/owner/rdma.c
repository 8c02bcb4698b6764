// SPDX-License-Identifier: GPL-2.0
/* RDMA memory regions and queues. Vendor stacks change the structures, so none is looked into. */
#include <rdma/ib_user_ioctl_verbs.h>

#include "probe/features.h"
#include "probe/owner/registration.h"

#define WRITE_ACCESS (IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_REMOTE_WRITE | \
		      IB_UVERBS_ACCESS_REMOTE_ATOMIC | IB_UVERBS_ACCESS_MW_BIND)

static int on_umem_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct vmpin_pin_request request = {
		.owner = VMPIN_OWNER_RDMA,
		.start = regs_get_kernel_argument(regs, 1),
		.length = regs_get_kernel_argument(regs, 2),
		.writable = regs_get_kernel_argument(regs, 3) & WRITE_ACCESS,
		.device = vmpin_registration_device(),
	};

	return vmpin_registration_begin(instance, &request);
}

static int on_umem_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const void *umem = (void *)vmpin_arch_result(regs);
	struct vmpin_thread *thread = vmpin_thread_find();

	if (thread) {
		thread->region.request = *vmpin_registration_request(instance);
		thread->region.failed = IS_ERR(umem);
		thread->region.pinned = !IS_ERR(umem);
	}
	return vmpin_registration_end(instance, umem);
}

static int on_umem_release(struct kprobe *probe, struct pt_regs *regs)
{
	vmpin_pin_release(VMPIN_OWNER_RDMA, regs_get_kernel_argument(regs, 0));
	return 0;
}

static int on_register_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_thread *thread = vmpin_thread_make();

	if (thread)
		memset(&thread->region, 0, sizeof(thread->region));
	return !thread;
}

static int on_register_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_thread *thread = vmpin_thread_find();
	int err = vmpin_arch_result(regs);

	if (!thread || thread->region.failed)
		return 0;
	if (err >= 0) {
		vmpin_registration_succeeded(&thread->region.request);
		return 0;
	}
	thread->region.request.device = vmpin_registration_device();
	vmpin_registration_failed(&thread->region.request, VMPIN_CALL_DRIVER, err,
				  thread->region.pinned ? VMPIN_EVENT_PINNED : 0);
	return 0;
}

#define REGISTER_HANDLERS .enter = on_register_entry, .after = on_register_return

static struct vmpin_probe rdma_probes[] = {
	{ .symbol = "ib_uverbs_reg_mr", REGISTER_HANDLERS },
	{ .symbol = "ib_uverbs_rereg_mr", REGISTER_HANDLERS },
	{ .symbol = "ib_uverbs_handler_UVERBS_METHOD_REG_MR", REGISTER_HANDLERS, .optional = true },
	{ .symbol = "ib_umem_release", .before = on_umem_release },
	{
		VMPIN_REGISTRATION_PROBE("__ib_umem_get_va", on_umem_entry, on_umem_return),
		.alias = "ib_umem_get",
	},
};

struct vmpin_feature vmpin_feature_rdma = {
	.name = "rdma",
	.provider = "ib_uverbs",
	.sees = VMPIN_BLIND_TO_PINS,
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(rdma_probes),
};
