// SPDX-License-Identifier: GPL-2.0
/*
 * Opens of /proc/PID/mem and /proc/PID/fd/N that a file mode refuses. No function is particular
 * to them, so this looks at the result of every system call, and only while someone listens.
 */
#include <linux/uaccess.h>
#include <trace/events/syscalls.h>

#include "feature_list.h"
#include "hook/refusal.h"
#include "thread.h"

#define MAX_PATH sizeof("/proc/4194304/task/4194304/fd/2147483647")

static const char __user *opened_path(void)
{
	struct vmpin_syscall call;

	if (in_compat_syscall())
		return NULL;
	vmpin_arch_syscall(&call);
	switch (vmpin_arch_syscall_nr()) {
#ifdef __NR_open
	case __NR_open:
		return (const char __user *)call.arg[0];
#endif
	case __NR_openat:
	case __NR_openat2:
		return (const char __user *)call.arg[1];
	}
	return NULL;
}

static bool copy_path(char *path, const char __user *from)
{
	size_t i;

	for (i = 0; i < MAX_PATH && !copy_from_user_nofault(path + i, from + i, 1); i++)
		if (!path[i])
			return true;
	return false;
}

/* Steps over @prefix and the number after it. */
static bool take_number(const char **path, const char *prefix, int *number)
{
	const char *rest = *path + str_has_prefix(*path, prefix);
	int length = 0;

	if (rest == *path || sscanf(rest, "%d%n", number, &length) != 1)
		return false;
	*path = rest + length;
	return true;
}

/* True if hook/procmem.c has seen this open, which then got past the file's mode. */
static bool take_mem_open_note(void)
{
	struct vmpin_thread *thread = vmpin_thread_find();
	bool reported = thread && thread->access.mem_open_reported;

	if (reported)
		thread->access.mem_open_reported = false;
	return reported;
}

static noinline void open_refused(int err)
{
	struct vmpin_refusal refusal = { .err = err };
	const char __user *from = opened_path();
	char buffer[MAX_PATH];
	const char *path = buffer;
	int pid, fd;

	if (!from || take_mem_open_note() || !copy_path(buffer, from) ||
	    !take_number(&path, "/proc/", &pid))
		return;
	take_number(&path, "/task/", &pid);

	if (!strcmp(path, "/mem")) {
		refusal.call = VMPIN_CALL_MEM_OPEN;
		refusal.facts = VMPIN_FACT_MODE_REFUSED;
	} else if (take_number(&path, "/fd/", &fd) && !*path) {
		refusal.call = VMPIN_CALL_FD_OPEN;
	} else {
		return;
	}
	vmpin_refusal_record(&refusal, pid, NULL);
}

static void on_syscall_exit(void *unused, struct pt_regs *regs, long result)
{
	if (unlikely(result == -EACCES || result == -EPERM))
		open_refused(result);
}

static struct vmpin_probe open_probes[] = {
	VMPIN_TRACEPOINT(sys_exit, on_syscall_exit),
};

struct vmpin_feature vmpin_feature_proc_open = {
	.name = "proc-open",
	.listening_only = true,
	VMPIN_PROBES(open_probes),
};
