// SPDX-License-Identifier: GPL-2.0
/* Gather the inputs of the kernel's ptrace checks. The program works out which check refused. */
#include <linux/ptrace.h>

#include "compat/task.h"
#include "task/process.h"
#include "task/relation.h"

/* Yama looks further, but no real tree of processes is this deep. */
#define MAX_ANCESTORS 1024

static void copy_creds_of(struct vmpin_creds *to, const struct cred *cred)
{
	*to = (struct vmpin_creds){
		cred->uid, cred->euid, cred->suid, cred->fsuid,
		cred->gid, cred->egid, cred->sgid, cred->fsgid,
		vmpin_caps(cred->cap_permitted), vmpin_caps(cred->cap_effective),
		cred->user_ns->ns.inum,
	};
}

static bool same_ids(const struct cred *tracer, const struct cred *target, bool fs_ids)
{
	kuid_t uid = fs_ids ? tracer->fsuid : tracer->uid;
	kgid_t gid = fs_ids ? tracer->fsgid : tracer->gid;

	return uid_eq(uid, target->uid) && uid_eq(uid, target->euid) && uid_eq(uid, target->suid) &&
	       gid_eq(gid, target->gid) && gid_eq(gid, target->egid) && gid_eq(gid, target->sgid);
}

static bool descends_from(const struct task_struct *task, const struct vmpin_pid *ancestor)
{
	int left = MAX_ANCESTORS;

	for (; left-- && task && task->pid && pid_alive(task); task = vmpin_process_parent(task))
		if (vmpin_pid_is(ancestor, task))
			return true;
	return false;
}

/* Tell whether @cred has power over @ns, as its owner or, if @has_cap, by CAP_SYS_PTRACE. */
static bool capable_over(const struct cred *cred, bool has_cap, const struct user_namespace *ns)
{
	for (; ns; ns = ns->parent) {
		if (ns == cred->user_ns)
			return has_cap;
		if (ns->parent == cred->user_ns && uid_eq(ns->owner, cred->euid))
			return true;
	}
	return false;
}

static u32 fact(bool holds, enum vmpin_access_facts bit)
{
	return holds ? bit : 0;
}

static u32 ptracer_facts(struct task_struct *tracer, struct task_struct *target)
{
	struct vmpin_pid named;
	bool allows;

	if (!vmpin_process_get_ptracer(target, &named, &allows))
		return 0;
	allows |= descends_from(tracer, &named);
	return VMPIN_FACT_PTRACER_KNOWN | fact(allows, VMPIN_FACT_PTRACER_ALLOWS);
}

static u32 cred_facts(const struct cred *own, const struct cred *other, bool fs_ids)
{
	kernel_cap_t caps = fs_ids ? own->cap_effective : own->cap_permitted;
	bool has_cap = cap_raised(own->cap_effective, CAP_SYS_PTRACE);

	return fact(same_ids(own, other, fs_ids), VMPIN_FACT_SAME_IDS) |
	       fact(own->user_ns == other->user_ns, VMPIN_FACT_SAME_USER_NS) |
	       fact(cap_issubset(other->cap_permitted, caps), VMPIN_FACT_CAPS_COVER) |
	       fact(capable_over(own, has_cap, other->user_ns), VMPIN_FACT_CAPABLE);
}

static bool is_execute_only(struct task_struct *task)
{
	struct vmpin_lineage lineage;

	vmpin_process_get_lineage(task, &lineage);
	vmpin_process_put_lineage(&lineage);
	return lineage.execute_only;
}

static u32 mm_facts(const struct cred *own, struct task_struct *target, struct mm_struct *mm)
{
	bool has_cap = cap_raised(own->cap_effective, CAP_SYS_PTRACE);

	return fact(vmpin_task_dumpable(target, mm), VMPIN_FACT_DUMPABLE) |
	       fact(is_execute_only(target), VMPIN_FACT_EXECUTE_ONLY) |
	       fact(capable_over(own, has_cap, vmpin_task_exec_ns(target, mm)),
		    VMPIN_FACT_CAPABLE_MM);
}

static bool dying(struct task_struct *task)
{
	return (task->flags & PF_EXITING) || fatal_signal_pending(task) ||
	       (READ_ONCE(task->signal->flags) & SIGNAL_GROUP_EXIT);
}

void vmpin_relation_read(struct vmpin_relation *relation, struct task_struct *tracer,
			 struct task_struct *target, struct mm_struct *mm, bool fs_ids)
{
	const struct cred *own, *other;
	struct vmpin_pid tracer_pid;
	struct task_struct *holder;

	rcu_read_lock();
	own = __task_cred(tracer);
	other = __task_cred(target);
	holder = pid_alive(target) ? ptrace_parent(target) : NULL;
	copy_creds_of(&relation->tracer, own);
	copy_creds_of(&relation->target, other);
	relation->traced_by = vmpin_pid_of(holder, PIDTYPE_TGID);
	tracer_pid = vmpin_pid_of(tracer, PIDTYPE_TGID);
	relation->facts = cred_facts(own, other, fs_ids) | ptracer_facts(tracer, target) |
		(mm ? mm_facts(own, target, mm) : 0) |
		fact(same_thread_group(tracer, target), VMPIN_FACT_SAME_PROCESS) |
		fact(descends_from(target, &tracer_pid), VMPIN_FACT_DESCENDANT) |
		fact(holder, VMPIN_FACT_TRACED) |
		fact(holder && same_thread_group(holder, tracer), VMPIN_FACT_TRACED_BY_PROCESS) |
		fact(holder == tracer, VMPIN_FACT_TRACED_BY_THREAD) |
		fact(target->flags & PF_KTHREAD, VMPIN_FACT_KERNEL_THREAD) |
		fact(dying(target), VMPIN_FACT_DYING) |
		fact(seccomp_mode(&tracer->seccomp), VMPIN_FACT_TRACER_SECCOMP);
	rcu_read_unlock();
}

bool vmpin_relation_permits(const struct vmpin_relation *relation)
{
	const u32 peer = VMPIN_FACT_SAME_IDS | VMPIN_FACT_SAME_USER_NS | VMPIN_FACT_CAPS_COVER;
	u32 facts = relation->facts;

	if (facts & VMPIN_FACT_SAME_PROCESS)
		return true;
	return ((facts & peer) == peer || (facts & VMPIN_FACT_CAPABLE)) &&
	       (facts & (VMPIN_FACT_DUMPABLE | VMPIN_FACT_CAPABLE_MM));
}
