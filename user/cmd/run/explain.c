// SPDX-License-Identifier: GPL-2.0
#include "cmd/run/explain.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/answer.h"
#include "cmd/run/file.h"
#include "diagnose/diagnose.h"
#include "diagnose/fold.h"
#include "diagnose/job/rules.h"
#include "diagnose/rdma/port_errors.h"
#include "job/collect.h"
#include "lib/arena.h"
#include "output/job_json.h"
#include "output/peaks.h"
#include "output/text.h"
#include "source/enrich.h"
#include "source/node.h"
#include "source/saved/job.h"

/* A scheduler gives a job this long between SIGTERM and SIGKILL, and its ranks move meanwhile. */
#define ENDING_NS	(60 * NSEC_PER_SEC)
/* The processes of a container die a moment after its starter. */
#define DYING_NS	NSEC_PER_SEC
#define DYING_POLL_US	20000

struct explanation {
	struct session *session;
	json_t *answer;
	struct jobs jobs;
	struct events events;
	bool pinned;			/* some process of the job has pinned memory */
};

struct actor own_actor(void)
{
	struct actor actor = { .pid = getpid(), .uid = getuid(), .launcher = getppid() };
	char *end;

	for (char **entry = environ; *entry; entry++)
		actor.env.size += strlen(*entry) + 1;
	actor.env.data = arena_alloc(actor.env.size);
	end = actor.env.data;
	for (char **entry = environ; *entry; entry++)
		end = stpcpy(end, *entry) + 1;
	return actor;
}

/* A process that has several records of its end has the same history in each. */
static void add_peaks(struct session *session, json_t *answer, struct events *events)
{
	json_t *added = json_object();

	enrich_histories(events);
	array_for_each(event, events) {
		const char *key = scratch("%d %" PRIu64, event->actor.pid, event->actor.start_time);

		if (event->kind != VMPIN_EVENT_KIND_EXIT || json_object_get(added, key))
			continue;
		json_put(added, key, json_true());
		answer_add_history(answer, &session->source.node, &event->actor, &event->histories);
	}
	json_decref(added);
}

static void explain_events(struct explanation *all)
{
	struct session *session = all->session;

	array_for_each(event, &all->events) {
		event->wanted = true;
		all->pinned |= event->usage.pins_made.value;
		session->steps.used |= session->steps.job && same_text(event->actor.comm, "srun");
		/* A rank that is still running must not pass for a clean one. */
		if (session->ended)
			collect_rank(&all->jobs, &event->actor);
	}
	enrich_events(&all->events);
	diagnose_events(&session->source.node, &all->events, answer_findings(all->answer));
	if (session->status && all->pinned) {
		struct port_errors now = node_port_errors(session->source.node.module);

		diagnose_port_errors(&session->source.node, &all->events, &session->port_errors, &now,
				     answer_findings(all->answer));
		json_decref(now.counts);
	}
	answer_add_orphans(&session->source, all->answer, session->options, session->job.tag);
	/* The peaks need symbols, which would cost a healthy job the reading of its libraries. */
	if (session->options->verbose || session->options->json || session->file >= 0)
		add_peaks(session, all->answer, &all->events);
	/* A job that ended well has killed only its own helpers. */
	if (session->status && !all->jobs.all.count && !session->steps.used)
		answer_tell_kills(all->answer);
	answer_add_kills(&all->jobs, &session->source.node, &all->events);
	coverage_withheld(answer_coverage(all->answer), &all->events, 0);
}

static bool has_same_finding(const json_t *findings, const json_t *finding)
{
	const json_t *other;
	size_t i;

	json_array_foreach(findings, i, other)
		if (json_get_number(other, "pid") == json_get_number(finding, "pid") &&
		    same_text(json_get_text(other, "node"), json_get_text(finding, "node")) &&
		    same_text(json_get_text(other, "cause"), json_get_text(finding, "cause")))
			return true;
	return false;
}

