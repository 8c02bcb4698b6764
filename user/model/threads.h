/* SPDX-License-Identifier: GPL-2.0 */
/* The threads of a process at one moment, and what each waits for. Mirrors uapi/vmpin.h. */
#ifndef VMPIN_MODEL_THREADS_H
#define VMPIN_MODEL_THREADS_H

#include "model/progress.h"
#include "model/stack.h"

/* Python catches SIGINT in every process. */
#define CAUGHT_SIGINT		(1ULL << 1)

#define STOPPED_BY_TRACER	"a tracer"
#define STOPPED_BY_FREEZER	"its cgroup's freezer"

struct sample {
	pid_t tid, own_tid, child;
	char *comm;
	uint32_t state, flags;
	struct site *site, *fault_site;
	struct maybe asleep, syscall, fd, futex, fault_address;
	struct blob futex_bytes, arguments;
	uint64_t exit_futex, fault_age;
	int32_t fault_signal, stop_signal;

	/* Added by the program. */
	struct frame variable;		/* the variable that holds the futex */
	const char *stopped_by;		/* a signal's name, or text that starts with STOPPED_BY_* */
	char *file;			/* the file that @fd is open on */
};

struct threads {
	struct sample *items;
	size_t count, capacity;
	uint32_t total;			/* 0 if the threads were not read */
	bool some_exited, handlers;
	uint64_t caught;		/* the signals that have handlers; bit 0 is signal 1 */
	uint32_t at_fork;
	bool fork_unseen;		/* @at_fork is then the parent's current thread count */
	struct site *fork_site;
	pid_t forker;

	/* The program adds these members for a rank. */
	struct rank_watch watch;
	uint64_t unreturned;		/* the breakpoint's age; may span earlier watches */
};

struct signal_note {
	int32_t signal;
	uint32_t parent_death;		/* enum vmpin_parent_death, or 0 */
	uint64_t time;
	pid_t pid;
	struct maybe uid;		/* unknown if the kernel sent the signal */
	char *comm;
};

static inline bool sample_is_stopped(const struct sample *sample)
{
	return sample->state == 'T' || sample->state == 't' || (sample->flags & VMPIN_THREAD_FROZEN);
}

/* These return NULL if there is no such thread. */
const struct sample *threads_find(const struct threads *threads, pid_t own_tid);
/* Returns the thread whose end @joiner waits for. */
const struct sample *threads_joined_by(const struct threads *threads, const struct sample *joiner);
/* Returns the thread that is in an MPI call, else the first thread of process @pid, else any. */
const struct sample *threads_main(const struct threads *threads, pid_t pid);

#endif
