// SPDX-License-Identifier: GPL-2.0
/* Decide who may see a live process, and who may see a past event. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/user_namespace.h>

#include "mm/lock.h"
#include "mm/sysctl.h"
#include "query/reader.h"
#include "task/relation.h"

void vmpin_reader_get(struct vmpin_reader *reader)
{
	reader->cred = get_current_cred();
	reader->pid_ns = get_pid_ns(task_active_pid_ns(current));
	reader->pid_ns_born = vmpin_pid_ns_born(reader->pid_ns);
	reader->account = vmpin_quota_account(reader->cred);
	reader->sees_own_ns = ns_capable_noaudit(reader->cred->user_ns, CAP_SYS_PTRACE);
	reader->sees_all = reader->sees_own_ns && reader->cred->user_ns == &init_user_ns;
}

void vmpin_reader_put(struct vmpin_reader *reader)
{
	put_pid_ns(reader->pid_ns);
	put_cred(reader->cred);
}

/* Return the slot of the thread's user namespace at @level, or -1 if no such namespace was kept. */
static int slot_of(const struct vmpin_identity *who, unsigned int level)
{
	if (level > who->user_level || (level >= VMPIN_NS_LEVELS && level != who->user_level))
		return -1;
	return min_t(unsigned int, level, VMPIN_NS_LEVELS) - 1;
}

/*
 * Tell whether the thread was in @ns or below. Namespace numbers are reused, so this is also true
 * of an earlier namespace with that number, if the same users owned it and all its ancestors.
 */
static bool was_within(const struct vmpin_identity *who, const struct user_namespace *ns)
{
	int slot = ns->level ? slot_of(who, ns->level) : 0;

	if (ns->level && (slot < 0 || who->user_ns[slot].inum != ns->ns.inum))
		return false;
	for (; ns->level; ns = ns->parent) {
		slot = slot_of(who, ns->level);
		if (slot >= 0 && !uid_eq(who->user_ns[slot].owner, ns->owner))
			return false;
	}
	return true;
}

/* A namespace's root can become any mapped user, so a reused namespace number leaks nothing. */
static bool is_capable_over(const struct vmpin_reader *reader, const struct vmpin_identity *who)
{
	struct user_namespace *ns = reader->cred->user_ns;
	int below = slot_of(who, ns->level + 1);

	if (!was_within(who, ns))
		return false;
	return (below >= 0 && uid_eq(who->user_ns[below].owner, reader->cred->euid)) ||
	       (reader->sees_own_ns && kuid_has_mapping(ns, who->uid));
}

static bool shares_user_ns(const struct vmpin_reader *reader, const struct vmpin_identity *who)
{
	return who->user_level == reader->cred->user_ns->level &&
	       was_within(who, reader->cred->user_ns);
}

/* Apply the kernel's test of ids and capabilities, but do not require the reader's group. */
static bool is_same_user(const struct vmpin_reader *reader, const struct vmpin_identity *who)
{
	if (!who->one_uid || !who->one_gid || !uid_eq(who->uid, reader->cred->fsuid))
		return false;
	/* A reader must have every capability that the thread had, even if both are root. */
	if (shares_user_ns(reader, who))
		return cap_issubset(who->permitted, reader->cred->cap_effective);
	return is_capable_over(reader, who);
}

bool vmpin_reader_owns(const struct vmpin_reader *reader, const struct vmpin_actor *actor)
{
	return vmpin_reader_pid(reader, &actor->pid) && is_same_user(reader, &actor->identity);
}

bool vmpin_reader_may_read(const struct vmpin_reader *reader, const struct vmpin_identity *who)
{
	if (reader->sees_all)
		return true;
	return who->dumpable && (is_capable_over(reader, who) ||
				 (is_same_user(reader, who) && gid_eq(who->gid, reader->cred->fsgid)));
}

bool vmpin_reader_sees(const struct vmpin_reader *reader, const struct vmpin_actor *actor)
{
	return vmpin_reader_pid(reader, &actor->pid) && vmpin_reader_may_read(reader, &actor->identity);
}

static bool yama_allows(bool capable, bool is_named)
{
	enum { YAMA_OFF, YAMA_DESCENDANTS, YAMA_CAPABLE } scope = vmpin_sysctl_ptrace_scope();

	return scope == YAMA_OFF || (scope == YAMA_DESCENDANTS && is_named) ||
	       (scope <= YAMA_CAPABLE && capable);
}

