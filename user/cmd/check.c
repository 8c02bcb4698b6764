// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "cmd/all_nodes.h"
#include "cmd/answer.h"
#include "cmd/examine.h"
#include "cmd/examine_waits.h"
#include "diagnose/diagnose.h"
#include "diagnose/evidence.h"
#include "diagnose/fork/dontcopy.h"
#include "job/collect.h"
#include "job/wait/wait.h"
#include "lib/arena.h"
#include "source/adapter.h"
#include "source/enrich.h"
#include "source/node.h"
#include "source/procfs/sleeps.h"

#define WATCH_NS	(3 * NSEC_PER_SEC)
#define HOLDERS_NOTED	4

static bool read_access(struct source *source, struct process *process, pid_t tracer)
{
	struct access *access = arena_alloc(sizeof(*access));

	if (source_read_access(source, tracer, process->actor.pid, access))
		return false;
	process->tracer = tracer;
	process->access = access;
	return true;
}

static void require_tracer(struct source *source, pid_t tracer)
{
	int err = source_read_access(source, tracer, tracer, &(struct access){});

	if (err)
		fail("--tracer: %s", source_process_problem(source, tracer, err));
}

/* A process that may not be seen can still be asked about as a target: that is why it is asked. */
static void add_hidden_targets(struct source *source, struct reading *reading, pid_t tracer)
{
	size_t kept = 0;

	array_for_each(skipped, &reading->skipped) {
		struct process target = { .actor.pid = skipped->pid };

		if (skipped->error == -EACCES && read_access(source, &target, tracer)) {
			target.actor.comm = procfs_read_comm(skipped->pid);
			target.actor.uid = target.access->target ? target.access->target->uid : 0;
			target.unseen = true;
			*arena_add(&reading->processes) = target;
		} else {
			reading->skipped.items[kept++] = *skipped;
		}
	}
	reading->skipped.count = kept;
}

/* Reads the failures of children in the holes of these processes. */
static struct events read_casualties(struct source *source, const struct processes *processes,
				     json_t *coverage)
{
	struct events events = {};
	size_t kept = 0;
	int err;

	if (!source->node.module)
		return events;
	err = source_read_events(source, &(struct event_filter){}, &events);
	if (err)
		coverage_gap(coverage, "failures of children were not read, because %s",
			     source_module_problem(source, err));
	array_for_each(event, &events) {
		for (size_t i = 0; event->hole && !event->wanted && i < processes->count; i++)
			event->wanted = lost_to_hole_of(event, &processes->items[i].actor);
		if (event->wanted)
			events.items[kept++] = *event;
	}
	events.count = kept;
	enrich_events(&events);
	return events;
}

/* A holder that is at work is no fault, but it is whom the user is looking for. */
static void note_holders(json_t *coverage, const struct processes *processes)
{
	struct snapshots snapshots = snapshots_of_processes(processes, 0);
	size_t noted = 0;

	array_for_each(process, &snapshots) {
		const struct sample *thread = threads_main(process->threads, process->actor->pid);
		struct wait wait = thread ? wait_of(process, thread) : (struct wait){};

		if (wait.target && wait.kind != &wait_child && wait.kind != &wait_shared_futex &&
		    !wait.target->lacks_peer && noted++ < HOLDERS_NOTED)
			coverage_note(coverage, "process %d waits for %s%s", process->actor->pid, wait_object(&wait),
				      wait.target->holders.count ? "" :
				      ": its holder is on another node, or is not yours to see");
	}
}

/* A whole node often has idle containers, which must not make every answer incomplete. */
static void note_unknown_peers(json_t *coverage, const struct processes *processes, bool were_named)
{
	array_for_each(process, processes) {
		array_for_each(target, &process->targets) {
			if (!target->lacks_peer)
				continue;
			(were_named ? coverage_gap : coverage_note)(coverage,
				"waits on Unix sockets, as of process %d, were not followed: the kernel lacks "
				"CONFIG_UNIX_DIAG, or the process is in another network namespace", process->actor.pid);
			return;
		}
	}
}

static void note_closed_ports(json_t *coverage, struct node *node)
{
	node_read_ports(node);
	array_for_each(port, &node->ports) {
		const char *obstacle = adapter_obstacle(port->device);

		if (obstacle)
			coverage_note(coverage, "you cannot use the RDMA device %s: %s", port->device, obstacle);
	}
}

