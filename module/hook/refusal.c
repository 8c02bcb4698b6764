// SPDX-License-Identifier: GPL-2.0
/* Turns a refused access into an event, whichever call it came through. */
#include <linux/prctl.h>
#include <linux/sched/mm.h>

#include "event.h"
#include "features.h"
#include "hook/refusal.h"
#include "lock.h"
#include "share.h"
#include "thread.h"

static bool is_traceme(const struct vmpin_refusal *refusal)
{
	return refusal->call == VMPIN_CALL_PTRACE && refusal->request == PTRACE_TRACEME;
}

/* Calls that are not watched leave notes too, so a note counts only if it is fresh and fits. */
static bool take_yama_note(const struct task_struct *tracee)
{
	struct vmpin_thread *thread = vmpin_thread_find();
	bool refused;

	if (!thread)
		return false;
	refused = thread->access.yama_target == tracee->signal &&
		  time_before(jiffies, thread->access.yama_time + 5 * HZ);
	thread->access.yama_target = NULL;
	return refused;
}

static void read_relation(struct vmpin_relation *relation, const struct vmpin_refusal *refusal,
			  struct task_struct *other, struct mm_struct *mm)
{
	bool procfs = refusal->call >= VMPIN_CALL_MEM_OPEN && refusal->call <= VMPIN_CALL_FD_OPEN;

	if (is_traceme(refusal))
		vmpin_relation_read(relation, other, current, current->mm, false);
	else
		vmpin_relation_read(relation, current, other, mm, procfs);
	relation->facts |= refusal->facts;
	if (take_yama_note(is_traceme(refusal) ? current : other))
		relation->facts |= VMPIN_FACT_YAMA_REFUSED;
}

static bool is_vm_transfer(const struct vmpin_refusal *refusal)
{
	return refusal->call == VMPIN_CALL_VM_READV || refusal->call == VMPIN_CALL_VM_WRITEV;
}

static bool is_debugger_probe(const struct vmpin_refusal *refusal)
{
	return refusal->has_address ? !is_vm_transfer(refusal) : refusal->err == -ESRCH;
}

static struct vmpin_event *begin(const struct vmpin_refusal *refusal, struct task_struct *other,
				 u32 facts, const struct vmpin_origin *origin)
{
	struct vmpin_failure failure = {
		.kind = refusal->has_address ? VMPIN_EVENT_KIND_UNREADABLE :
					       VMPIN_EVENT_KIND_DENIED,
		.call = refusal->call,
		.request = refusal->request,
		.error = -refusal->err,
		.target = task_tgid(other),
		.where = origin ? origin->vma.start : refusal->address & PAGE_MASK,
		.detail = facts,
	};

	/* A target that is on its way out refuses everyone, and that is no failure of theirs. */
	if ((facts & VMPIN_FACT_DYING) || (!refusal->err && !origin))
		return NULL;
	return vmpin_event_begin(&failure, !origin && is_debugger_probe(refusal));
}

static void record(const struct vmpin_refusal *refusal, struct task_struct *other)
{
	struct mm_struct *mm = vmpin_lock_task_mm(other);
	struct vmpin_relation relation;
	struct vmpin_range hole = {};
	struct vmpin_event *event = NULL;
	/* An exec installs the new program's mm before its credentials. */
	bool look = refusal->has_address && !other->in_execve;

	/* Once the exec is seen to be over, so are its changes. */
	smp_rmb();
	read_relation(&relation, refusal, other, mm);
	/* Even unshown, what is found at the address shows in the count and size of the events. */
	look = look && vmpin_relation_permits(&relation);
	if (mm && look)
		vmpin_hole_find_unmapped(mm, refusal->address, &hole);

	/* process_vm_*() faults on the caller's own vectors before it checks any permission. */
	if (look || !refusal->has_address || !is_vm_transfer(refusal))
		event = begin(refusal, other, relation.facts, hole.value);
	if (event) {
		event->target = vmpin_actor_of(other, mm, vmpin_share_pool(event));
		if (!event->target)
			vmpin_event_detail_lost(event);
		event->has_relation = true;
		event->relation = relation;
		event->hole = hole;
		event->has_address = refusal->has_address;
		event->address = refusal->address;
		event->length = refusal->length;
		event->flags = (refusal->write ? VMPIN_EVENT_WRITE : 0) |
			       (refusal->err ? 0 : VMPIN_EVENT_PARTIAL);
		vmpin_event_submit(event, look ? mm : NULL);
	} else {
		vmpin_relation_put(&relation);
		vmpin_share_put(hole.value);
	}
	if (mm)
		mmput_async(mm);
}

void vmpin_refusal_record(const struct vmpin_refusal *refusal, pid_t target,
			  struct pid_namespace *ns)
{
	struct task_struct *other;

	rcu_read_lock();
	if (is_traceme(refusal))
		other = rcu_dereference(current->real_parent);
	else
		other = pid_task(ns ? find_pid_ns(target, ns) : find_vpid(target), PIDTYPE_PID);
	if (other && current->mm)
		record(refusal, other);
	rcu_read_unlock();
}

/* Yama calls this only to log a refusal, so the accesses that it allows pay nothing. */
static int on_yama_report(struct kprobe *probe, struct pt_regs *regs)
{
	const struct task_struct *tracee = (void *)regs_get_kernel_argument(regs, 1);
	struct vmpin_thread *thread = vmpin_thread_make();

	if (thread && !get_kernel_nofault(thread->access.yama_target,
					  (const struct signal_struct *const *)&tracee->signal))
		thread->access.yama_time = jiffies;
	return 0;
}

static int on_prctl_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_syscall call;

	vmpin_arch_syscall(&call);
	return (int)call.arg[0] != PR_SET_PTRACER;
}

static int on_prctl_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_syscall call;
	bool any;

	if (vmpin_arch_result(regs))
		return 0;
	vmpin_arch_syscall(&call);
	any = (int)call.arg[1] == (int)PR_SET_PTRACER_ANY;
	rcu_read_lock();
	vmpin_process_set_ptracer(any ? NULL : find_vpid(call.arg[1]), any);
	rcu_read_unlock();
	return 0;
}

#define PRCTL_HANDLERS .enter = on_prctl_entry, .after = on_prctl_return

static struct vmpin_probe yama_probes[] = {
	{
		.symbol = "report_access",
		.before = on_yama_report,
		.optional = !IS_ENABLED(CONFIG_SECURITY_YAMA),
	},
	{ .symbol = VMPIN_SYSCALL(prctl), PRCTL_HANDLERS },
#ifdef VMPIN_COMPAT_SYSCALL
	{ .symbol = VMPIN_COMPAT_SYSCALL(prctl), PRCTL_HANDLERS, .optional = true },
#endif
};

struct vmpin_feature vmpin_feature_yama = {
	.name = "yama",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(yama_probes),
};
