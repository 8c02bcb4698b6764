// SPDX-License-Identifier: GPL-2.0
/* The packet buffers of AF_XDP sockets. */
#include <linux/if_xdp.h>
#include <net/xdp_sock.h>

#include "feature_list.h"
#include "owner/attempt.h"

static int on_create_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct xdp_umem_reg *area = (void *)regs_get_kernel_argument(regs, 0);
	const struct vmpin_pin_request request = {
		.owner = VMPIN_OWNER_XDP,
		.start = area->addr,
		.length = area->len,
		.writable = true,
	};

	return vmpin_attempt_begin(instance, &request);
}

static int on_create_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return vmpin_attempt_end(instance, (void *)vmpin_arch_result(regs));
}

/* Sockets and their pools share the buffer, and the function that frees it is inlined. */
static int on_put(struct kprobe *probe, struct pt_regs *regs)
{
	const struct xdp_umem *umem = (void *)regs_get_kernel_argument(regs, 0);

	if (umem && refcount_read(&umem->users) == 1)
		vmpin_pin_release(VMPIN_OWNER_XDP, (unsigned long)umem);
	return 0;
}

static struct vmpin_probe xdp_probes[] = {
	{ .symbol = "xdp_put_umem", .before = on_put, .optional = !IS_ENABLED(CONFIG_XDP_SOCKETS) },
	{
		VMPIN_ATTEMPT_PROBE("xdp_umem_create", on_create_entry, on_create_return),
		.optional = !IS_ENABLED(CONFIG_XDP_SOCKETS),
	},
};

struct vmpin_feature vmpin_feature_xdp = {
	.name = "xdp",
	.finds_pins = true,
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(xdp_probes),
};
