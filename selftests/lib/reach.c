// SPDX-License-Identifier: GPL-2.0
#include "lib/reach.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "lib/file.h"
#include "lib/must.h"
#include "lib/process.h"
#include "lib/scenario.h"

static int error_of(long result)
{
	return result < 0 ? errno : 0;
}

int seize_and_stop(pid_t target)
{
	if (ptrace(PTRACE_SEIZE, target, 0, 0))
		return errno;
	must(!ptrace(PTRACE_INTERRUPT, target, 0, 0) && waitpid(target, NULL, __WALL) == target);
	return 0;
}

static int attach(pid_t target)
{
	if (ptrace(PTRACE_ATTACH, target, 0, 0))
		return errno;
	must(waitpid(target, NULL, __WALL) == target && !ptrace(PTRACE_DETACH, target, 0, 0));
	return 0;
}

static int through_ptrace(pid_t target, void *address, bool write)
{
	int error = seize_and_stop(target);
	long word;

	if (error)
		return error;
	error = error_of(syscall(SYS_ptrace, write ? PTRACE_POKEDATA : PTRACE_PEEKDATA, target,
				 address, &word));
	must(!ptrace(PTRACE_DETACH, target, 0, 0));
	return error;
}

static int through_mem(pid_t target, void *address, bool write)
{
	int error, fd = open(text_of("/proc/%d/mem", target), write ? O_WRONLY : O_RDONLY);
	long word = 1;

	if (fd < 0)
		return errno;
	error = error_of(write ? pwrite(fd, &word, sizeof(word), (off_t)address) :
				 pread(fd, &word, sizeof(word), (off_t)address));
	close(fd);
	return error;
}

static int through_vm(pid_t target, void *address, bool write)
{
	long word = 1;
	const struct iovec local = { &word, sizeof(word) }, remote = { address, sizeof(word) };

	return error_of(write ? process_vm_writev(target, &local, 1, &remote, 1, 0) :
				process_vm_readv(target, &local, 1, &remote, 1, 0));
}

static int close_or_error(int fd)
{
	return fd < 0 ? errno : close(fd);
}

static int through_pidfd(pid_t target)
{
	int error, pidfd = syscall(SYS_pidfd_open, target, 0);

	must(pidfd >= 0);
	error = close_or_error(syscall(SYS_pidfd_getfd, pidfd, STDIN_FILENO, 0));
	close(pidfd);
	return error;
}

int reach(enum way way, pid_t target, void *address)
{
	switch (way) {
	case WAY_ATTACH:
		return attach(target);
	case WAY_PEEK:
	case WAY_POKE:
		return through_ptrace(target, address, way == WAY_POKE);
	case WAY_MEM_READ:
	case WAY_MEM_WRITE:
		return through_mem(target, address, way == WAY_MEM_WRITE);
	case WAY_VM_READ:
	case WAY_VM_WRITE:
		return through_vm(target, address, way == WAY_VM_WRITE);
	case WAY_GETFD:
		return through_pidfd(target);
	default:
		return close_or_error(open(text_of("/proc/%d/fd/0", target), O_RDONLY));
	}
}

void reach_from_children(unsigned int ways, pid_t target, void *address, void (*prepare)(void))
{
	for (enum way way = 0; way < WAY_COUNT; way++) {
		pid_t caller;

		if (!(ways & 1U << way))
			continue;
		caller = fork();
		if (!caller) {
			if (prepare)
				prepare();
			truth(text_of("errno.%d", way), reach(way, target, address));
			_exit(0);
		}
		truth(text_of("caller.%d", way), caller);
		truth("status", wait_for(caller));
	}
}

void filter_call(int number, unsigned int action)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { sizeof(code) / sizeof(*code), code };

	must(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	must(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}
