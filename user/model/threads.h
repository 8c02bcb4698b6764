/* SPDX-License-Identifier: GPL-2.0 */
/* The threads of a process at one moment, and what each waits for. Mirrors uapi/vmpin.h. */
#ifndef VMPIN_MODEL_THREADS_H
#define VMPIN_MODEL_THREADS_H

#include "model/stack.h"

struct sample {
	pid_t tid, own_tid, child;
	char *comm;
	uint32_t state, flags;
	struct site *site, *fault_site;
	struct maybe asleep, syscall, fd, futex, fault_address;
	struct blob futex_bytes;
	uint64_t exit_futex, fault_age;
	int32_t fault_signal;

	/* Added by the program. */
	struct frame variable;		/* that holds the futex */
	char *file;			/* that the descriptor is open on */
};

struct threads {
	struct sample *items;
	size_t count, capacity;
	uint32_t total;			/* 0 if they were not read */
	bool some_exited, handlers;
	uint32_t at_fork;
	bool fork_unseen;		/* so that is how many its parent has now */
	struct site *fork_site;
	pid_t forker;
};

struct notice {
	int32_t signal;
	uint64_t time;
	pid_t pid;
	struct maybe uid;		/* unknown for the kernel */
	char *comm;
};

enum wait_kind {
	WAIT_NO_FUTEX,
	WAIT_MUTEX,
	WAIT_RWLOCK,
	WAIT_LIBC_LOCK,
	WAIT_OTHER_LOCK,
	WAIT_PYTHON_LOCK,		/* without Python's frames it may also be the next */
	WAIT_PYTHON_EVENT,
	WAIT_CONDITION,
	WAIT_JOIN,
	WAIT_FUTEX,			/* a semaphore, or a library's own */
};

/* These need the sample's stack to be unwound. */
enum wait_kind sample_wait(const struct threads *threads, const struct sample *sample);
/* "the mutex cache_lock", "a condition variable", a file's name; or NULL. */
const char *sample_waits_on(const struct threads *threads, const struct sample *sample);
/* The thread id that its lock records as the holder, or the thread that it joins; or 0. */
pid_t sample_waits_for(const struct threads *threads, const struct sample *sample);

/* Whether it sleeps on a futex that only a thread of its process can wake. */
bool sample_needs_sibling(const struct threads *threads, const struct sample *sample);
/* NULL if there is none. */
const struct sample *threads_find(const struct threads *threads, pid_t own_tid);
/* The one in an MPI call, else the first of process @pid, else any. NULL if there is none. */
const struct sample *threads_main(const struct threads *threads, pid_t pid);

#endif
