// SPDX-License-Identifier: GPL-2.0
#include "cmd/cores.h"

#include <signal.h>

#include "cmd/answer.h"
#include "diagnose/diagnose.h"
#include "job/collect.h"
#include "lib/arena.h"
#include "model/words.h"
#include "source/core/crash.h"
#include "source/enrich.h"
#include "source/registers.h"

#define PROBLEMS_NAMED 8

struct cores {
	struct events events;
	ARRAY(const char *) problems;
	bool some_unused;
};

static const char *name_of_machine(uint32_t machine)
{
	return machine == EM_X86_64 ? "x86-64" : machine == EM_AARCH64 ? "arm64" : "POWER";
}

static void read_core(struct cores *cores, const char *path, bool tree)
{
	struct event event;
	struct core core;
	const char *problem = core_open(&core, path) ?: core_read_crash(&core, &event);

	core_close(&core);
	if (!problem && !tree && (!event.signal || event.signal == SIGSTOP))
		problem = "was taken from a running process, and shows no crash: use 'vmpin stacks --core'";
	if (problem) {
		*arena_add(&cores->problems) = scratch("%s %s", path, problem);
		cores->some_unused = true;
		return;
	}
	*arena_add(&cores->events) = event;
	if (core.whole_size > (uint64_t)core.status.st_size)
		*arena_add(&cores->problems) =
			scratch("%s is cut short, at %s of %s, so its stacks and its rank may be missing: raise 'ulimit -c', "
				"and check the free space and the quota", path, words_size(core.status.st_size),
				words_size(core.whole_size));
	if (core.machine != own_machine)
		*arena_add(&cores->problems) =
			scratch("%s is from another CPU, %s: its stacks need that machine's programs and libraries, "
				"under --sysroot", path, name_of_machine(core.machine));
}

static int compare_times(const void *a, const void *b)
{
	return compare64(((const struct event *)a)->id, ((const struct event *)b)->id);
}

static void keep_selected(struct events *events, const struct options *options)
{
	size_t kept = 0;

	array_for_each(event, events)
		if (answer_selects(options, &event->actor) && event->first_time >= options->since &&
		    (!options->pid || event->actor.pid == options->pid))
			events->items[kept++] = *event;
	events->count = kept;
	if (!kept)
		fail("none of the core files is of that job, user, process or time");
	array_sort(events->items, kept, sizeof(*events->items), compare_times);
}

static void add_threads(struct jobs *jobs, const struct events *events)
{
	struct snapshots snapshots = {};

	array_for_each(event, events)
		*arena_add(&snapshots) = (struct snapshot){ &event->actor, &event->threads, .time = event->first_time };
	collect_threads(jobs, &snapshots, NULL, 0);
}

int cores_answer(const struct options *options, bool tree)
{
	/* A core file does not tell where it was written. */
	const struct node node = { .page_size = sysconf(_SC_PAGESIZE), .time = wall_ns() };
	json_t *coverage = coverage_new(&node, COVERS_NOTHING, 0), *answer;
	struct cores cores = {};
	struct jobs jobs = {};

	if (!options->count || options->all_nodes)
		fail("--core needs the names of core files, and does not go with --all-nodes");
	for (int i = 0; i < options->count; i++)
		read_core(&cores, options->arguments[i], tree);
	if (cores.problems.count && !cores.events.count)
		fail("%s%s", cores.problems.items[0], cores.problems.count > 1 ? "; the other files are of no use either" : "");
	for (size_t i = 0; i < min64(cores.problems.count, PROBLEMS_NAMED); i++)
		coverage_gap(coverage, "%s", cores.problems.items[i]);
	if (cores.problems.count > PROBLEMS_NAMED)
		coverage_gap(coverage, "%s had such problems", words_count(cores.problems.count - PROBLEMS_NAMED, "more file"));
	json_put(coverage, "left_open", json_boolean(cores.some_unused));
	answer = json_pack("{si,sn,ss,so,so,sb}", "schema", JSON_SCHEMA, "host", "source", "core",
			   "time", json_time(node.time), "coverage", coverage, "tree", tree);
	keep_selected(&cores.events, options);
	array_for_each(event, &cores.events)
		event->threads.count = tree ? event->threads.count : 0;
	enrich_events(&cores.events);
	if (tree)
		add_threads(&jobs, &cores.events);
	else
		diagnose_events(&node, &cores.events, answer_findings(answer));
	return answer_print(answer, &jobs, options, !tree);
}
