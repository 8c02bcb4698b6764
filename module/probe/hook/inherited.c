// SPDX-License-Identifier: GPL-2.0
/* Watch drivers that serve only the process which opened them, and refuse its forked child. */
#include <linux/fs.h>

#include "event/event.h"
#include "probe/features.h"

/* A fork gives the child credentials of its own, so the file still has the opener's. */
static bool is_inherited(struct pt_regs *regs)
{
	const struct file *file = (void *)regs_get_kernel_argument(regs, 0);

	return (READ_ONCE(current->group_leader)->flags & PF_FORKNOEXEC) &&
	       file->f_cred != current_cred();
}

static int on_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct file *file = (void *)regs_get_kernel_argument(regs, 0);

	*(u32 *)instance->data = new_encode_dev(file_inode(file)->i_rdev);
	return 0;
}

static void refused(struct kretprobe_instance *instance, const char *driver, enum vmpin_call call,
		    int error)
{
	struct vmpin_failure failure = {
		.kind = VMPIN_EVENT_KIND_INHERITED,
		.call = call,
		.where = *(u32 *)instance->data,
		.error = error,
	};
	struct vmpin_event *event = vmpin_event_begin(&failure, VMPIN_FAILURE);

	if (!event)
		return;
	event->pin.device = failure.where;
	event->pin.driver = driver;
	vmpin_event_submit(event, NULL);
}

static int on_verbs_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	if ((long)vmpin_arch_result(regs) == -EACCES)
		refused(instance, "rdma", VMPIN_CALL_WRITE, EACCES);
	return 0;
}

static int on_kfd_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	if ((long)vmpin_arch_result(regs) == -EBADF)
		refused(instance, "amdgpu", VMPIN_CALL_IOCTL, EBADF);
	return 0;
}

#define FILE_PROBE(name, handler) { \
	.symbol = name, .wanted = is_inherited, .enter = on_entry, .after = handler, \
	.data_size = sizeof(u32) }

static struct vmpin_probe verbs_probes[] = { FILE_PROBE("ib_uverbs_write", on_verbs_return) };
static struct vmpin_probe kfd_probes[] = { FILE_PROBE("kfd_ioctl", on_kfd_return) };

struct vmpin_feature vmpin_feature_verbs_child = {
	.name = "verbs-child",
	.provider = "ib_uverbs",
	VMPIN_PROBES(verbs_probes),
};

struct vmpin_feature vmpin_feature_kfd_child = {
	.name = "kfd-child",
	.provider = "amdgpu",
	VMPIN_PROBES(kfd_probes),
};
