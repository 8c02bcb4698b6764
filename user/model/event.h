/* SPDX-License-Identifier: GPL-2.0 */
/* A recorded failure. The fields mirror enum vmpin_event_attr. */
#ifndef VMPIN_MODEL_EVENT_H
#define VMPIN_MODEL_EVENT_H

#include "model/process.h"

struct holder {
	struct actor actor;
	uint64_t bytes;
};

struct holders {
	struct holder *items;		/* largest first */
	size_t count, capacity;
};

/* An address space that has ended, and whose pins a driver still holds. */
struct orphan {
	struct actor actor;
	uint64_t time, holder_count;
	struct holders holders;
	struct pins pins;
};

struct orphans {
	struct orphan *items;
	size_t count, capacity;
};

struct shortage {
	struct maybe charged, kernel;
	uint64_t processes, anonymous, shmem, files, workers, inherited, copied;
	struct holders largest;
	bool complete;
};

struct event {
	uint64_t id, first_time, last_time, count;
	uint32_t kind, flags;
	struct actor actor;
	struct site *site, *fault_site;
	struct usage usage;
	uint32_t call, error;
	uint64_t request, length;
	struct maybe address, gap;
	int32_t signal, signal_code, fault_signal, fault_code;
	uint32_t fork_stage, device, pin_kind;
	ARRAY(char *) mapped_devices;
	pid_t target_pid;
	struct actor *target;
	struct access access;
	struct hole *hole;
	struct mappings maps;
	struct maybe fs_size, fs_free, memory_limit;
	struct fork_limits limits;
	struct totals totals;
	char *owner, *cgroup;
	struct holders holders;
	struct shortage *shortage;
	uint32_t exit_status, limit, syscall;
	uint64_t asked;
	struct blob descriptors;	/* struct vmpin_descriptors */
	struct blob pipe_ends;		/* an array of struct vmpin_pipe_end */
	struct blob verb;		/* read it with event_verb() */
	ARRAY(struct signal_note) signals;
	struct threads threads;
	struct histories histories;
	/* These tell how the process ended. The time is 0 until the end has been seen. */
	uint64_t ending_time;
	uint32_t ending;		/* a wait status: 0 after a clean exit */

	/* Added by the program. */
	bool wanted;			/* false if the event is only context for others */
	const char *device_name;
	struct overrides overrides;
	uint8_t instruction[4];		/* the first bytes of the one that raised SIGILL */
	const char *cpu_flags;		/* for SIGILL: those of this node, if the event is from here */
	const char *missing_library;
	const struct adapter *adapter;	/* for a verb that was no probe */
};

/* Returns the RDMA call that failed, or NULL. */
static inline const struct vmpin_verb *event_verb(const struct event *event)
{
	return event->verb.size >= sizeof(struct vmpin_verb) ? event->verb.data : NULL;
}

/* Tells whether an RDMA call succeeded later, or began a search of the GID table. */
static inline bool event_is_verb_probe(const struct event *event)
{
	return event_verb(event) && (event->flags & VMPIN_EVENT_RECOVERED);
}

/* The dynamic linker has an _exit() of its own, for a program that it cannot start. */
static inline bool event_is_exit_of_linker(const struct event *event)
{
	const struct site *site = event->kind == VMPIN_EVENT_KIND_EXIT && event->exit_status ? event->site : NULL;
	const struct mapping *code = site && site->image ? mappings_find(&site->image->code, site->ip) : NULL;

	return code && code->name && is_dynamic_linker(code->name);
}

static inline bool event_has_thread(const struct event *event, pid_t tid)
{
	array_for_each(thread, &event->threads)
		if (thread->tid == tid)
			return true;
	return event->actor.pid == tid || event->actor.tid == tid;
}

/* Each thread of a process that ends repeats the event, but the process ends once. */
static inline uint64_t event_occurrences(const struct event *event)
{
	return event->kind == VMPIN_EVENT_KIND_KILL || event->kind == VMPIN_EVENT_KIND_EXIT ? 1 : event->count;
}

/* Names a process of the reader's own, whose failure the reader may not see. */
struct withheld {
	pid_t pid;
	char *comm;
	bool execute_only;
	struct maybe gid;		/* known if the group is the reason, and not dumpability */
};

struct events {
	struct event *items;		/* oldest first */
	size_t count, capacity;
	ARRAY(struct withheld) withheld;
};

#endif
