// SPDX-License-Identifier: GPL-2.0
#include "cmd/all_nodes.h"
#include "cmd/answer.h"
#include "cmd/cores.h"
#include "job/collect.h"
#include "model/words.h"
#include "source/enrich.h"
#include "source/waits.h"

/* Keeps the processes that belong to any job. */
static void keep_jobs(struct processes *processes)
{
	size_t kept = 0;

	array_for_each(process, processes) {
		struct rank rank = rank_of(&process->actor);

		if (rank.number.known || rank.job || process->actor.tags.count)
			processes->items[kept++] = *process;
	}
	processes->count = kept;
	if (!kept)
		fail("no process of any job is running that you may see: name a PID");
}

/* Notes the stacks that are missing, and returns whether the process has any. */
static bool note_missing(const struct process *process, json_t *coverage)
{
	const struct threads *threads = &process->threads;
	size_t stacks = 0;

	coverage_threads(coverage, threads);
	array_for_each(sample, threads) {
		stacks += sample->site && sample->site->image;
		if (site_stack(sample->site)->python_problem)
			coverage_note(coverage, "%s", site_stack(sample->site)->python_problem);
	}
	if (process->lock)
		coverage_unreadable(coverage, process->actor.pid,
				    process->lock->stuck ? "mmap lock stuck" : "mmap lock busy");
	else if (threads->count < threads->total)
		coverage_gap(coverage, "%s of process %d gave no stack",
			     words_count(threads->total - threads->count, "thread"), process->actor.pid);
	else if (!stacks && threads->count && threads->items->site)
		coverage_unreadable(coverage, process->actor.pid, "its mappings could not be read");
	return stacks;
}

static int stacks_main(const struct options *options)
{
	struct snapshots snapshots;
	json_t *answer, *coverage;
	struct reading reading;
	struct jobs jobs = {};
	struct source source;
	unsigned int parts;
	bool any = false;

	if (options->core)
		return cores_answer(options, true);
	if (options->all_nodes)
		return all_nodes_report(options, "stacks");
	answer_open_source(&source, options, NULL);
	answer = answer_new(&source, COVERS_THREADS, UINT64_MAX);
	coverage = answer_coverage(answer);
	parts = source.node.module ? 0 : PART_IMAGE;
	answer_read(&source, options->arguments, options->count, parts, &reading);
	answer_note_skipped(&source, answer, &reading, options->count);
	if (options->count) {
		answer_read_descendants(&source, parts, &reading);
		answer_note_skipped(&source, answer, &reading, false);
	}
	answer_keep_selected(&reading.processes, options, false);
	if (!options->count && !options->job)
		keep_jobs(&reading.processes);
	source_read_threads(&source, &reading);
	answer_note_untraced(&source, answer, &reading);
	if (!source.node.module)
		coverage_note(coverage, "without the module, threads are stopped for a moment by ptrace, and "
					"how long they have slept is unknown");
	waits_follow(&source, &reading.processes);
	enrich_threads(&source, &reading.processes);
	array_for_each(process, &reading.processes)
		any |= note_missing(process, coverage);
	if (!any)
		json_put(coverage, "left_open", json_true());
	json_put(answer, "tree", json_true());
	snapshots = snapshots_of_processes(&reading.processes, source.node.time);
	collect_threads(&jobs, &snapshots, source.node.host, job_look(source.node.time, false));
	source_close(&source);
	return answer_print(answer, &jobs, options, false) ?: any ? EXIT_CLEAN : EXIT_NO_ANSWER;
}

const struct command command_stacks = {
	.name = "stacks",
	.arguments = "[PID... | FILE...]",
	.summary = "Show where every thread is, as one tree, without stopping the job.",
	.details = "A PID stands for its descendants too.\n"
		   "Without a PID or --job, shows every job that you may see.\n"
		   "-v adds the frames inside MPI calls.",
	.options = TAKES(JOB) | TAKES(USER) | TAKES(VERBOSE) | TAKES(STACK_FORMAT) | TAKES(SOURCE) |
		   TAKES_NODES | TAKES(CORE) | TAKES(SYSROOT),
	.most = -1,
	.run = stacks_main,
};
