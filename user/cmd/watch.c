// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "cmd/answer.h"
#include "cmd/node_watch.h"
#include "diagnose/diagnose.h"
#include "diagnose/finding.h"
#include "lib/arena.h"
#include "output/text.h"
#include "source/enrich.h"
#include "source/listen.h"

/* How often to look again at an event that it is too early to tell. */
#define RECHECK_MS	500
/* Events stay in view for at least this long, as the history of later ones. */
#define HISTORY_NS	(10 * NSEC_PER_SEC)
#define PAUSE_MS	100
/* After a signal, a reader has this long to take the rest of what is being written. */
#define LAST_WRITE_S	1

struct watch {
	const struct options *options;
	struct source source;
	struct bell bell;
	uint64_t older_stamp, newer_stamp, newer_since;
	json_t *shown;			/* event ids */
	struct node_watch hangs;
	uint64_t lost, next_glance;
};

static volatile sig_atomic_t stopping, exit_status = EXIT_CLEAN;

static void print_finding(struct watch *watch, json_t *finding)
{
	enum severity severity = finding_severity(finding);
	bool notable = json_get_flag(finding, "notable");
	struct terminal term = term_open(stdout);

	if (severity >= watch->options->fail_on)
		exit_status = EXIT_FOUND;
	/* Programs end their own helpers all day. */
	if (finding_has_cause(finding, CAUSE_JOB_KILLED) && !notable && !watch->options->verbose)
		return;
	term.dated = true;
	if (watch->options->json) {
		/* Each line is a finding and a whole answer, so that report reads it too. */
		json_t *line = answer_new(&watch->source, COVERS_EVENTS, watch->newer_since);

		json_object_update(line, finding);
		json_array_append(answer_findings(line), finding);
		json_print(line, stdout);
		json_decref(line);
	} else if (severity != SEVERITY_INFO || notable || watch->options->verbose) {
		text_print_finding(&term, finding, watch->options->verbose);
		fflush(stdout);
	}
}

/* Marks the events that are new and settled as wanted. Returns whether others are held back. */
static bool choose_new(struct watch *watch, struct events *events)
{
	uint64_t now = wall_ns();
	json_t *shown = json_object();
	bool held_back = false;

	array_for_each(event, events) {
		const char *id = scratch("%" PRIu64, event->id);
		bool fresh = !json_object_get(watch->shown, id);

		if (fresh && diagnose_may_change(event, now)) {
			held_back = true;
			continue;
		}
		event->wanted = fresh && answer_selects(watch->options, &event->actor);
		json_put(shown, id, json_true());
	}
	json_decref(watch->shown);
	watch->shown = shown;
	return held_back;
}

static int catch_up(struct watch *watch, bool *held_back)
{
	const struct event_filter filter = { .after_stamp = watch->older_stamp, .exits = true, .kills = true };
	struct events events = {};
	json_t *findings, *finding;
	size_t i;
	int err;

	arena_release();
	source_refresh(&watch->source);
	err = source_read_events(&watch->source, &filter, &events);
	if (err)
		return err;
	*held_back = choose_new(watch, &events);
	enrich_events(&events);
	findings = json_array();
	diagnose_events(&watch->source.node, &events, findings);
	if (monotonic_ns() >= watch->next_glance) {
		node_watch_step(&watch->hangs, &watch->source, watch->options, findings);
		watch->next_glance = monotonic_ns() + GLANCE_PAUSE_NS;
	}
	json_array_foreach(findings, i, finding)
		print_finding(watch, finding);
	json_decref(findings);

	if (watch->source.status.events_lost > watch->lost)
		complain("%" PRIu64 " failures were lost to the quota",
			 watch->source.status.events_lost - watch->lost);
	watch->lost = watch->source.status.events_lost;
	if (!*held_back && wall_ns() - watch->newer_since > HISTORY_NS) {
		watch->older_stamp = watch->newer_stamp;
		watch->newer_stamp = watch->source.status.stamp;
		watch->newer_since = wall_ns();
	}
	return 0;
}

static void exit_now(int number)
{
	(void)number;
	_exit(exit_status);
}

static void stop_soon(int number)
{
	(void)number;
	if (!stopping)
		alarm(LAST_WRITE_S);
	stopping = true;
}

static void catch_signals(void)
{
	sigset_t none;

	signal(SIGALRM, exit_now);
	signal(SIGINT, stop_soon);
	signal(SIGTERM, stop_soon);
	signal(SIGPIPE, SIG_IGN);
	/* nohup must keep working. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		signal(SIGHUP, stop_soon);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static int follow(struct watch *watch)
{
	enum { OUTPUT, BELL };
	struct pollfd sources[] = {
		[OUTPUT] = { .fd = STDOUT_FILENO },
		[BELL] = { .fd = watch->bell.fd, .events = POLLIN },
	};
	bool held_back = false;
	int err = 0;

	catch_signals();
	complain("watching for failures; interrupt to stop");
	while (!err && !stopping && !ferror(stdout)) {
		if (poll(sources, ARRAY_SIZE(sources), held_back ? RECHECK_MS : GLANCE_PAUSE_NS / NSEC_PER_MSEC) < 0)
			continue;
		if (sources[OUTPUT].revents)
			break;
		err = bell_drain(&watch->bell) ? -ENOENT : catch_up(watch, &held_back);
		/* Under a flood, this turns many rings into one query. */
		poll(sources, BELL, PAUSE_MS);
	}
	return err;
}

static int watch_main(const struct options *options)
{
	struct watch watch = {
		.options = options, .shown = json_object(), .newer_since = wall_ns()
	};
	struct terminal term = term_open(stderr);
	json_t *coverage;
	int err;

	answer_open_source(&watch.source, options, "watch");
	watch.older_stamp = watch.source.status.stamp;
	watch.newer_stamp = watch.older_stamp;
	watch.lost = watch.source.status.events_lost;
	err = bell_open(&watch.bell);
	if (err)
		fail("%s", source_module_problem(&watch.source, err));
	coverage = coverage_new(&watch.source.node, COVERS_EVENTS, wall_ns());
	text_print_coverage(&term, coverage);
	json_decref(coverage);

	err = follow(&watch);
	json_decref(watch.shown);
	node_watch_close(&watch.hangs);
	bell_close(&watch.bell);
	source_close(&watch.source);
	if (err == -ENOENT) {
		complain("the module was unloaded: load it and start again");
		return EXIT_NO_ANSWER;
	}
	if (err)
		fail("%s", source_module_problem(&watch.source, err));
	return exit_status;
}

const struct command command_watch = {
	.name = "watch",
	.arguments = "",
	.summary = "Explain failures, kills and hangs as they happen.",
	.details = "With --json, each finding is a line.",
	.options = TAKES(JOB) | TAKES(USER) | TAKES(VERBOSE) | TAKES(FAIL_ON),
	.run = watch_main,
};
