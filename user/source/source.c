// SPDX-License-Identifier: GPL-2.0
#include "source/source.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "lib/arena.h"
#include "model/rank.h"
#include "source/memory.h"
#include "source/node.h"
#include "source/procfs/task.h"
#include "source/procfs/trace.h"

/* A lock on which nothing has moved for this long is stuck. */
#define STUCK_AFTER_MS	1000
#define RETRY_EVERY_US	10000
#define NODE_SAMPLES	8
#define KERNEL_THREADS_PARENT 2
/* A launcher ends a rank's helpers a moment after the rank, and a driver takes time to let go. */
#define HELPERS_END_NS	NSEC_PER_SEC
#define RELEASE_ENDS_NS	(30 * NSEC_PER_SEC)

void source_refresh(struct source *source)
{
	perf_breakpoints_expire(&source->breakpoints, monotonic_ns());
	source->node = (struct node){};
	node_read(&source->node);
	if (!source->link.socket)
		return;
	source->module_error = module_read_status(&source->link, &source->status);
	if (!source->module_error && source->status.revision < VMPIN_REVISION)
		source->module_error = -ESTALE;
	if (source->module_error)
		return;
	source->node.module = &source->status;
	/* If the module cannot tell whether fork copies pins, keep the RDMA subsystem's answer. */
	if (source->status.copies_pins || source->status.shares_pins)
		source->node.copies_pins = known(source->status.copies_pins);
}

void source_open(struct source *source, bool use_module)
{
	*source = (struct source){};
	if (use_module)
		source->module_error = netlink_open(&source->link);
	source_refresh(source);
}

void source_close(struct source *source)
{
	perf_breakpoints_close(&source->breakpoints);
	netlink_close(&source->link);
}

struct maybe source_poll_breakpoint(struct source *source, const struct breakpoint *at)
{
	struct maybe unreached = {};

	/* The module asks for the right to attach, and perf only for the right to read. */
	if (source->node.module && !perf_breakpoints_have(&source->breakpoints, at->tid))
		unreached = module_watch_return(&source->link, source->status.sees_all, at->tid, at->address);
	return unreached.known ? unreached : perf_breakpoints_poll(&source->breakpoints, at);
}

int source_read_one(struct source *source, struct process *process, unsigned int parts)
{
	return module_read_process(&source->link, source->status.sees_all, process, parts);
}

/* A stop can disturb a call that a running thread is about to make, so only a rank's are stopped. */
int source_glance(struct source *source, struct process *process)
{
	int error;

	if (source->node.module)
		return source_read_one(source, process, PART_THREADS);
	procfs_read(process, &error, 1, PROCFS_CODE);
	if (error || process->lock)
		return error;
	return trace_read_threads(process, rank_of(&process->actor).number.known && image_has_mpi(&process->image) ?
					   TRACE_GENTLY : TRACE_SLEEPERS);
}

/* Returns whether the lock is still taken. The lock stays "stuck" only while nothing moves. */
static bool try_again(struct source *source, struct process *process, int *error,
		      unsigned int parts)
{
	const struct lock *before = process->lock;

	*error = source_read_one(source, process, parts);
	if (*error || !process->lock)
		return false;
	process->lock->stuck = !before ||
			       (before->stuck && before->progress == process->lock->progress);
	return true;
}

static void read_from_module(struct source *source, struct process *processes, int *errors,
			     size_t count, unsigned int parts)
{
	size_t locked = 0;
	uint64_t began, waited_ms = 0;

	for (size_t i = 0; i < count; i++)
		locked += try_again(source, &processes[i], &errors[i], parts);

	/* Wait for all locked processes together, so that many cost no more time than one. */
	for (began = monotonic_ns(); locked && waited_ms < STUCK_AFTER_MS;) {
		usleep(RETRY_EVERY_US);
		waited_ms = (monotonic_ns() - began) / NSEC_PER_MSEC;
		locked = 0;
		for (size_t i = 0; i < count; i++)
			if (!errors[i] && processes[i].lock)
				locked += try_again(source, &processes[i], &errors[i], parts);
	}
	for (size_t i = 0; i < count; i++) {
		if (errors[i] || !processes[i].lock)
			continue;
		processes[i].lock->waited_ms = waited_ms;
		errors[i] = module_read_unlocked(&source->link, source->status.sees_all,
						 &processes[i], parts);
	}
}

