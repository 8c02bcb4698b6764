// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <time.h>

#include "cmd/answer.h"
#include "cmd/cores.h"
#include "cmd/examine_waits.h"
#include "diagnose/diagnose.h"
#include "lib/arena.h"
#include "lib/escape.h"
#include "model/rank.h"
#include "model/words.h"
#include "source/core/file.h"
#include "source/enrich.h"

#define JOBS_NAMED 10

struct actors {
	struct actor *items;
	size_t count, capacity;
};

static struct events read_events(struct source *source, const struct event_filter *filter)
{
	struct events events;
	int err = source_read_events(source, filter, &events);

	if (err)
		fail("%s", source_module_problem(source, err));
	return events;
}

static bool is_asked_about(const struct options *options, uint64_t start_time,
			   const struct actor *actor)
{
	return answer_selects(options, actor) &&
	       (!options->pid || (actor->pid == options->pid && actor->start_time == start_time));
}

static bool names_an_error(const json_t *answer)
{
	return answer_status(answer, SEVERITY_ERROR) == EXIT_FOUND;
}

/* Lists the processes that run or are on record, from any time. @only is a pid, or 0 for all. */
static struct actors all_actors(struct source *source, pid_t only)
{
	const struct event_filter filter = { .pid = only, .exits = true, .kills = true };
	struct events events = read_events(source, &filter);
	struct actors actors = {};
	struct processes live = source_read_actors(source, only);

	array_for_each(event, &events)
		*arena_add(&actors) = event->actor;
	array_for_each(process, &live)
		*arena_add(&actors) = process->actor;
	return actors;
}

/* Pids are reused, so the latest process may be one that has not failed at all. */
static uint64_t latest_start(struct source *source, pid_t pid)
{
	struct actors actors = all_actors(source, pid);
	uint64_t latest = 0;

	array_for_each(actor, &actors)
		if (actor->pid == pid)
			latest = max64(latest, actor->start_time);
	return latest;
}

/* What was lost before a process started is no gap in what is known of it. */
static uint64_t wall_time_of(uint64_t start_time)
{
	struct timespec up;

	clock_gettime(CLOCK_BOOTTIME, &up);
	return start_time ? wall_ns() - (up.tv_sec * NSEC_PER_SEC + up.tv_nsec - start_time) : 0;
}

/* Returns a sentence that lists the jobs seen, to go after another sentence; or "". */
static const char *name_other_jobs(const struct options *options, const struct actors *actors)
{
	struct options any_job = *options;
	json_t *set = json_object(), *ids;
	const char *list = NULL;
	size_t count;

	any_job.job = NULL;
	array_for_each(actor, actors) {
		struct rank rank = rank_of(actor);

		if (rank.job && answer_selects(&any_job, actor))
			json_put(set, escape(rank.scheduler_job ?: rank.job), json_true());
	}
	ids = json_sorted_keys(set);
	count = json_array_size(ids);
	/* Schedulers count up, so these are the latest. */
	for (size_t i = count - min64(count, JOBS_NAMED); i < count; i++)
		list = words_append(list, json_string_value(json_array_get(ids, i)));
	if (list)
		list = scratch(". The jobs seen %s %s", count > JOBS_NAMED ? "include" : "are", list);
	json_decref(ids);
	json_decref(set);
	return list ?: "";
}

/* The id of a Slurm array is also that of one of its jobs, and alone it means only that one. */
static void note_rest_of_array(json_t *coverage, const struct options *options,
			       const struct events *events)
{
	struct options array = *options;

	array.job = scratch("%s_*", options->job);
	array_for_each(event, events) {
		if (answer_selects(&array, &event->actor) &&
		    !answer_selects(options, &event->actor)) {
			coverage_note(coverage, "other jobs of this array are on record: ask for "
						"--job '%s'", array.job);
			return;
		}
	}
}

/* These notes qualify a silence. They do not matter for a named failure, or under "run". */
static void note_limits(json_t *answer, const struct options *options, uint64_t loaded,
			bool watched)
{
	json_t *coverage = answer_coverage(answer);
	bool named = names_an_error(answer);

	if (options->since < loaded && !watched && !(named && (options->pid || options->job)))
		coverage_note(coverage, "the record begins at %s, when the module was loaded",
			      json_local_time(json_get_text(coverage, "module_loaded")));
	if (!named && !watched)
		coverage_note(coverage, COVERAGE_ROUTINE_NOTE);
}

