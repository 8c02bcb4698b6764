/* SPDX-License-Identifier: GPL-2.0 */
/* The module where it is loaded and procfs elsewhere, behind one interface. */
#ifndef VMPIN_SOURCE_SOURCE_H
#define VMPIN_SOURCE_SOURCE_H

#include "source/breakpoint.h"
#include "source/module.h"
#include "source/procfs.h"

struct source {
	struct node node;
	struct netlink link;
	struct module_status status;
	int module_error;		/* why the module is unused; 0 if used or not wanted */
	struct perf_breakpoints breakpoints;
};

struct skipped {
	pid_t pid;
	int error;
};

struct reading {
	struct processes processes;	/* a locked process has no parts but pins and threads */
	ARRAY(struct skipped) skipped, untraced;
};

void source_open(struct source *source, bool use_module);
/* Reads the node and the module's status again, as is needed after arena_release(). */
void source_refresh(struct source *source);
void source_close(struct source *source);

/*
 * Returns for how many nanoseconds the thread is known not to have reached the address. The first
 * call arms the breakpoint and returns 0, and so does the call after a hit. A thread has one
 * breakpoint, which lasts at least VMPIN_WATCH_LEASE_S from the last call. The result is unknown if
 * none can be had.
 */
struct maybe source_poll_breakpoint(struct source *source, const struct breakpoint *at);

/* Stuck locks cost about a second in all. @parts are enum process_parts. */
void source_read(struct source *source, const struct pids *pids, unsigned int parts,
		 struct reading *reading);
/* Asks the module for the process whose actor.pid is set, and does not wait for the mmap lock. */
int source_read_one(struct source *source, struct process *process, unsigned int parts);
/* Reads the threads of that process, at the least cost to it. A running thread may get no site. */
int source_glance(struct source *source, struct process *process);
/* Returns the running process @only, or if @only is 0, every process that the reader may see. */
struct processes source_read_actors(struct source *source, pid_t only);
/* Adds the threads to a process that has been read, and does not wait for the mmap lock. */
int source_read_threads_of(struct source *source, struct process *process);
/* Gives the processes their threads, by ptrace if there is no module. Fills reading->untraced. */
void source_read_threads(struct source *source, struct reading *reading);
/* Gives the ranks among the processes, or with @all each of them, their threads by ptrace. */
void source_trace(struct reading *reading, bool all);
/* Without the module there are no events, and the result is source->module_error. */
int source_read_events(struct source *source, const struct event_filter *filter, struct events *events);
/* Returns the node's pinned bytes that neither the ledger nor any VmPin accounts for. */
uint64_t source_read_unexplained(struct source *source);
/* Reads the orphans that are not merely being released. A new orphan costs a wait of a second. */
int source_read_orphans(struct source *source, struct orphans *orphans);
int source_read_access(struct source *source, pid_t tracer, pid_t target, struct access *access);
/* Returns whether Yama would let vmpin attach. A refusal would be logged, and become a finding. */
bool source_may_attach(struct source *source, pid_t pid);

/* Both return a message that names the cause and the next step. */
const char *source_module_problem(const struct source *source, int error);
const char *source_process_problem(const struct source *source, pid_t pid, int error);

#endif
