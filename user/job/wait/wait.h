/* SPDX-License-Identifier: GPL-2.0 */
/* What each thread waits for, and who can end that wait. */
#ifndef VMPIN_JOB_WAIT_WAIT_H
#define VMPIN_JOB_WAIT_WAIT_H

#include "job/snapshot.h"
#include "job/wait/graph.h"

/* Threads are seen one after another, so a shorter wait may have been ended in between. */
#define WAIT_SETTLED_NS NSEC_PER_SEC
/* A file system that takes this long to answer is worth a warning. */
#define WAIT_LONG_NS	(5 * NSEC_PER_SEC)

struct wait;

/* A row of the table in wait.c. Each kind is defined in a file of this folder. */
struct wait_kind {
	const char *noun;
	/* A wait on a futex has this kind if it is in one of these functions, or if fits() says so. */
	const char *const *functions;
	bool (*fits)(const struct wait *wait);
	/* Returns the thread that must act, by its id in its own namespace; or 0. May be NULL. */
	pid_t (*holder)(const struct wait *wait);
	/* Names the object, if the noun and the variable's name will not do. May be NULL. */
	const char *(*describe)(const struct wait *wait);
	bool is_lock;
	bool handler_may_end;		/* a handler may post a semaphore, but may not touch a lock */

	/* A wait that another process ends has this kind if its target has. */
	enum target_kind target;
	const char *holders_are;	/* joins the target's name to its holders' */
	const char *fix, *fix_when_full;
};

extern const struct wait_kind wait_join, wait_mutex, wait_rwlock, wait_libc_lock, wait_other_lock,
	wait_python_lock, wait_python_event, wait_python_join, wait_condition, wait_semaphore, wait_futex,
	wait_pipe, wait_poll, wait_child, wait_file_lock, wait_shared_mutex, wait_shared_futex,
	wait_file_system;

struct wait {
	const struct snapshot *process;
	const struct sample *thread;
	const struct wait_kind *kind;	/* NULL if the thread is in no wait of a known kind */
	pid_t holder;			/* 0 if unknown */
	const struct target *target;	/* NULL unless the wait leads out of the process */
	/* Set by waits_of(). */
	bool blocked;			/* no clock ends the wait, and it is no passing one */
	struct graph_node *node;
};

/* The waits of one process, in the order of its threads. */
struct waits {
	struct wait *items;
	size_t count, capacity;
	bool all_seen;			/* no thread is missing */
	bool stopped;			/* every thread is, and has been for a while */
	struct graph_node *node;	/* it is stuck if every thread is */
};

/* The thread's stack must have been unwound. */
struct wait wait_of(const struct snapshot *process, const struct sample *thread);
/* "the mutex cache_lock", "a condition", a file's name; or NULL. A scratch string. */
const char *wait_object(const struct wait *wait);
/* Whether the thread sleeps in a call that no clock ends. This needs no stack. */
bool wait_may_be_endless(const struct sample *thread);
/* Whether a main thread waits on a threading.Event, which is how a Python service idles until it is killed. */
bool wait_is_python_idling(const struct wait *wait);
/* Whether the thread sleeps until another thread of its process wakes it. This needs no stack. */
bool wait_needs_sibling(const struct threads *threads, const struct sample *thread);

/* Adds the process to @graph. Call graph_search() before reading the nodes. */
struct waits waits_of(struct graph *graph, const struct snapshot *process);
/* The wait of the thread that must act, if that is known. Otherwise NULL. */
const struct wait *wait_awaited(const struct wait *wait);
/* Whether the holder is known, and the process has no such thread. */
bool wait_holder_is_gone(const struct wait *wait);

#endif
