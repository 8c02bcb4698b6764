// SPDX-License-Identifier: GPL-2.0
/* Watch /proc/PID/mem, through which debuggers read memory. */
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/proc_fs.h>

#include "probe/features.h"
#include "probe/hook/denial.h"
#include "probe/thread.h"

struct mem_call {
	struct file *file;
	loff_t position;
	size_t count;
};

/* The inode's pid is private to procfs, so read the pid from the folder's name. */
static void record(const struct vmpin_denial *denial, struct file *file)
{
	struct dentry *dentry = file->f_path.dentry;
	int pid;

	if (dentry->d_sb->s_magic == PROC_SUPER_MAGIC &&
	    !kstrtoint(dentry->d_parent->d_name.name, 10, &pid))
		vmpin_denial_record(denial, pid, proc_pid_ns(dentry->d_sb));
}

static int on_open_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	((struct mem_call *)instance->data)->file = (void *)regs_get_kernel_argument(regs, 1);
	return 0;
}

static int on_open_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_denial denial = {
		.call = VMPIN_CALL_MEM_OPEN,
		.err = vmpin_arch_result(regs),
	};
	struct vmpin_thread *thread;

	if (denial.err != -EACCES && denial.err != -EPERM)
		return 0;
	record(&denial, ((struct mem_call *)instance->data)->file);
	thread = vmpin_feature_on(&vmpin_feature_proc_open) ? vmpin_thread_make() : NULL;
	if (thread)
		thread->denial.mem_open_reported = true;
	return 0;
}

static int on_transfer_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct mem_call *call = (struct mem_call *)instance->data;

	call->file = (void *)regs_get_kernel_argument(regs, 0);
	call->count = regs_get_kernel_argument(regs, 2);
	return get_kernel_nofault(call->position, (loff_t *)regs_get_kernel_argument(regs, 3));
}

static int transfer_ended(struct kretprobe_instance *instance, long result, bool write)
{
	const struct mem_call *call = (struct mem_call *)instance->data;
	size_t done = max(result, 0L);
	const struct vmpin_denial denial = {
		.call = write ? VMPIN_CALL_MEM_WRITE : VMPIN_CALL_MEM_READ,
		.err = min(result, 0L),
		.has_address = true,
		.write = write,
		.address = untagged_addr(call->position + done),
		.length = call->count - done,
		.granted = call->file->private_data,
	};

	if (result == -EIO || (result > 0 && done < call->count))
		record(&denial, call->file);
	return 0;
}

static int on_read_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return transfer_ended(instance, vmpin_arch_result(regs), false);
}

static int on_write_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return transfer_ended(instance, vmpin_arch_result(regs), true);
}

#define MEM_PROBE(name, entry, handler) \
	{ .symbol = name, .enter = entry, .after = handler, .data_size = sizeof(struct mem_call) }

static struct vmpin_probe mem_probes[] = {
	MEM_PROBE("mem_open", on_open_entry, on_open_return),
	MEM_PROBE("mem_read", on_transfer_entry, on_read_return),
	MEM_PROBE("mem_write", on_transfer_entry, on_write_return),
};

struct vmpin_feature vmpin_feature_proc_mem = {
	.name = "proc-mem",
	VMPIN_PROBES(mem_probes),
};
