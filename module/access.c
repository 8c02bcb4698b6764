// SPDX-License-Identifier: GPL-2.0
/* The permission rule: who may see a live process, and who a past event. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/user_namespace.h>

#include "access.h"

void vmpin_reader_get(struct vmpin_reader *reader)
{
	reader->cred = get_current_cred();
	reader->pid_ns = get_pid_ns(task_active_pid_ns(current));
	reader->account = vmpin_quota_account(reader->cred);
	reader->sees_own_ns = ns_capable_noaudit(reader->cred->user_ns, CAP_SYS_PTRACE);
	reader->sees_all = reader->sees_own_ns && reader->cred->user_ns == &init_user_ns;
}

void vmpin_reader_put(struct vmpin_reader *reader)
{
	put_pid_ns(reader->pid_ns);
	put_cred(reader->cred);
}

bool vmpin_access_capable_over(const struct cred *cred, bool has_cap,
			       const struct user_namespace *ns)
{
	for (; ns; ns = ns->parent) {
		if (ns == cred->user_ns)
			return has_cap;
		if (ns->parent == cred->user_ns && uid_eq(ns->owner, cred->euid))
			return true;
	}
	return false;
}

bool vmpin_reader_owns(const struct vmpin_reader *reader, const struct vmpin_actor *actor)
{
	const struct cred *cred = reader->cred;

	if (!vmpin_reader_pid(reader, actor->pid) || !actor->one_uid ||
	    !uid_eq(actor->uid, cred->fsuid))
		return false;
	/* Root without its capabilities is not the user who had them. */
	if (actor->user_ns == cred->user_ns)
		return cap_issubset(actor->permitted, cred->cap_effective);
	return cap_isclear(actor->permitted);
}

bool vmpin_reader_sees(const struct vmpin_reader *reader, const struct vmpin_actor *actor)
{
	if (!vmpin_reader_pid(reader, actor->pid))
		return false;
	if (reader->sees_all)
		return true;
	return actor->dumpable &&
	       (vmpin_access_capable_over(reader->cred, reader->sees_own_ns, actor->user_ns) ||
		vmpin_reader_owns(reader, actor));
}

pid_t vmpin_reader_pid(const struct vmpin_reader *reader, struct pid *pid)
{
	return pid_nr_ns(pid, reader->pid_ns);
}

/*
 * ptrace_may_access() is not exported, and a copy would skip the security modules. procfs runs it
 * when auxv is opened and keeps the mm that it allowed, so that file is the reader's proof.
 */
static bool proves(int fd, const struct mm_struct *mm)
{
	struct file *file = fd < 0 ? NULL : fget(fd);
	bool valid;

	if (!file)
		return false;
	valid = file_inode(file)->i_sb->s_magic == PROC_SUPER_MAGIC &&
		!strcmp(file->f_path.dentry->d_name.name, "auxv") && file->private_data == mm;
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
	struct mm_struct *mm;
	int err = 0;

	if (!task)
		return -ESRCH;
	mm = get_task_mm(task);
	if (!mm)
		err = task->flags & PF_KTHREAD ? -ENODATA : -ESRCH;
	else if (!reader->sees_all && !proves(proof_fd, mm))
		err = -EACCES;

	if (err) {
		put_task_struct(task);
	} else {
		mmgrab(mm);
		*target = (struct vmpin_target){ .task = task, .mm = mm };
	}
	if (mm)
		mmput_async(mm);
	return err;
}

void vmpin_target_put(struct vmpin_target *target)
{
	if (!target->task)
		return;
	mmdrop(target->mm);
	put_task_struct(target->task);
	target->task = NULL;
}