/* Says so if the job or process was never seen. Returns whether "vmpin run" watched it. */
static bool look_for_traces(struct source *source, json_t *coverage, const struct options *options,
			    uint64_t start_time)
{
	struct actors actors = all_actors(source, options->pid);
	bool traced = false, watched = true;

	array_for_each(actor, &actors) {
		if (is_asked_about(options, start_time, actor)) {
			traced = true;
			watched &= actor->tags.count > 0;
		}
	}
	if (traced)
		return watched;
	/*
	 * What is healthy leaves no trace unless it was under "vmpin run". So this is no finding,
	 * and the exit status that the epilog goes by stays 0.
	 */
	json_put(coverage, "no_trace", json_true());
	if (options->pid && (!kill(options->pid, 0) || errno == EPERM))
		coverage_gap(coverage, "process %d runs, but is not yours to see: it is another user's, or is not "
				       "dumpable. Ask as root", options->pid);
	else if (options->pid)
		coverage_gap(coverage, "process %d was never seen%s: no such one runs or is on record", options->pid,
			     source->status.sees_all ? "" : " among those that you may see");
	else
		coverage_gap(coverage, "%s%s", coverage_no_trace(options->job),
			     name_other_jobs(options, &actors));
	return false;
}

static int why_main(const struct options *options)
{
	uint64_t start_time = 0;
	json_t *answer, *coverage;
	struct events events;
	struct jobs jobs = {};
	struct source source;
	bool watched = false, withheld = false, orphaned;

	if (options->core)
		return cores_answer(options, false);
	if (options->count)
		fail("why does not take '%s': %s", options->arguments[0],
		     core_is_at(options->arguments[0]) ? "for a core file, add --core" : "see 'vmpin why --help'");
	answer_open_source(&source, options, "why");
	/* Other processes' events are read too, since a death may only follow from another's. */
	events = read_events(&source, &(struct event_filter){
		.since = options->since, .exits = true, .kills = true
	});
	source_refresh(&source);
	if (options->pid)
		start_time = latest_start(&source, options->pid);
	array_for_each(event, &events)
		event->wanted = is_asked_about(options, start_time, &event->actor);
	enrich_events(&events);

	answer = answer_new(&source, COVERS_EVENTS, max64(options->since, wall_time_of(start_time)));
	coverage = answer_coverage(answer);
	diagnose_events(&source.node, &events, answer_findings(answer));
	examine_killed_waits(&source.node, &events, answer_findings(answer));
	orphaned = answer_add_orphans(&source, answer, options, 0);
	array_for_each(event, &events)
		if (event->wanted && event->kind != VMPIN_EVENT_KIND_EXIT)
			answer_add_history(answer, &source.node, &event->actor, &event->histories);
	if (options->pid)
		answer_tell_kills(answer);
	answer_add_kills(&jobs, &source.node, &events);
	/* A withheld process's environment is hidden too, so it may belong to any job. */
	if (!options->job || !names_an_error(answer))
		withheld = coverage_withheld(coverage, &events, options->pid);
	if ((options->pid || options->job) && !names_an_error(answer) && !withheld && !orphaned)
		watched = look_for_traces(&source, coverage, options, start_time);
	if (options->job && !json_object_get(coverage, "no_trace"))
		json_put(coverage, "jobs_traced", json_pack("[o]", json_text(options->job)));
	if (options->job)
		note_rest_of_array(coverage, options, &events);
	note_limits(answer, options, source.status.loaded, watched);
	source_close(&source);
	return answer_print(answer, &jobs, options, true);
}

const struct command command_why = {
	.name = "why",
	.arguments = "[FILE...]",
	.summary = "Explain what has already failed, even if the process is gone.",
	.details = "With --core, each FILE is a core file, and no module is needed.",
	.options = TAKES(PID) | TAKES(JOB) | TAKES(USER) | TAKES(NODE) | TAKES(SINCE) |
		   TAKES(VERBOSE) | TAKES(FAIL_ON) | TAKES(CORE) | TAKES(SYSROOT),
	.most = -1,
	.run = why_main,
};
