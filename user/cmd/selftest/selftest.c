// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/answer.h"
#include "cmd/selftest/trial.h"
#include "lib/arena.h"
#include "lib/child.h"
#include "model/words.h"
#include "source/node.h"
#include "source/listen.h"

#define ALL_TRIALS_NS	(8 * NSEC_PER_SEC)

static const struct column columns[] = {
	{ "FEATURE", "feature", COLUMN_TEXT, "as in 'vmpin status'" },
	{ "DEVICE", "device", COLUMN_TEXT, "for rdma" },
	{ "RESULT", "result", COLUMN_TEXT, "works, silent or not tried" },
	{ "WHY", "reason", COLUMN_WIDE_TEXT, "why it is silent, or was not tried" },
	{}
};

enum result { WORKS, SILENT, NOT_TRIED };

struct outcome {
	enum result result;
	const char *reason;
};

struct selftest {
	struct source source;
	struct table *table;
	uint64_t tag, deadline;
	bool any_silent;
	/* The next child runs this trial, on this RDMA device. */
	const struct trial *trial;
	const char *device;
};

static void provoke(const void *context)
{
	const struct selftest *test = context;
	void *nothing = NULL;
	const char *why_not;
	sigset_t fault;

	sigemptyset(&fault);
	sigaddset(&fault, SIGSEGV);
	sigprocmask(SIG_UNBLOCK, &fault, NULL);
	why_not = test->trial->provoke(&test->source.node, test->device) ?: "";
	child_send(PARENT_SOCKET, why_not, strlen(why_not));
	child_receive(PARENT_SOCKET, 0, &nothing);
}

/* The module forgets a trial's events once they have been read. */
static int read_events(struct selftest *test, struct events *events)
{
	const struct event_filter filter = { .tag = test->tag, .kills = true };

	return source_read_events(&test->source, &filter, events);
}

static struct outcome judge(struct selftest *test, pid_t child)
{
	struct observed observed = { .process.actor.pid = child };
	struct source *source = &test->source;
	int err = read_events(test, &observed.events);

	if (!err)
		err = source_read_one(source, &observed.process, PART_TOTALS | PART_PINS | PART_MARKS);
	if (err)
		return (struct outcome){ NOT_TRIED, source_process_problem(source, child, err) };
	source_read_access(source, getpid(), child, &observed.access);
	if (trial_noticed(test->trial, &observed))
		return (struct outcome){ WORKS, NULL };
	array_for_each(event, &observed.events)
		if (event->fork_stage == VMPIN_STAGE_SECCOMP)
			return (struct outcome){ NOT_TRIED, "a seccomp filter refuses the call first" };
	return (struct outcome){ SILENT, "its probes are attached, and did not notice the trial" };
}

/*
 * Most trials take milliseconds, but the RDMA trial may load libraries from a slow file system.
 * Each trial gets three quarters of the remaining time, so a hung one leaves time for the others.
 */
static struct outcome run_trial(struct selftest *test)
{
	uint64_t now = monotonic_ns(), deadline;
	struct outcome outcome = { NOT_TRIED, "the trial did not finish in time" };
	void *why_not = NULL;
	struct child child;
	ssize_t length;

	if (now >= test->deadline)
		return (struct outcome){ NOT_TRIED, "the earlier trials took all the time" };
	deadline = test->deadline - (test->deadline - now) / 4;
	if (!child_start(&child, provoke, test))
		return (struct outcome){ NOT_TRIED, scratch("fork fails with %s", words_errno(errno)) };
	length = child_receive(child.socket, deadline, &why_not);
	if (!length)
		outcome = judge(test, child.pid);
	else if (length > 0)
		outcome.reason = arena_strndup(why_not, length);
	else if (length != -ETIMEDOUT)
		outcome.reason = "the trial was killed";
	free(why_not);
	child_stop(&child, length == -ETIMEDOUT);
	read_events(test, &(struct events){});
	return outcome;
}

