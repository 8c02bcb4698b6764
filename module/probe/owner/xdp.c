// SPDX-License-Identifier: GPL-2.0
/* Watch the packet buffers of AF_XDP sockets. */
#include <linux/if_xdp.h>

#include "probe/features.h"
#include "probe/owner/registration.h"

static int on_create_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct xdp_umem_reg *area = (void *)regs_get_kernel_argument(regs, 0);
	const struct vmpin_pin_request request = {
		.owner = VMPIN_OWNER_XDP,
		.start = area->addr,
		.length = area->len,
		.writable = true,
	};

	return vmpin_registration_begin(instance, &request);
}

static int on_create_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return vmpin_registration_end(instance, (void *)vmpin_arch_result(regs));
}

/* Sockets and pools share a buffer, whose freeing function is inlined, so count references. */
static int on_get(struct kprobe *probe, struct pt_regs *regs)
{
	vmpin_pin_hold(VMPIN_OWNER_XDP, regs_get_kernel_argument(regs, 0));
	return 0;
}

/* A socket can end in a softirq inside a kprobe's handler, where only an ftrace callback fires. */
static void on_put(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
		   struct ftrace_regs *regs)
{
	vmpin_pin_release(VMPIN_OWNER_XDP, ftrace_regs_get_argument(regs, 0));
}

static struct vmpin_probe xdp_probes[] = {
	{ .symbol = "xdp_put_umem", .called = on_put },
	{ .symbol = "xdp_get_umem", .before = on_get },
	{ VMPIN_REGISTRATION_PROBE("xdp_umem_create", on_create_entry, on_create_return) },
};

struct vmpin_feature vmpin_feature_xdp = {
	.name = "xdp",
	.absent = !IS_ENABLED(CONFIG_XDP_SOCKETS),
	.sees = VMPIN_BLIND_TO_PINS,
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(xdp_probes),
};