/* Adds another answer about the job. A folded finding may stand for more than the one that it names. */
static void absorb(struct explanation *all, const json_t *other)
{
	json_t *findings = answer_findings(all->answer), *item;
	size_t i;

	saved_read_jobs(&all->jobs, other, NULL);
	json_array_foreach(json_object_get(other, "findings"), i, item)
		if (!is_finding_of_job_rule(item) &&
		    (json_get_number(item, "processes") > 1 || !has_same_finding(findings, item)))
			json_array_append(findings, item);
}

/* A look at the living job says more than its last stacks can. */
static void add_looks(struct explanation *all)
{
	const struct session *session = all->session;
	const struct hang_watch *watch = &session->hang_watch;

	if (session->ended && !session->status && !session->kill_time)
		return;
	if (watch->answer && (!watch->ended || monotonic_ns() <= watch->ended + ENDING_NS))
		absorb(all, watch->answer);
	if (session->steps.hang && monotonic_ns() <= session->steps.suspected + ENDING_NS)
		absorb(all, session->steps.hang);
	if (session->last_look)
		absorb(all, session->last_look);
}

static void add_other_nodes(struct explanation *all)
{
	json_t *coverage = answer_coverage(all->answer), *gap;
	json_t *report = steps_explain(&all->session->steps, all->session->job.started, coverage);
	size_t i;

	if (!report)
		return;
	absorb(all, report);
	json_array_foreach(json_object_get(answer_coverage(report), "gaps"), i, gap)
		if (!strstr(json_string_value(gap), coverage_no_trace(all->session->steps.job)))
			coverage_gap(coverage, "%s", json_string_value(gap));
	json_decref(report);
}

static void note_staleness(const struct explanation *all)
{
	struct session *session = all->session;
	json_t *coverage = answer_coverage(all->answer);
	bool examined = session->sampler.rounds;

	if (session->sampler.findings)
		sampler_report(&session->sampler, answer_findings(all->answer), coverage);
	json_put(coverage, "staleness", json_text(examined ? "examined" : "not examined"));
	/* A job that failed has no results to doubt. */
	if (!session->options->check_interval && all->pinned && session->ended && !session->status &&
	    answer_status(all->answer, SEVERITY_ERROR) != EXIT_FOUND)
		coverage_note(coverage, "staleness was not examined: if results are corrupt, run "
					"again with --check 10s");
	else if (session->options->check_interval && !examined)
		coverage_gap(coverage,
			     "staleness was not examined: no check took place while the job ran");
}

static void note_ending(struct explanation *all)
{
	const struct session *session = all->session;
	json_t *coverage = answer_coverage(all->answer);
	const char *node = session->node ?: session->source.node.host;
	bool has_ranks = false, explained = answer_status(all->answer, SEVERITY_ERROR) == EXIT_FOUND;

	if (!session->ended) {
		json_put(coverage, "left_open", json_true());
		coverage_gap(coverage, "vmpin was killed before the job had ended: 'vmpin why' has "
				       "what failed later");
		return;
	}
	if (!session->status || json_object_get(coverage, "blind") || all->events.withheld.count ||
	    (session->steps.used && (explained || session->kill_time)))
		return;
	if (collect_endings(&all->jobs, &all->events, node) || explained)
		return;
	/* A launcher's status does not say which rank it is from, so none of them is clean. */
	jobs_for_each(job, &all->jobs) {
		if (job->watched.count)
			ranks_add_all(&collect_ending(job, node, session->status)->ranks, &job->watched);
		has_ranks |= job->watched.count;
	}
	if (!has_ranks) {
		struct actor self = own_actor();

		collect_ending(jobs_find(&all->jobs, job_id_of(&self)), node, session->status);
	}
}