void source_read(struct source *source, const struct pids *pids, unsigned int parts,
		 struct reading *reading)
{
	struct processes *processes = &reading->processes;
	int *errors = arena_alloc(pids->count * sizeof(*errors));

	*reading = (struct reading){};
	array_for_each(pid, pids)
		arena_add(processes)->actor.pid = *pid;
	if (source->node.module)
		read_from_module(source, processes->items, errors, pids->count, parts);
	else
		procfs_read(processes->items, errors, pids->count,
			    parts & ~(PART_THREADS | PART_IMAGE) ? PROCFS_MAPS : parts ? PROCFS_CODE : 0);

	processes->count = 0;
	for (size_t i = 0; i < pids->count; i++) {
		if (errors[i])
			*arena_add(&reading->skipped) = (struct skipped){ pids->items[i],
									  errors[i] };
		else
			processes->items[processes->count++] = processes->items[i];
	}
	if (source->node.module)
		return;
	procfs_find_launchers(processes);
	if (parts == PART_THREADS)
		source_trace(reading, true);
}

struct processes source_read_actors(struct source *source, pid_t only)
{
	struct processes processes = {};
	struct reading reading;
	struct pids pids = {};

	if (only)
		*arena_add(&pids) = only;
	else
		procfs_list(&pids);
	if (!source->node.module) {
		source_read(source, &pids, 0, &reading);
		return reading.processes;
	}
	array_for_each(pid, &pids) {
		struct process process = { .actor.pid = *pid };

		if (!source_read_one(source, &process, 0))
			*arena_add(&processes) = process;
	}
	return processes;
}

int source_read_threads_of(struct source *source, struct process *process)
{
	return source->node.module ? module_read_unlocked(&source->link, source->status.sees_all, process,
							  PART_THREADS) : trace_read_threads(process, TRACE_ALL);
}

void source_trace(struct reading *reading, bool all)
{
	struct child tracer = {};

	array_for_each(process, &reading->processes) {
		int err = process->lock || process->unseen || !(all || rank_of(&process->actor).number.known) ? 0 :
			  trace_read_next(&tracer, process, TRACE_ALL);

		if (err)
			*arena_add(&reading->untraced) = (struct skipped){ process->actor.pid, err };
	}
	trace_end(&tracer);
}

void source_read_threads(struct source *source, struct reading *reading)
{
	struct pids pids = {};

	if (!source->node.module)
		return source_trace(reading, true);
	array_for_each(process, &reading->processes)
		*arena_add(&pids) = process->actor.pid;
	source_read(source, &pids, PART_THREADS, reading);
}

static bool is_own_attempt(const struct event *event)
{
	return (event->kind == VMPIN_EVENT_KIND_DENIED || event->kind == VMPIN_EVENT_KIND_UNREADABLE) &&
	       same_text(event->actor.comm, MEMORY_READER_NAME);
}

int source_read_events(struct source *source, const struct event_filter *filter, struct events *events)
{
	size_t kept = 0;
	int err;

	*events = (struct events){};
	err = source->node.module ? module_read_events(&source->link, filter, events) : source->module_error;
	array_for_each(event, events)
		if (!is_own_attempt(event))
			events->items[kept++] = *event;
	events->count = kept;
	return err;
}

/* Takes the least of several samples, as direct I/O and releases under way pin only briefly. */
uint64_t source_read_unexplained(struct source *source)
{
	struct module_status status = source->status;
	uint64_t least = UINT64_MAX;

	for (int sample = 1;; sample++) {
		uint64_t known = status.node_recorded + status.node_charged;

		least = min64(least, status.node_pinned - min64(known, status.node_pinned));
		if (!least || sample == NODE_SAMPLES)
			return least;
		usleep(RETRY_EVERY_US);
		if (module_read_status(&source->link, &status))
			return least;
	}
}

