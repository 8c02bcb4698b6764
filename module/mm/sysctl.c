// SPDX-License-Identifier: GPL-2.0
/*
 * vm.max_map_count is not exported, and a probe cannot read a file. Its handler is given the
 * variable's address, though, so one read of the file with a probe on the handler finds it.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/fs.h>
#include <linux/kprobes.h>
#include <linux/sysctl.h>

#include "compat/arch.h"
#include "mm/sysctl.h"

static const int unknown = INT_MAX;
const int *vmpin_sysctl_map_limit __read_mostly = &unknown;
static const struct task_struct *reader;

static int on_handler(struct kprobe *probe, struct pt_regs *regs)
{
	const struct ctl_table *table = (void *)regs_get_kernel_argument(regs, 0);

	/* Other callers may pass a table that they made up, and left partly unset. */
	if (current == reader)
		vmpin_sysctl_map_limit = table->data;
	return 0;
}

void __init vmpin_sysctl_init(void)
{
	static struct kprobe probe = {
		.symbol_name = "proc_dointvec_minmax",
		.pre_handler = on_handler,
	};
	struct file *file = filp_open("/proc/sys/vm/max_map_count", O_RDONLY, 0);
	loff_t position = 0;
	char text[16];

	reader = current;
	if (!IS_ERR(file)) {
		if (!register_kprobe(&probe)) {
			kernel_read(file, text, sizeof(text), &position);
			unregister_kprobe(&probe);
		}
		filp_close(file, NULL);
	}
	if (vmpin_sysctl_map_limit == &unknown)
		pr_notice("cannot read vm.max_map_count, so its refusals will not be seen\n");
}
