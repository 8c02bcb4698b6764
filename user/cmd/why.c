// SPDX-License-Identifier: GPL-2.0
#include "cmd/answer.h"
#include "diagnose/diagnose.h"
#include "source/enrich.h"

static struct events read_events(struct source *source, const struct event_filter *filter)
{
	struct events events = {};
	int err = module_read_events(&source->link, filter, &events);

	if (err)
		fail("%s", source_module_problem(source, err));
	return events;
}

/* Pids are reused, so the latest process may be one that has not failed at all. */
static uint64_t latest_start(struct source *source, pid_t pid, uint64_t since)
{
	const struct event_filter filter = { .pid = pid, .since = since, .exits = true };
	struct process live = { .actor.pid = pid };
	struct events events = read_events(source, &filter);
	uint64_t latest = 0;

	array_for_each(event, &events)
		latest = max64(latest, event->actor.start_time);
	if (!module_read_process(&source->link, source->status.sees_all, &live, 0) &&
	    live.actor.pid == pid)
		latest = max64(latest, live.actor.start_time);
	return latest;
}

static void note_limits(json_t *coverage, bool from_before_loading)
{
	if (from_before_loading)
		coverage_note(coverage, "the record begins at %s, when the module was loaded",
			      json_local_time(json_get_text(coverage, "module_loaded")));
	coverage_note(coverage, "refusals by seccomp, or by the mode of a /proc file, are recorded "
				"only while 'vmpin run' or 'vmpin watch' listens");
}

static int why_main(const struct options *options)
{
	uint64_t start_time = 0;
	struct events events;
	struct source source;
	json_t *answer;

	answer_open_source(&source, options, "why");
	/* Those of other processes too: a death may only pass on, or follow from, another's. */
	events = read_events(&source, &(struct event_filter){ .since = options->since });
	source_refresh(&source);
	if (options->pid)
		start_time = latest_start(&source, options->pid, options->since);
	array_for_each(event, &events)
		event->wanted = answer_selects(options, &event->actor) &&
				(!options->pid || (event->actor.pid == options->pid &&
						   event->actor.start_time == start_time));
	enrich_events(&events);

	answer = answer_new(&source, COVERS_EVENTS, options->since);
	diagnose_events(&source.node, &events, answer_findings(answer));
	note_limits(answer_coverage(answer), options->since < source.status.loaded);
	source_close(&source);
	return answer_print(answer, options, true);
}

const struct command command_why = {
	.name = "why",
	.arguments = "",
	.summary = "Explain what has already failed, even if the process is gone.",
	.options = TAKES(PID) | TAKES(JOB) | TAKES(USER) | TAKES(NODE) | TAKES(SINCE) |
		   TAKES(VERBOSE) | TAKES(FAIL_ON),
	.run = why_main,
};