/* ptrace stops a thread for a moment, so of the whole node only the ranks are read. */
static void trace_threads(const struct source *source, json_t *answer, struct reading *reading, bool named)
{
	if (named)
		sleeps_settle(&reading->processes);
	else
		coverage_note(answer_coverage(answer), "without the module, a hang is sought only among ranks: "
						       "name a PID for any other");
	source_trace(reading, named);
	answer_note_untraced(source, answer, reading);
	if (named && reading->untraced.count)
		json_put(answer_coverage(answer), "left_open", json_true());
}

static int check_main(const struct options *options)
{
	json_t *answer, *interposers = json_array();
	struct reading reading;
	struct events casualties;
	struct jobs jobs = {};
	struct source source;

	if (options->all_nodes)
		return all_nodes_report(options, "check");
	answer_open_source(&source, options, NULL);
	answer = answer_new(&source, COVERS_PINS, UINT64_MAX);
	if (!options->count)
		note_closed_ports(answer_coverage(answer), &source.node);
	if (options->tracer)
		require_tracer(&source, options->tracer);
	answer_read(&source, options->arguments, options->count, PARTS_FOR_CHECK, &reading);
	array_for_each(process, &reading.processes)
		if (options->tracer && (options->count || process->actor.pid != options->tracer) &&
		    !read_access(&source, process, options->tracer))
			coverage_unreadable(answer_coverage(answer), process->actor.pid,
					    "its credentials");
	if (options->tracer && options->count)
		add_hidden_targets(&source, &reading, options->tracer);
	answer_note_skipped(&source, answer, &reading, options->count);
	if (options->count && !options->tracer) {
		answer_read_descendants(&source, PARTS_FOR_CHECK, &reading);
		answer_note_skipped(&source, answer, &reading, false);
	}
	answer_keep_selected(&reading.processes, options, answer_add_orphans(&source, answer, options, 0));
	if (!source.node.module)
		trace_threads(&source, answer, &reading, options->count || options->job);
	enrich_for_check(&source, &reading.processes, options->count || options->job);
	casualties = read_casualties(&source, &reading.processes, answer_coverage(answer));

	array_for_each(process, &reading.processes) {
		json_t *own = evidence_interposers(process);

		json_array_extend(interposers, own);
		json_decref(own);
		diagnose_parent(&source.node, process, &casualties, answer_findings(answer));
		answer_add_history(answer, &source.node, &process->actor, &process->histories);
		coverage_process(answer_coverage(answer), process, source.node.page_size);
		if (process->lock && !process->lock->stuck && options->count)
			json_put(answer_coverage(answer), "named_process_skipped", json_true());
		if (options->job)
			collect_rank(&jobs, &process->actor);
	}
	examine_waits(&source, &reading.processes, answer_findings(answer));
	note_unknown_peers(answer_coverage(answer), &reading.processes, options->count || options->job);
	if (options->count && answer_status(answer, SEVERITY_WARNING) == EXIT_CLEAN)
		note_holders(answer_coverage(answer), &reading.processes);
	examine_jobs(&source, &reading.processes, options->job || (options->count && reading.processes.count > 1),
		     &jobs, (struct watch_plan){ WATCH_NS, .stop_fd = -1 });
	json_put(answer, "interposers", interposers);
	json_put(answer_coverage(answer), "processes_examined",
		 json_count(reading.processes.count));
	json_put(answer_coverage(answer), "staleness",
		 json_text(source.node.module ? "examined" : "not examined"));
	source_close(&source);
	return answer_print(answer, &jobs, options, false);
}

const struct command command_check = {
	.name = "check",
	.arguments = "[PID...]",
	.summary = "Find hangs, and predict what will go wrong: fork, ptrace, stale pins, limits.",
	.details = "A PID stands for its descendants too. Without one, examines every process that you\n"
		   "may see.",
	.options = TAKES(JOB) | TAKES(USER) | TAKES(TRACER) | TAKES(VERBOSE) | TAKES(FAIL_ON) |
		   TAKES(SOURCE) | TAKES_NODES | TAKES(SYSROOT),
	.most = -1,
	.run = check_main,
};
