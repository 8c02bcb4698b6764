// SPDX-License-Identifier: GPL-2.0
/*
 * Watch RDMA memory regions and queues. Most drivers get a umem, which is the key. driver.c sees
 * the pages of the drivers that pin for themselves. Vendors change the structures, so none is read.
 */
#include "probe/features.h"
#include "probe/owner/reg_request.h"
#include "probe/owner/uverbs.h"

static int on_register_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return vmpin_reg_request_begin(&(struct vmpin_pin_request){ .owner = VMPIN_OWNER_RDMA },
				       vmpin_uverbs_describe);
}

static int on_register_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	vmpin_reg_request_end(vmpin_arch_result(regs), VMPIN_CALL_DRIVER, false);
	return 0;
}

/* One umem function may call another, and only the outer call counts. */
static bool is_outermost(struct pt_regs *regs)
{
	const struct vmpin_thread *thread = vmpin_thread_find();

	return !thread || !thread->registration.active;
}

static int on_umem_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct vmpin_pin_request request = {
		.owner = VMPIN_OWNER_RDMA,
		.start = regs_get_kernel_argument(regs, 1),
		.length = regs_get_kernel_argument(regs, 2),
		.empty = !regs_get_kernel_argument(regs, 2),
		.writable = regs_get_kernel_argument(regs, 3) & VMPIN_UVERBS_WRITE,
		.device = vmpin_registration_device(),
	};

	return vmpin_registration_begin(instance, &request);
}

static int on_umem_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return vmpin_registration_end(instance, (void *)vmpin_arch_result(regs));
}

/* An RDMA stack that has peer memory calls this function once the ordinary pin has failed. */
static int on_peers_asked(struct kprobe *probe, struct pt_regs *regs)
{
	struct vmpin_thread *thread = vmpin_thread_find();

	if (thread)
		thread->registration.peers_asked = true;
	return 0;
}

/* These functions' arguments vary, so use the request's range. Each result starts with its umem. */
static int on_unpinned_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_reg_request *reg = vmpin_reg_request_current();
	unsigned long umem = vmpin_arch_result(regs);

	if (reg && reg->pin.kind != VMPIN_KIND_PINNED && !IS_ERR_VALUE(umem)) {
		reg->pinned = true;
		vmpin_pin_add(&reg->pin, umem);
	}
	return 0;
}

static int on_release(struct kprobe *probe, struct pt_regs *regs)
{
	vmpin_pin_release(VMPIN_OWNER_RDMA, regs_get_kernel_argument(regs, 0));
	return 0;
}

#define REGISTER(name)	.symbol = name, .enter = on_register_entry, .after = on_register_return
#define UMEM(name)	VMPIN_REGISTRATION_PROBE(name, on_umem_entry, on_umem_return)
#define UNPINNED(name)	.symbol = name, .after = on_unpinned_return, .optional = true

static struct vmpin_probe rdma_probes[] = {
	{ REGISTER("ib_uverbs_reg_mr") },
	{ REGISTER("ib_uverbs_rereg_mr") },
	{ REGISTER("ib_uverbs_handler_UVERBS_METHOD_REG_MR"), .optional = true },
	{ REGISTER("ib_uverbs_handler_UVERBS_METHOD_REG_DMABUF_MR"), .optional = true },
	{ .symbol = "ib_umem_release", .before = on_release },
	{ .symbol = "ib_umem_odp_release", .before = on_release, .optional = true },
	{ .symbol = "ib_umem_dmabuf_release", .before = on_release, .optional = true },
	{ .symbol = "ib_peer_umem_get", .before = on_peers_asked, .optional = true },
	{ UMEM("__ib_umem_get_va"), .alias = "ib_umem_get", .wanted = is_outermost },
	{ UMEM("ib_umem_get_peer"), .optional = true },
	{ UNPINNED("ib_umem_odp_get") },
	{ UNPINNED("ib_umem_odp_alloc_implicit") },
	{ UNPINNED("ib_umem_dmabuf_get") },
	{ UNPINNED("ib_umem_dmabuf_get_pinned") },
	{ UNPINNED("ib_umem_dmabuf_get_pinned_with_dma_device") },
};

struct vmpin_feature vmpin_feature_rdma = {
	.name = "rdma",
	.provider = "ib_uverbs",
	.sees = VMPIN_BLIND_TO_PINS,
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(rdma_probes),
};
