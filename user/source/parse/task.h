/* SPDX-License-Identifier: GPL-2.0 */
/* Parses the small files of /proc/PID, which may hold any bytes. Strings are put in the arena. */
#ifndef VMPIN_SOURCE_PARSE_TASK_H
#define VMPIN_SOURCE_PARSE_TASK_H

#include "model/process.h"
#include "source/parse/span.h"

/* No uapi header defines these bits of task_stat.flags. */
#define PF_FORKNOEXEC	0x00000040
#define PF_KTHREAD	0x00200000

struct task_stat {
	struct span comm;		/* points into the parsed text */
	char state;
	uint64_t flags, major_faults;
	uint64_t user_ticks, system_ticks, start_ticks;
	uint64_t size, resident_pages;
	uint64_t stack_start, heap_start;	/* 0 if the reader may not see them */
};

struct task_status {
	char state;
	pid_t tgid, ppid, tracer, own_tid;
	uint64_t caught, switches;
	uint32_t threads, seccomp;
	struct creds creds;		/* without user_ns and label */
	/* These sizes are unknown for a task without an address space. */
	struct maybe size, locked, pinned, resident, code;
};

struct task_limits {
	struct maybe memlock, memlock_hard, stack, nproc;
};

/* Both return false if the text is not in the file's format. */
bool parse_stat(struct span text, struct task_stat *stat);
bool parse_status(struct span text, struct task_status *status);

struct task_limits parse_limits(struct span text);
/* Keeps the first setting of each of VMPIN_ENV_NAMES, the one that getenv() finds. */
struct blob parse_environ(struct span text);
/* Returns the cgroup's path in the hierarchy that has the pids controller, or NULL. */
char *parse_cgroup(struct span text);
/* Returns the security label in attr/current, or NULL if the task is unconfined. */
char *parse_label(struct span text);
/* Returns the first argument of the system call that the thread sleeps in. */
struct maybe parse_syscall_argument(struct span text);
void parse_kernel_stack(struct span text, struct sleeper *sleeper);

#endif