bool vmpin_reader_may_attach(const struct vmpin_reader *reader, const struct vmpin_actor *actor,
			     u64 tag)
{
	return vmpin_reader_sees(reader, actor) &&
	       yama_allows(reader->sees_all || is_capable_over(reader, &actor->identity),
			   vmpin_lineage_has_tag(&actor->lineage, tag));
}

pid_t vmpin_reader_pid(const struct vmpin_reader *reader, const struct vmpin_pid *pid)
{
	return vmpin_pid_in(pid, reader->pid_ns, reader->pid_ns_born);
}

/*
 * ptrace_may_access() is not exported, and a copy would skip the security modules. procfs runs the
 * check when the file is opened, and keeps the allowed mm, so the open file is the reader's proof.
 */
static bool proves(int fd, const char *name, const struct mm_struct *mm)
{
	struct file *file = fd < 0 ? NULL : fget(fd);
	bool valid;

	if (!file)
		return false;
	valid = file_inode(file)->i_sb->s_magic == PROC_SUPER_MAGIC &&
		!strcmp(file->f_path.dentry->d_name.name, name) && file->private_data == mm;
	fput(file);
	return valid;
}

/* The first thread may have exited while others run. */
static struct task_struct *get_live_thread(struct pid *pid)
{
	struct task_struct *task, *thread, *live = NULL;

	rcu_read_lock();
	task = pid_task(pid, PIDTYPE_PID);
	if (task) {
		live = task;
		for_each_thread(task, thread)
			if (!READ_ONCE(live->mm))
				live = thread;
		get_task_struct(live);
	}
	rcu_read_unlock();
	return live;
}

int vmpin_target_get(struct vmpin_target *target, const struct vmpin_reader *reader,
		     struct pid *pid, int proof_fd)
{
	struct task_struct *task = get_live_thread(pid);
	struct vmpin_relation relation;
	struct mm_struct *mm;
	int err = 0;

	if (!task)
		return -ESRCH;
	mm = get_task_mm(task);
	if (!mm) {
		err = task->flags & PF_KTHREAD ? -ENODATA : -ESRCH;
	} else {
		/* The proof may be old, so check the present ids and dumpability too. */
		vmpin_identity_read(&target->identity, task, mm);
		vmpin_relation_read(&relation, current, task, mm, true);
		if (!reader->sees_all && !(proves(proof_fd, "auxv", mm) && vmpin_relation_permits(&relation)))
			err = -EACCES;
	}

	if (err) {
		put_task_struct(task);
	} else {
		mmgrab(mm);
		target->task = task;
		target->mm = mm;
		target->facts = relation.facts;
	}
	if (mm)
		vmpin_lock_put_mm(mm);
	return err;
}

bool vmpin_target_shows(const struct vmpin_target *target, const struct vmpin_reader *reader,
			const struct vmpin_identity *who)
{
	return vmpin_reader_may_read(reader, who) ||
	       (target->task && !memcmp(who, &target->identity, sizeof(*who)));
}

int vmpin_target_recheck(const struct vmpin_target *target, const struct vmpin_reader *reader)
{
	struct vmpin_identity now;

	if (reader->sees_all)
		return 0;
	vmpin_identity_read(&now, target->task, target->mm);
	if (vmpin_target_shows(target, reader, &now))
		return 0;
	return READ_ONCE(target->task->mm) == target->mm ? -EACCES : -ESRCH;
}

bool vmpin_target_may_attach(const struct vmpin_target *target, u64 tag)
{
	struct vmpin_lineage lineage;

	vmpin_process_get_lineage(target->task, &lineage);
	vmpin_process_put_lineage(&lineage);
	return (target->facts & VMPIN_FACT_SAME_PROCESS) ||
	       yama_allows(target->facts & VMPIN_FACT_CAPABLE,
			   (target->facts & (VMPIN_FACT_DESCENDANT | VMPIN_FACT_PTRACER_ALLOWS)) ||
			   vmpin_lineage_has_tag(&lineage, tag));
}

bool vmpin_target_is_open(const struct vmpin_target *target, int memory_fd)
{
	return proves(memory_fd, "mem", target->mm);
}

void vmpin_target_put(struct vmpin_target *target)
{
	if (!target->task)
		return;
	mmdrop(target->mm);
	put_task_struct(target->task);
	target->task = NULL;
}
