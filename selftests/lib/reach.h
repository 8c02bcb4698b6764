/* SPDX-License-Identifier: GPL-2.0 */
/* Every way for one process to reach into another. */
#ifndef SELFTESTS_REACH_H
#define SELFTESTS_REACH_H

#include <sys/types.h>

enum way {
	WAY_ATTACH,
	WAY_PEEK,		/* these two attach with PTRACE_SEIZE first */
	WAY_POKE,
	WAY_MEM_READ,
	WAY_MEM_WRITE,
	WAY_VM_READ,
	WAY_VM_WRITE,
	WAY_GETFD,		/* these two take the target's standard input */
	WAY_FD_OPEN,
	WAY_COUNT
};

#define WAY(name) (1U << WAY_##name)
#define ALL_WAYS ((1U << WAY_COUNT) - 1)

/* 0, or the errno of the first call that failed. It moves one word, and leaves nothing attached. */
int reach(enum way way, pid_t target, void *address);

/* Attaches and waits for the stop. 0 or an errno. */
int seize_and_stop(pid_t target);

/*
 * For a scenario: tries each way in a child of its own, after prepare, which may be NULL. Tells
 * the truths "caller.N" and "errno.N" for way N.
 */
void reach_from_children(unsigned int ways, pid_t target, void *address, void (*prepare)(void));

/* Has seccomp answer one system call with a SECCOMP_RET_ action. */
void filter_call(int number, unsigned int action);

#endif