static void gather(struct explanation *all)
{
	struct session *session = all->session;
	const struct event_filter filter = { .tag = session->job.tag, .exits = true, .kills = true };
	struct source *source = &session->source;
	int err = source->module_error ?: session->job.listen_error;
	json_t *coverage;

	if (!err)
		err = source_read_events(source, &filter, &all->events);
	/* For the losses and the settings as they are after the job. */
	source_refresh(source);
	all->answer = answer_new(source, COVERS_EVENTS, session->job.started);
	coverage = answer_coverage(all->answer);
	answer_findings(all->answer);
	json_put(all->answer, "exit", session->ended ? job_json_exit(session->status) : json_null());
	if (err) {
		json_array_clear(json_object_get(coverage, "gaps"));
		json_put(coverage, "blind", json_true());
		coverage_gap(coverage, BLIND_BECAUSE "%s", source_module_problem(source, err));
		json_put(coverage, "staleness", json_text("not examined"));
	} else {
		explain_events(all);
		note_staleness(all);
		add_other_nodes(all);
	}
	add_looks(all);
}

/* A healthy job is silent, unless a person is waiting or its pins may have gone stale unseen. */
static bool worth_telling(const struct explanation *all)
{
	const struct session *session = all->session;

	if (!session->job.tag)
		return json_array_size(answer_findings(all->answer)) || json_array_size(json_object_get(all->answer, "stacks"));
	if (answer_status(all->answer, SEVERITY_WARNING) != EXIT_CLEAN || session->options->verbose ||
	    session->status || session->first_error.told || session->first_error.hang ||
	    !json_get_flag(answer_coverage(all->answer), "complete"))
		return true;
	return !session->is_rank &&
	       (isatty(STDERR_FILENO) || (all->pinned && !session->options->check_interval));
}

static void tell(struct explanation *all)
{
	const struct options *options = all->session->options;
	json_t *folded = fold_findings(answer_findings(all->answer));
	struct verdict verdict = verdict_of(&all->jobs, folded);
	struct terminal term = term_open(stderr);

	first_error_conclude(&all->session->first_error, folded);
	text_print_answer(&term, all->answer, &verdict, options->verbose);
	if (options->verbose)
		peaks_print(&term, json_object_get(all->answer, "history"));
	json_decref(folded);
}

static void close_explanation(struct explanation *all)
{
	fflush(stderr);
	jobs_close(&all->jobs);
	json_decref(all->answer);
}

static struct pids list_survivors(struct session *session)
{
	struct processes all = source_read_actors(&session->source, 0);
	struct pids survivors = {};

	array_for_each(process, &all)
		if (actor_has_tag(&process->actor, session->job.tag))
			*arena_add(&survivors) = process->actor.pid;
	return survivors;
}

/* A container's starter may end at a signal without its ranks, which then die after it or live on. */
static void await_survivors(struct session *session)
{
	uint64_t deadline = monotonic_ns() + DYING_NS;
	struct pids survivors;

	if (!session->job.tag || !session->roots.held || !session->status)
		return;
	while ((survivors = list_survivors(session)).count && monotonic_ns() < deadline)
		usleep(DYING_POLL_US);
	if (survivors.count)
		session->last_look = hang_watch_last_look(&session->source, &survivors, false);
}

void explain_job(struct session *session)
{
	struct explanation all = { .session = session };

	await_survivors(session);
	gather(&all);
	note_ending(&all);
	answer_finish(all.answer, &all.jobs);
	if (session->file >= 0)
		file_save(session->file, session->file_name, all.answer);
	if (session->options->json) {
		json_print(all.answer, stderr);
	} else if (worth_telling(&all)) {
		if (answer_status(all.answer, SEVERITY_WARNING) == EXIT_FOUND)
			fputc('\n', stderr);
		tell(&all);
	}
	close_explanation(&all);
}

void explain_so_far(struct session *session, const char *preamble)
{
	struct explanation all = { .session = session };

	gather(&all);
	answer_finish(all.answer, &all.jobs);
	if (session->file >= 0)
		file_save_draft(session->file, all.answer);
	if (preamble && session->options->json) {
		json_print(all.answer, stderr);
	} else if (preamble) {
		fputc('\n', stderr);
		complain("%s", preamble);
		tell(&all);
	}
	close_explanation(&all);
}
