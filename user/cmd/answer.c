// SPDX-License-Identifier: GPL-2.0
#include "cmd/answer.h"

#include <errno.h>
#include <string.h>

#include "cmd/values.h"
#include "diagnose/diagnose.h"
#include "diagnose/fold.h"
#include "diagnose/job/rules.h"
#include "diagnose/pin/sites.h"
#include "job/collect.h"
#include "lib/arena.h"
#include "output/flame.h"
#include "output/job_json.h"
#include "output/text.h"
#include "source/enrich.h"

void answer_open_source(struct source *source, const struct options *options, const char *needing)
{
	source_open(source, !options->only_procfs);
	if (source->node.module)
		return;
	if (needing)
		fail("%s needs the module, and %s", needing,
		     source_module_problem(source, source->module_error));
	/* A module that is there and unusable is a fault to report, not to work around. */
	if (options->only_module || (source->module_error && source->module_error != -ENOENT))
		fail("%s", source_module_problem(source, source->module_error));
}

json_t *answer_new(struct source *source, unsigned int scope, uint64_t since)
{
	const struct node *node = &source->node;
	json_t *coverage = coverage_new(node, scope, since);

	if (!node->module && scope != COVERS_THREADS)
		coverage_gap(coverage,
			     "answered from procfs; the module would add pins, who marked a range, "
			     "stale registrations and past failures");
	else if (node->module && (scope & COVERS_PINS))
		coverage_node_pins(coverage, source_read_unexplained(source));
	return json_pack("{si,so,ss,so,so,so}",
			 "schema", JSON_SCHEMA,
			 "host", json_text(node->host),
			 "source", node->module ? "module" : "procfs",
			 "kernel", json_text(node->kernel),
			 "time", json_time(node->time),
			 "coverage", coverage);
}

json_t *answer_coverage(const json_t *answer)
{
	return json_object_get(answer, "coverage");
}

static json_t *array_in(json_t *answer, const char *key)
{
	if (!json_object_get(answer, key))
		json_put(answer, key, json_array());
	return json_object_get(answer, key);
}

json_t *answer_findings(json_t *answer)
{
	return array_in(answer, "findings");
}

void answer_add_kills(struct jobs *jobs, const struct node *node, const struct events *events)
{
	struct snapshots kills = snapshots_of_wanted_kills(events);

	collect_threads(jobs, &kills, node->host, job_look(node->time, true));
}

void answer_add_history(json_t *answer, const struct node *node, const struct actor *actor,
			const struct histories *histories)
{
	if (histories->count)
		sites_list(array_in(answer, "history"), node, actor, histories);
}

void answer_tell_kills(json_t *answer)
{
	json_t *finding;
	size_t i;

	json_array_foreach(answer_findings(answer), i, finding)
		if (finding_has_cause(finding, CAUSE_JOB_KILLED))
			json_put(finding, "notable", json_true());
}

void answer_finish(json_t *answer, struct jobs *jobs)
{
	jobs_merge(jobs);
	diagnose_jobs(jobs, answer_findings(answer));
	job_json_put(answer, jobs, false);
	coverage_finish(answer_coverage(answer));
}

/* A process that the user named, and that could not be read, leaves the question open. */
static bool left_open(const json_t *answer)
{
	return coverage_is_blind(answer_coverage(answer)) || json_get_flag(answer_coverage(answer), "left_open") ||
	       json_get_flag(answer_coverage(answer), "named_process_skipped");
}

int answer_status(const json_t *answer, enum severity fail_on)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(json_object_get(answer, "findings"), i, finding)
		if (finding_severity(finding) >= fail_on)
			return EXIT_FOUND;
	return left_open(answer) ? EXIT_NO_ANSWER : EXIT_CLEAN;
}

int answer_print(json_t *answer, struct jobs *jobs, const struct options *options, bool dated)
{
	struct terminal term = term_open(stdout);
	int status;

	answer_finish(answer, jobs);
	status = answer_status(answer, options->fail_on);
	if (options->json) {
		json_print(answer, stdout);
	} else if (options->folded) {
		flame_print_jobs(stdout, jobs);
		term = term_open(stderr);
		text_print_coverage(&term, answer_coverage(answer));
	} else {
		struct verdict verdict = verdict_of(jobs, fold_findings(answer_findings(answer)));

		term.dated = dated;
		text_print_answer(&term, answer, &verdict, options->verbose);
		json_decref(verdict.folded);
	}
	jobs_close(jobs);
	json_decref(answer);
	return status;
}

int answer_print_table(json_t *answer, struct table *table, const struct options *options)
{
	struct terminal term = term_open(stderr);
	int status = answer_status(answer, options->fail_on);

	coverage_finish(answer_coverage(answer));
	table_close(table, answer);
	fflush(stdout);
	/* The coverage goes to stderr, so that the rows can go into a pipe. */
	if (!options->json)
		text_print_coverage(&term, answer_coverage(answer));
	json_decref(answer);
	return status;
}

pid_t answer_parse_pid(const char *argument)
{
	const char *problem;
	pid_t pid = 0;

	problem = value_parse_pid(argument, &pid);
	if (problem)
		fail("'%s' %s", argument, problem);
	return pid;
}

/* A comma may separate job ids, or be part of one id. */
static bool in_any_job(const struct rank *rank, const char *jobs)
{
	if (rank_answers_to(rank, jobs))
		return true;
	for (const char *at = jobs; strchr(jobs, ',') && *at; at += strspn(at, ", ")) {
		int length = (int)strcspn(at, ",");

		if (rank_answers_to(rank, scratch("%.*s", length, at)))
			return true;
		at += length;
	}
	return false;
}

