// SPDX-License-Identifier: GPL-2.0
/*
 * Watch for refused opens of /proc/PID/mem, /proc/PID/fd/N and RDMA devices. No kernel function is
 * specific to those opens, so look at each open that fails, but only while someone listens.
 */
#include <linux/fs.h>
#include <linux/uaccess.h>

#include "compat/task.h"
#include "mm/lock.h"
#include "probe/features.h"
#include "probe/hook/denial.h"
#include "probe/hook/verbs.h"
#include "probe/thread.h"

#define MAX_PATH sizeof("/proc/4194304/task/4194304/fd/2147483647")

/* Return NULL outside an open. openat2() keeps its flags in memory, and is taken as read-only. */
static const char __user *opened_path(int *flags)
{
	struct vmpin_syscall call;

	if (in_compat_syscall())
		return NULL;
	vmpin_arch_syscall(&call);
	*flags = O_RDONLY;
	switch (vmpin_arch_syscall_nr()) {
#ifdef __NR_open
	case __NR_open:
		*flags = call.arg[1];
		return (const char __user *)call.arg[0];
#endif
	case __NR_openat:
		*flags = call.arg[2];
		fallthrough;
	case __NR_openat2:
		return (const char __user *)call.arg[1];
	}
	return NULL;
}

/* Most opens that fail are of other files, and pay only for the first few bytes. */
static bool copy_path(char *path, const char __user *from)
{
	size_t i = strlen("/proc/");

	if (copy_from_user_nofault(path, from, i) || (memcmp(path, "/proc/", i) && memcmp(path, VMPIN_RDMA_NODES, i)))
		return false;
	for (; i < MAX_PATH && !copy_from_user_nofault(path + i, from + i, 1); i++)
		if (!path[i])
			return true;
	return false;
}

/* Move *@path past @prefix and the number that follows. */
static bool take_number(const char **path, const char *prefix, int *number)
{
	const char *rest = *path + str_has_prefix(*path, prefix);
	int length = 0;

	if (rest == *path || sscanf(rest, "%d%n", number, &length) != 1)
		return false;
	*path = rest + length;
	return true;
}

static bool overrides_modes(void)
{
	return current_user_ns() == &init_user_ns && cap_raised(current_cap(), CAP_DAC_OVERRIDE);
}

/* Only the process's user may open mem and fd/, or only root if the process is not dumpable. */
static bool mode_refuses(pid_t pid)
{
	struct task_struct *task;
	bool refuses = false;

	if (overrides_modes())
		return false;
	rcu_read_lock();
	task = pid_task(find_vpid(pid), PIDTYPE_PID);
	if (task && vmpin_lock_try_task(task)) {
		refuses = !uid_eq(current_fsuid(),
				  task->mm && vmpin_task_dumpable(task, task->mm) ?
				  __task_cred(task)->euid : GLOBAL_ROOT_UID);
		task_unlock(task);
	}
	rcu_read_unlock();
	return refuses;
}

static noinline void open_failed(const char __user *from)
{
	struct vmpin_thread *thread = vmpin_thread_find();
	bool reported = thread && thread->denial.mem_open_reported;
	bool link_refused = thread && thread->denial.link_refused;
	struct vmpin_denial denial = { .err = -EACCES };
	char buffer[MAX_PATH];
	const char *path = buffer;
	int pid, fd;

	if (thread) {
		thread->denial.mem_open_reported = false;
		thread->denial.link_refused = false;
	}
	if (!copy_path(buffer, from))
		return;
	vmpin_verb_open_failed(path);
	/* If procmem.c has seen this open, the file's mode did not refuse it. */
	if (reported || !take_number(&path, "/proc/", &pid))
		return;
	take_number(&path, "/task/", &pid);

	if (!strcmp(path, "/mem") && mode_refuses(pid)) {
		denial.call = VMPIN_CALL_MEM_OPEN;
		denial.facts = VMPIN_FACT_MODE_REFUSED;
	} else if (take_number(&path, "/fd/", &fd) && !*path &&
		   (link_refused || (pid != task_tgid_vnr(current) && mode_refuses(pid)))) {
		denial.call = VMPIN_CALL_FD_OPEN;
	} else {
		return;
	}
	vmpin_denial_record(&denial, pid, NULL);
}

static bool is_in_open(struct pt_regs *regs)
{
	int flags;

	return in_task() && current->mm && opened_path(&flags);
}

/* An open that fails gives back the descriptor that it had reserved. */
static int on_put_unused_fd(struct kprobe *probe, struct pt_regs *regs)
{
	int flags;

	if (is_in_open(regs))
		open_failed(opened_path(&flags));
	return 0;
}

static void note_link(bool refused)
{
	struct vmpin_thread *thread = refused ? vmpin_thread_make() : vmpin_thread_find();

	if (thread)
		thread->denial.link_refused = refused;
}

static int on_link_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	if ((long)vmpin_arch_result(regs) == -EACCES)
		note_link(true);
	return 0;
}

/* The kernel has allowed the link, so only the mode of the file behind the link can refuse. */
static int on_jump(struct kprobe *probe, struct pt_regs *regs)
{
	const struct path *path = (void *)regs_get_kernel_argument(regs, 0);
	const struct inode *inode = d_inode(path->dentry);
	umode_t mode = inode->i_mode;
	int flags;

	if (!opened_path(&flags))
		return 0;
	if (uid_eq(inode->i_uid, current_fsuid()))
		mode >>= 6;
	else if (in_group_p(inode->i_gid))
		mode >>= 3;
	note_link(!overrides_modes() && (ACC_MODE(flags) & ~mode));
	return 0;
}

static struct vmpin_probe open_probes[] = {
	{ .symbol = "put_unused_fd", .before = on_put_unused_fd },
	{ .symbol = "proc_pid_get_link", .wanted = is_in_open, .after = on_link_return },
	{ .symbol = "nd_jump_link", .before = on_jump },
};

struct vmpin_feature vmpin_feature_proc_open = {
	.name = "proc-open",
	.listening_only = true,
	VMPIN_PROBES(open_probes),
};
