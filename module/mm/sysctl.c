// SPDX-License-Identifier: GPL-2.0
/*
 * Find the variables behind two sysctls, which are not exported. A sysctl's handler is given the
 * variable's address, so one read of the file, with a probe on the handler, reveals the address.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/fs.h>
#include <linux/kprobes.h>
#include <linux/sysctl.h>

#include "compat/arch.h"
#include "mm/sysctl.h"

static const int unknown = INT_MAX, without_yama;
const int *vmpin_sysctl_map_limit __read_mostly = &unknown;
const int *vmpin_sysctl_yama_scope __read_mostly = &unknown;
static const struct task_struct *reader;
static const int **wanted;

static int on_handler(struct kprobe *probe, struct pt_regs *regs)
{
	const struct ctl_table *table = (void *)regs_get_kernel_argument(regs, 0);

	/* Other callers may pass a table that they made up, and left partly unset. */
	if (current == reader)
		*wanted = table->data;
	return 0;
}

static int __init find(const char *path, const int **variable)
{
	struct file *file = filp_open(path, O_RDONLY, 0);
	loff_t position = 0;
	char text[16];

	if (IS_ERR(file))
		return PTR_ERR(file);
	wanted = variable;
	kernel_read(file, text, sizeof(text), &position);
	return filp_close(file, NULL);
}

void __init vmpin_sysctl_init(void)
{
	static struct kprobe probe = {
		.symbol_name = "proc_dointvec_minmax",
		.pre_handler = on_handler,
	};

	if (!register_kprobe(&probe)) {
		reader = current;
		if (!find("/proc/sys/vm/max_map_count", &vmpin_sysctl_map_limit) &&
		    find("/proc/sys/kernel/yama/ptrace_scope", &vmpin_sysctl_yama_scope) == -ENOENT)
			vmpin_sysctl_yama_scope = &without_yama;
		unregister_kprobe(&probe);
	}
	if (vmpin_sysctl_map_limit == &unknown)
		pr_notice("cannot read vm.max_map_count, so its refusals will not be seen\n");
}
