// SPDX-License-Identifier: GPL-2.0
/* Watch Omni-Path's receive buffers, which bypass uverbs. driver.c sees their pages. */
#include <rdma/hfi/hfi1_ioctl.h>

#include "probe/features.h"
#include "probe/owner/reg_request.h"

static int on_setup_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct hfi1_tid_info buffer;

	if (copy_from_kernel_nofault(&buffer, (void *)regs_get_kernel_argument(regs, 1),
				     sizeof(buffer)))
		return 1;
	return vmpin_reg_request_begin(&(struct vmpin_pin_request){
		buffer.vaddr, buffer.length, .owner = VMPIN_OWNER_HFI1, .writable = true
	}, NULL);
}

static int on_setup_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	vmpin_reg_request_end(vmpin_arch_result(regs), VMPIN_CALL_DRIVER, false);
	return 0;
}

static struct vmpin_probe hfi1_probes[] = {
	{ .symbol = "hfi1_user_exp_rcv_setup", .enter = on_setup_entry, .after = on_setup_return },
};

struct vmpin_feature vmpin_feature_hfi1 = {
	.name = "hfi1",
	.provider = "hfi1",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(hfi1_probes),
};