static struct outcome verdict_on(struct selftest *test, const struct feature *feature)
{
	switch (feature->state) {
	case VMPIN_FEATURE_ON:
		if (!test->trial->provoke)
			return (struct outcome){ NOT_TRIED, test->trial->why_not };
		if (test->trial->each_rdma_device && !test->device)
			return (struct outcome){ NOT_TRIED, "there is no RDMA device" };
		if (!test->tag)
			return (struct outcome){ NOT_TRIED, "the feature lifetime is off" };
		return run_trial(test);
	case VMPIN_FEATURE_OFF:
		return (struct outcome){
			SILENT, feature->symbol ? scratch("cannot probe %s (%s)", feature->symbol,
							  words_errno(feature->error)) :
						  "a feature that it needs is off"
		};
	case VMPIN_FEATURE_NO_PROVIDER:
		return (struct outcome){ NOT_TRIED, scratch("%s is not loaded", feature->provider) };
	case VMPIN_FEATURE_ABSENT:
		return (struct outcome){ NOT_TRIED, "this kernel lacks it" };
	default:
		return (struct outcome){ NOT_TRIED, "it is not armed" };
	}
}

static void add_row(struct selftest *test, const struct feature *feature, const char *device)
{
	static const char *const results[] = { "works", "silent", "not tried" };
	struct outcome outcome;

	test->device = device;
	outcome = verdict_on(test, feature);
	test->any_silent |= outcome.result == SILENT;
	table_add(test->table, json_pack("{so,so,ss,so}",
					 "feature", json_text(feature->name),
					 "device", json_text(device),
					 "result", results[outcome.result],
					 "reason", json_text(outcome.reason)));
}

static void try_feature(struct selftest *test, const struct feature *feature)
{
	const char *last = NULL;

	test->trial = trial_of(feature->name ?: "");
	array_for_each(port, &test->source.node.ports) {
		if (!test->trial->each_rdma_device || (last && !strcmp(last, port->device)))
			continue;
		last = port->device;
		add_row(test, feature, last);
	}
	if (!last)
		add_row(test, feature, NULL);
}

static bool is_chosen(const struct feature *feature, const struct options *options)
{
	for (char **name = options->arguments; *name; name++)
		if (!strcmp(*name, feature->name ?: ""))
			return true;
	return !options->count;
}

static void require_feature(const struct source *source, const char *name)
{
	array_for_each(feature, &source->status.features)
		if (!strcmp(name, feature->name ?: ""))
			return;
	fail("the module has no feature '%s': 'vmpin selftest' alone lists them", name);
}

static int selftest_main(const struct options *options)
{
	struct selftest test = { .deadline = monotonic_ns() + ALL_TRIALS_NS };
	json_t *answer;
	int err;

	test.table = table_open(columns, "FEATURE,DEVICE,RESULT,WHY", "features", &options->table);
	answer_open_source(&test.source, options, "selftest");
	for (char **name = options->arguments; *name; name++)
		require_feature(&test.source, *name);
	err = source_begin_job(&test.source, true, &test.tag);
	if (err && err != -EOPNOTSUPP)
		fail("%s", source_module_problem(&test.source, err));
	/* Starting the trials attaches the on-demand probes, so the status must be read again. */
	source_refresh(&test.source);
	node_read_ports(&test.source.node);

	answer = answer_new(&test.source, COVERS_NOTHING, UINT64_MAX);
	array_for_each(feature, &test.source.status.features)
		if (is_chosen(feature, options))
			try_feature(&test, feature);
	source_close(&test.source);
	answer_print_table(answer, test.table, options);
	return test.any_silent ? EXIT_FOUND : EXIT_CLEAN;
}

const struct command command_selftest = {
	.name = "selftest",
	.arguments = "[FEATURE...]",
	.most = -1,
	.summary = "Provoke harmless failures, to see that each probe really fires on this node.",
	.options = TAKES(COLUMNS) | TAKES(NOHEADINGS),
	.columns = columns,
	.run = selftest_main,
};
