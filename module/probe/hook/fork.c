// SPDX-License-Identifier: GPL-2.0
/*
 * Watch forks, for the holes that they make and for their failures. An errno has several causes, so
 * cheap probes note how far a fork came. The reasons are gathered only once the fork has failed.
 */
#include "base/counted.h"
#include "compat/probed.h"
#include "event/event.h"
#include "probe/features.h"
#include "probe/hook/fork.h"
#include "probe/retry.h"
#include "probe/thread.h"

#define NEW_NAMESPACES (CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | \
			CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWCGROUP | CLONE_NEWTIME)

static struct vmpin_thread *forking_thread(void)
{
	struct vmpin_thread *thread = vmpin_thread_find();

	return thread && thread->fork.active ? thread : NULL;
}

static int reach(enum vmpin_fork_stage stage)
{
	struct vmpin_thread *thread = forking_thread();

	if (thread)
		thread->fork.stage = stage;
	return 0;
}

static enum vmpin_call call_of(u64 clone_flags)
{
	if (clone_flags & CLONE_THREAD)
		return VMPIN_CALL_THREAD;
	return clone_flags & CLONE_VFORK ? VMPIN_CALL_VFORK : VMPIN_CALL_FORK;
}

void vmpin_fork_failed(u64 clone_flags, int err, enum vmpin_fork_stage stage, int syscall)
{
	struct vmpin_failure failure = {
		.kind = VMPIN_EVENT_KIND_FORK,
		.call = call_of(clone_flags),
		.request = clone_flags & (NEW_NAMESPACES | CLONE_INTO_CGROUP),
		.where = syscall,
		.error = -err,
		.detail = stage,
	};
	bool at_limit = err == -EAGAIN || err == -ENOMEM, filtered = stage == VMPIN_STAGE_SECCOMP;
	/* Sandboxes try namespaces and new flags to learn what the kernel allows. */
	bool doubtful = !at_limit && (!filtered || failure.request);
	struct vmpin_event *event;

	event = vmpin_event_begin(&failure, doubtful ? VMPIN_DOUBTFUL : VMPIN_FAILURE);
	/* A runtime that is refused clone3 may use clone. */
	if (filtered)
		vmpin_retry_expect(&failure, failure.call == VMPIN_CALL_THREAD);
	if (!event)
		return;
	event->limits = vmpin_fork_limits_read(current, err == -EAGAIN, vmpin_counted_pool(event));
	if (!event->limits)
		vmpin_event_detail_lost(event);
	/* Count the memory after EAGAIN too, because memory may be the next limit. */
	vmpin_event_submit(event, at_limit && !(clone_flags & CLONE_VM) ? current->mm : NULL);
}

static int on_clone_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_thread *thread;

	if (!current->mm || (current->flags & PF_KTHREAD))
		return 1;
	*(u64 *)instance->data = vmpin_clone_flags(regs);
	thread = vmpin_thread_make();
	if (thread) {
		thread->fork.active = true;
		thread->fork.out_of_memory = false;
		thread->fork.stage = VMPIN_STAGE_LIMITS;
	}
	return 0;
}

static int on_clone_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	enum vmpin_fork_stage stage = VMPIN_STAGE_UNKNOWN;
	struct vmpin_thread *thread = forking_thread();
	u64 clone_flags = *(u64 *)instance->data;
	int err = vmpin_arch_result(regs);

	if (thread) {
		thread->fork.active = false;
		if (thread->fork.out_of_memory && err == -ENOMEM)
			stage = VMPIN_STAGE_OUT_OF_MEMORY;
		else if (vmpin_feature_on(&vmpin_feature_fork_stages))
			stage = thread->fork.stage;
	}
	/* A fork that a signal interrupts is restarted, or its caller is being killed. */
	if (err < 0 && err > -ERESTARTSYS && err != -EINTR && !fatal_signal_pending(current))
		vmpin_fork_failed(clone_flags, err, stage, 0);
	else if (err > 0)
		vmpin_retry_succeeded(VMPIN_EVENT_KIND_FORK, !!(clone_flags & CLONE_THREAD));
	return 0;
}

static struct vmpin_probe fork_probes[] = {
	{
		.symbol = VMPIN_CLONE_ENTRY,
		.enter = on_clone_entry,
		.after = on_clone_return,
		.data_size = sizeof(u64),
	},
};

struct vmpin_feature vmpin_feature_fork = {
	.name = "fork",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(fork_probes),
};

/* dup_mmap() is often inlined, so probe its first callee, under the parent's mmap lock. */
static int on_dup_mmap(struct kprobe *probe, struct pt_regs *regs)
{
	struct mm_struct *parent = (void *)regs_get_kernel_argument(regs, 0);

	if (parent == current->mm)
		vmpin_hole_inherit(parent, (void *)regs_get_kernel_argument(regs, 1));
	return reach(VMPIN_STAGE_MEMORY);
}

static struct vmpin_probe hole_probes[] = {
	{ .symbol = "uprobe_dup_mmap", .before = on_dup_mmap },
};

struct vmpin_feature vmpin_feature_holes = {
	.name = "holes",
	.sees = VMPIN_BLIND_TO_HOLES,
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(hole_probes),
};

static int on_sched_fork(struct kprobe *probe, struct pt_regs *regs)
{
	return reach(VMPIN_STAGE_SCHEDULER);
}

static int on_copy_hugetlb_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return (int)vmpin_arch_result(regs) ? reach(VMPIN_STAGE_HUGETLB) : 0;
}

static int on_copy_namespaces(struct kprobe *probe, struct pt_regs *regs)
{
	return reach(VMPIN_STAGE_NAMESPACES);
}

static int on_alloc_pid(struct kprobe *probe, struct pt_regs *regs)
{
	return reach(VMPIN_STAGE_PID);
}

static int on_cgroup_can_fork(struct kprobe *probe, struct pt_regs *regs)
{
	return reach(VMPIN_STAGE_CGROUP);
}

/* Small allocations fail only after out_of_memory(), so any other ENOMEM is a limit's refusal. */
static int on_out_of_memory(struct kprobe *probe, struct pt_regs *regs)
{
	struct vmpin_thread *thread = forking_thread();

	if (thread)
		thread->fork.out_of_memory = true;
	return 0;
}

static struct vmpin_probe stage_probes[] = {
	{ .symbol = "sched_fork", .before = on_sched_fork },
	{
		.symbol = "copy_hugetlb_page_range",
		.after = on_copy_hugetlb_return,
		.optional = !IS_ENABLED(CONFIG_HUGETLB_PAGE),
	},
	{ .symbol = "copy_namespaces", .before = on_copy_namespaces },
	{ .symbol = "alloc_pid", .before = on_alloc_pid },
	{ .symbol = "cgroup_can_fork", .before = on_cgroup_can_fork },
	{ .symbol = "out_of_memory", .before = on_out_of_memory },
};

struct vmpin_feature vmpin_feature_fork_stages = {
	.name = "fork-stages",
	.needs = &vmpin_feature_holes,
	VMPIN_PROBES(stage_probes),
};