/* Freeing a large address space takes seconds, and only then do helpers see the process end. */
static bool is_still_exiting(pid_t pid)
{
	struct task_status status;

	return !task_read_status(pid, &status) && !status.size.known && status.ppid != KERNEL_THREADS_PARENT &&
	       (status.state != 'Z' || status.threads > 1);
}

int source_read_orphans(struct source *source, struct orphans *orphans)
{
	uint64_t began = wall_ns(), settled = 0;
	size_t kept = 0;
	int err;

	*orphans = (struct orphans){};
	if (!source->node.module)
		return 0;
	err = module_read_orphans(&source->link, orphans);
	array_for_each(orphan, orphans)
		if (orphan->holder_count)
			settled = max64(settled, max64(min64(orphan->time, began) + HELPERS_END_NS,
						       began + HELPERS_END_NS / 5));
	if (!err && settled) {
		usleep((settled - began) / 1000 + 1);
		began = wall_ns();
		err = module_read_orphans(&source->link, orphans);
	}
	array_for_each(orphan, orphans)
		if (orphan->pins.count && !is_still_exiting(orphan->actor.pid) &&
		    orphan->time + (orphan->holder_count ? HELPERS_END_NS : RELEASE_ENDS_NS) <= began)
			orphans->items[kept++] = *orphan;
	orphans->count = kept;
	return err;
}

int source_read_access(struct source *source, pid_t tracer, pid_t target, struct access *access)
{
	int err = -EACCES;

	if (source->node.module)
		err = module_read_access(&source->link, source->status.sees_all, tracer, target,
					 access);
	/* procfs tells anyone why a process is out of reach, even if the module refuses to. */
	if (err == -EACCES)
		err = procfs_read_access(tracer, target, access);
	if (!err && access->tracer)
		access->tracer->label = procfs_read_label(tracer);
	if (!err && access->target)
		access->target->label = procfs_read_label(target);
	return err;
}

bool source_may_attach(struct source *source, pid_t pid)
{
	uint64_t scope = source->node.ptrace_scope.value;
	struct access access = {};

	if (!scope || memory_needs_ancestor(pid))
		return true;
	if (scope > 2 || source_read_access(source, getpid(), pid, &access))
		return false;
	return (access.facts & VMPIN_FACT_CAPABLE) ||
	       (scope == 1 && (access.facts & (VMPIN_FACT_DESCENDANT | VMPIN_FACT_PTRACER_ALLOWS)));
}

const char *source_module_problem(const struct source *source, int error)
{
	switch (error) {
	case 0:
		return "--source procfs leaves the module out: drop that option";
	case -ENOENT:
		return "the vmpin module is not loaded: an administrator can run 'modprobe vmpin'";
	case -EPROTONOSUPPORT:
		return scratch("the module speaks protocol %u and this program %d: install both "
			       "from one release and reload the module",
			       source->link.version, VMPIN_GENL_VERSION);
	case -ESTALE:
		return "the loaded module is older than this program: an administrator can run "
		       "'rmmod vmpin && modprobe vmpin'";
	case -EBADMSG:
		return "the module sent a malformed netlink message: install module and program "
		       "from one release and reload the module";
	case -EMLINK:
		return scratch("more than %d 'vmpin run' are nested: drop one", VMPIN_MAX_TAGS);
	case -EUSERS:
		return "too many 'vmpin watch' or 'vmpin run' are running for this user: end some";
	default:
		return scratch("the module did not answer (%s): see 'vmpin status' and dmesg",
			       strerror(-error));
	}
}

const char *source_process_problem(const struct source *source, pid_t pid, int error)
{
	switch (error) {
	case -ESRCH:
		return scratch("no process %d is running: 'vmpin why --pid %d' shows whether it "
			       "failed", pid, pid);
	case -EACCES:
		return scratch("not allowed to see process %d: ask as its owner, or as root", pid);
	case -ENODATA:
		return scratch("%d is a kernel thread and has no memory to examine: name a user "
			       "process", pid);
	default:
		if (source->node.module)
			return source_module_problem(source, error);
		return scratch("cannot read process %d (%s): try again", pid, strerror(-error));
	}
}
