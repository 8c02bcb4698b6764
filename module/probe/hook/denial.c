// SPDX-License-Identifier: GPL-2.0
/* Turn a refused access into an event, whichever call was refused. */
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "base/counted.h"
#include "compat/arch.h"
#include "event/event.h"
#include "mm/lock.h"
#include "probe/hook/denial.h"
#include "probe/hook/yama.h"

static bool is_traceme(const struct vmpin_denial *denial)
{
	return denial->call == VMPIN_CALL_PTRACE && denial->request == PTRACE_TRACEME;
}

static void read_relation(struct vmpin_relation *relation, const struct vmpin_denial *denial,
			  struct task_struct *other, struct mm_struct *mm)
{
	bool procfs = denial->call >= VMPIN_CALL_MEM_OPEN && denial->call <= VMPIN_CALL_FD_OPEN;

	if (is_traceme(denial))
		vmpin_relation_read(relation, other, current, current->mm, false);
	else
		vmpin_relation_read(relation, current, other, mm, procfs);
	relation->facts |= denial->facts;
	if (vmpin_yama_refused(is_traceme(denial) ? current : other))
		relation->facts |= VMPIN_FACT_YAMA_REFUSED;
}

static bool is_vm_transfer(const struct vmpin_denial *denial)
{
	return denial->call == VMPIN_CALL_VM_READV || denial->call == VMPIN_CALL_VM_WRITEV;
}

static unsigned long length_of(unsigned long vector, unsigned long count)
{
	const struct iovec __user *from = (const struct iovec __user *)vector;
	unsigned long length = 0, i;
	struct iovec iov;

	for (i = 0; i < min_t(unsigned long, count, UIO_MAXIOV); i++) {
		if (copy_from_user_nofault(&iov, from + i, sizeof(iov)))
			break;
		length += min(iov.iov_len, ULONG_MAX - length);
	}
	return length;
}

unsigned long vmpin_denial_transfer_length(void)
{
	struct vmpin_syscall call;

	vmpin_arch_syscall(&call);
	return min(length_of(call.arg[1], call.arg[2]), length_of(call.arg[3], call.arg[4]));
}

static bool is_debugger_probe(const struct vmpin_denial *denial)
{
	return denial->has_address ? !is_vm_transfer(denial) : denial->err == -ESRCH;
}

static struct vmpin_event *begin(const struct vmpin_denial *denial, struct task_struct *other,
				 u32 facts, const struct vmpin_origin *origin)
{
	struct vmpin_failure failure = {
		.kind = denial->has_address ? VMPIN_EVENT_KIND_UNREADABLE :
					       VMPIN_EVENT_KIND_DENIED,
		.call = denial->call,
		.request = denial->request,
		.error = -denial->err,
		.target = other->tgid,
		.target_program = vmpin_event_program(other),
		.where = origin ? origin->vma.start : denial->address & PAGE_MASK,
		.detail = facts,
	};

	/* A dying target refuses everyone, and that is not the caller's failure. */
	if ((facts & VMPIN_FACT_DYING) || (!denial->err && !origin))
		return NULL;
	return vmpin_event_begin(&failure, !origin && is_debugger_probe(denial) ? VMPIN_DOUBTFUL :
										   VMPIN_FAILURE);
}

static bool was_let_in(const struct vmpin_denial *denial, struct task_struct *other,
		       const struct mm_struct *mm)
{
	if (denial->call == VMPIN_CALL_PTRACE)
		return pid_alive(other) && ptrace_parent(other) == current;
	return mm && denial->granted == mm;
}

static void record(const struct vmpin_denial *denial, struct task_struct *other)
{
	struct mm_struct *mm = vmpin_lock_task_mm(other);
	struct vmpin_relation relation;
	struct vmpin_range hole = {};
	struct vmpin_event *event = NULL;
	/* An exec installs the new program's mm before its credentials. */
	bool look = denial->has_address && !other->in_execve && was_let_in(denial, other, mm);

	/* If in_execve was clear, the credentials read below are the new ones. */
	smp_rmb();
	read_relation(&relation, denial, other, mm);
	/* Even withheld evidence would leak through the count and size of the events. */
	look = look && vmpin_relation_permits(&relation);
	if (mm && look)
		vmpin_hole_find_unmapped(mm, denial->address, &hole);

	/* process_vm_*() faults on the caller's own vectors before it checks any permission. */
	if (look || !denial->has_address || !is_vm_transfer(denial))
		event = begin(denial, other, relation.facts, hole.value);
	if (event) {
		event->target_pid = vmpin_pid_of(other, PIDTYPE_TGID);
		event->target = vmpin_actor_of(other, mm, vmpin_counted_pool(event));
		if (!event->target)
			vmpin_event_detail_lost(event);
		event->has_relation = true;
		event->relation = relation;
		event->hole = hole;
		event->has_address = denial->has_address;
		event->address = denial->address;
		event->length = denial->length;
		/* The length tells a library's small test of its peer from a real message. */
		if (is_vm_transfer(denial) && !denial->has_address)
			event->length = vmpin_denial_transfer_length();
		event->flags = (denial->write ? VMPIN_EVENT_WRITE : 0) |
			       (denial->err ? 0 : VMPIN_EVENT_PARTIAL);
		vmpin_event_submit(event, look ? mm : NULL);
	} else {
		vmpin_counted_put(hole.value);
	}
	if (mm)
		vmpin_lock_put_mm(mm);
}

void vmpin_denial_record(const struct vmpin_denial *denial, pid_t target,
			 struct pid_namespace *ns)
{
	struct task_struct *other;

	rcu_read_lock();
	if (is_traceme(denial))
		other = rcu_dereference(current->real_parent);
	else
		other = pid_task(ns ? find_pid_ns(target, ns) : find_vpid(target), PIDTYPE_PID);
	if (other && current->mm)
		record(denial, other);
	rcu_read_unlock();
}