bool answer_selects(const struct options *options, const struct actor *actor)
{
	struct rank rank = rank_of(actor);

	return (!options->job || in_any_job(&rank, options->job)) &&
	       (!options->user.known || options->user.value == actor->uid) &&
	       (!options->node || !rank.node || !strcmp(rank.node, options->node));
}

/* One argument may hold many pids: pgrep gives lines, pidof spaces, and ps -d commas. */
static void add_pids(struct pids *pids, const char *argument)
{
	static const char separators[] = ", \t\r\n";
	const char *rest = argument + strspn(argument, separators);

	do {
		size_t length = strcspn(rest, separators);
		pid_t pid = answer_parse_pid(scratch("%.*s", (int)length, rest));
		bool listed = false;

		array_for_each(earlier, pids)
			listed |= *earlier == pid;
		if (!listed)
			*arena_add(pids) = pid;
		rest += length;
		rest += strspn(rest, separators);
	} while (*rest);
}

void answer_note_skipped(const struct source *source, json_t *answer,
			 const struct reading *reading, bool named)
{
	json_t *coverage = answer_coverage(answer);
	size_t refused = 0;

	array_for_each(skipped, &reading->skipped) {
		const char *problem = source_process_problem(source, skipped->pid, skipped->error);

		if (named && !reading->processes.count)
			fail("%s", problem);
		if (named) {
			complain("%s", problem);
			json_put(coverage, "named_process_skipped", json_true());
		}
		if (!named && skipped->error == -EACCES)
			refused++;
		else if (named || (skipped->error != -ESRCH && skipped->error != -ENODATA))
			coverage_unreadable(coverage, skipped->pid, strerror(-skipped->error));
	}
	if (refused)
		coverage_note(coverage, "only your own processes were examined");
}

void answer_read(struct source *source, char *const *arguments, int count, unsigned int parts,
		 struct reading *reading)
{
	struct pids pids = {};

	for (int i = 0; i < count; i++)
		add_pids(&pids, arguments[i]);
	if (!count)
		procfs_list(&pids);
	source_read(source, &pids, parts, reading);
}

void answer_read_descendants(struct source *source, unsigned int parts, struct reading *reading)
{
	struct pids all = {}, pids;
	struct reading more;

	procfs_list(&all);
	pids = procfs_find_descendants(&reading->processes, &all);
	source_read(source, &pids, parts, &more);
	array_for_each(process, &more.processes)
		*arena_add(&reading->processes) = *process;
	if (!source->node.module)
		procfs_find_launchers(&reading->processes);
	reading->skipped.count = 0;
	array_for_each(skipped, &more.skipped)
		*arena_add(&reading->skipped) = *skipped;
}

static const char *describe_refusal(const struct node *node, int error)
{
	if (error == -ETIMEDOUT)
		return "it did not answer in time";
	if (error != -EPERM)
		return strerror(-error);
	if (node->ptrace_scope.value)
		return scratch("ptrace was refused, and kernel.yama.ptrace_scope is %d; start it with 'vmpin "
			       "run', or have the module loaded", (int)node->ptrace_scope.value);
	return "ptrace was refused, as it is for a process that is traced already or not dumpable";
}

void answer_note_untraced(const struct source *source, json_t *answer, const struct reading *reading)
{
	array_for_each(refusal, &reading->untraced)
		coverage_unreadable(answer_coverage(answer), refusal->pid, describe_refusal(&source->node, refusal->error));
}

void answer_keep_selected(struct processes *processes, const struct options *options, bool may_be_none)
{
	size_t kept = 0;

	array_for_each(process, processes)
		if (answer_selects(options, &process->actor))
			processes->items[kept++] = *process;
	processes->count = kept;
	if (!kept && options->job && !may_be_none)
		fail(NO_PROCESS_OF_JOB "%s is running that you may see: 'vmpin why --job %s' shows "
		     "whether it failed",
		     options->job, options->job);
}

void answer_require_unlocked(const struct process *process)
{
	pid_t pid = process->actor.pid;

	if (process->lock && process->lock->stuck)
		fail("the mmap lock of process %d is stuck: 'vmpin check %d' shows who holds it",
		     pid, pid);
	if (process->lock)
		fail("the mmap lock of process %d stayed busy: try again", pid);
}

static bool concerns(const struct orphan *orphan, const struct pids *pids)
{
	array_for_each(pid, pids) {
		if (orphan->actor.pid == *pid)
			return true;
		array_for_each(holder, &orphan->holders)
			if (holder->actor.pid == *pid)
				return true;
	}
	return !pids->count;
}

struct orphans answer_read_orphans(struct source *source, json_t *answer, const struct options *options,
				   uint64_t tag)
{
	struct orphans orphans;
	int err = source_read_orphans(source, &orphans);
	struct pids pids = {};
	size_t kept = 0;

	if (err)
		coverage_gap(answer_coverage(answer), "pins that have outlived their process were not "
			     "read, because %s", source_module_problem(source, err));
	for (int i = 0; !tag && i < options->count; i++)
		add_pids(&pids, options->arguments[i]);
	if (options->pid)
		*arena_add(&pids) = options->pid;
	array_for_each(orphan, &orphans)
		if (concerns(orphan, &pids) && answer_selects(options, &orphan->actor) &&
		    (!tag || actor_has_tag(&orphan->actor, tag)))
			orphans.items[kept++] = *orphan;
	orphans.count = kept;
	return orphans;
}

size_t answer_add_orphans(struct source *source, json_t *answer, const struct options *options,
			  uint64_t tag)
{
	struct orphans orphans = answer_read_orphans(source, answer, options, tag);

	enrich_orphans(&orphans);
	diagnose_orphans(&source->node, &orphans, answer_findings(answer));
	return orphans.count;
}
