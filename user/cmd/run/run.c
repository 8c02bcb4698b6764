// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/answer.h"
#include "cmd/hang_watch.h"
#include "cmd/run/file.h"
#include "cmd/run/first_error.h"
#include "cmd/run/launch.h"
#include "cmd/run/members.h"
#include "cmd/run/sampler.h"
#include "diagnose/diagnose.h"
#include "diagnose/fold.h"
#include "diagnose/job/rules.h"
#include "job/collect.h"
#include "lib/arena.h"
#include "output/job_json.h"
#include "output/peaks.h"
#include "output/text.h"
#include "source/enrich.h"
#include "source/saved/job.h"

/* A scheduler gives a job this long between SIGTERM and SIGKILL, and its ranks move meanwhile. */
#define ENDING_NS	(60 * NSEC_PER_SEC)
#define KILL_GRACE_NS	(15 * NSEC_PER_SEC)

struct session {
	const struct options *options;
	struct source source;
	struct launch job;
	struct sampler sampler;
	struct first_error first_error;
	struct hang_watch hang_watch;
	struct members members;
	struct jobs jobs;
	uint64_t kill_time;		/* when --kill-hung sent SIGTERM; or 0 */
	bool ended;			/* false in an observer whose parent was killed */
	int status;			/* the job's wait status, once it has ended */
	char *file_name;
	char *node;			/* the scheduler's name for it, or NULL */
	int file;
	bool is_rank;
};

/* Returns the actor of vmpin itself, which is a rank when srun starts it. */
static struct actor own_actor(void)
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

/* Returns whether any process of the job ever pinned memory. */
static bool explain_events(struct session *session, json_t *answer, struct events *events)
{
	bool pinned = false;

	array_for_each(event, events) {
		event->wanted = true;
		pinned |= event->usage.pins_made.value;
		/* A rank that is still running must not pass for a clean one. */
		if (session->ended)
			collect_rank(&session->jobs, &event->actor);
	}
	enrich_events(events);
	diagnose_events(&session->source.node, events, answer_findings(answer));
	answer_add_orphans(&session->source, answer, session->options, session->job.tag);
	/* The peaks need symbols, which would cost a healthy job the reading of its libraries. */
	if (session->options->verbose || session->options->json || session->file >= 0)
		add_peaks(session, answer, events);
	/* A job that ended well has killed only its own helpers. */
	if (session->status && !session->jobs.all.count)
		answer_tell_kills(answer);
	answer_add_kills(&session->jobs, &session->source.node, events);
	coverage_withheld(answer_coverage(answer), events, 0);
	return pinned;
}

static bool has_same_finding(const json_t *findings, const json_t *finding)
{
	const json_t *other;
	size_t i;

	json_array_foreach(findings, i, other)
		if (json_get_number(other, "pid") == json_get_number(finding, "pid") &&
		    same_text(json_get_text(other, "cause"), json_get_text(finding, "cause")))
			return true;
	return false;
}

/* The last look at the living job says more than its last stacks can. */
static void add_hang(struct session *session, json_t *answer)
{
	const struct hang_watch *watch = &session->hang_watch;
	json_t *finding;
	size_t i;

	if (!watch->answer || (session->ended && !session->status && !session->kill_time) ||
	    (watch->ended && monotonic_ns() > watch->ended + ENDING_NS))
		return;
	saved_read_jobs(&session->jobs, watch->answer, NULL);
	json_array_foreach(json_object_get(watch->answer, "findings"), i, finding)
		if (!is_finding_of_job_rule(finding) && !has_same_finding(answer_findings(answer), finding))
			json_array_append(answer_findings(answer), finding);
}

static void note_staleness(struct session *session, json_t *answer, bool pinned)
{
	json_t *coverage = answer_coverage(answer);
	bool examined = session->sampler.rounds;

	if (session->sampler.findings)
		sampler_report(&session->sampler, answer_findings(answer), coverage);
	json_put(coverage, "staleness", json_text(examined ? "examined" : "not examined"));
	/* A job that failed has no results to doubt. */
	if (!session->options->check_interval && pinned && !session->status)
		coverage_note(coverage, "staleness was not examined: if results are corrupt, run "
					"again with --check 10s");
	else if (session->options->check_interval && !examined)
		coverage_gap(coverage,
			     "staleness was not examined: no check took place while the job ran");
}

static void note_ending(struct session *session, json_t *answer, const struct events *events)
{
	json_t *coverage = answer_coverage(answer);
	const char *node = session->node ?: session->source.node.host;
	bool has_ranks = false;

	json_put(answer, "exit", session->ended ? job_json_exit(session->status) : json_null());
	if (!session->ended) {
		json_put(coverage, "left_open", json_true());
		coverage_gap(coverage, "vmpin was killed before the job had ended: 'vmpin why' has "
				       "what failed later");
		return;
	}
	if (!session->status || json_object_get(coverage, "blind") || events->withheld.count)
		return;
	if (collect_endings(&session->jobs, events, node) ||
	    answer_status(answer, SEVERITY_ERROR) == EXIT_FOUND)
		return;
	/* A launcher's status does not say which rank it is from, so none of them is clean. */
	jobs_for_each(job, &session->jobs) {
		if (job->watched.count)
			ranks_add_all(&collect_ending(job, node, session->status)->ranks, &job->watched);
		has_ranks |= job->watched.count;
	}
	if (!has_ranks) {
		struct actor self = own_actor();

		collect_ending(jobs_find(&session->jobs, job_id_of(&self)), node, session->status);
	}
}

/* Sets *@pinned as explain_events() returns it. */
static json_t *make_answer(struct session *session, bool *pinned)
{
	const struct event_filter filter = { .tag = session->job.tag, .exits = true, .kills = true };
	struct source *source = &session->source;
	int err = source->module_error ?: session->job.listen_error;
	struct events events = {};
	json_t *answer, *coverage;

	if (!err)
		err = source_read_events(source, &filter, &events);
	/* For the losses and the settings as they are after the job. */
	source_refresh(source);
	answer = answer_new(source, COVERS_EVENTS, session->job.started);
	coverage = answer_coverage(answer);
	answer_findings(answer);
	if (err) {
		json_array_clear(json_object_get(coverage, "gaps"));
		json_put(coverage, "blind", json_true());
		coverage_gap(coverage, "vmpin was blind to this job, because %s",
			     source_module_problem(source, err));
		json_put(coverage, "staleness", json_text("not examined"));
	} else {
		*pinned = explain_events(session, answer, &events);
		note_staleness(session, answer, *pinned);
		add_hang(session, answer);
	}
	note_ending(session, answer, &events);
	answer_finish(answer, &session->jobs);
	return answer;
}

/* A healthy job is silent, unless a person is waiting or its pins may have gone stale unseen. */
static bool worth_telling(const struct session *session, const json_t *answer, bool pinned)
{
	const json_t *coverage = answer_coverage(answer);

	if (answer_status(answer, SEVERITY_WARNING) != EXIT_CLEAN || session->options->verbose ||
	    session->status || session->first_error.told || session->first_error.hang ||
	    !json_get_flag(coverage, "complete"))
		return true;
	return !session->is_rank &&
	       (isatty(STDERR_FILENO) || (pinned && !session->options->check_interval));
}

static void give_answer(struct session *session)
{
	bool pinned = false;
	json_t *answer = make_answer(session, &pinned);
	const json_t *coverage = answer_coverage(answer);
	struct terminal term = term_open(stderr);

	if (session->file >= 0)
		file_save(session->file, session->file_name, answer);
	if (session->options->json) {
		json_print(answer, stderr);
	} else if (json_object_get(coverage, "blind")) {
		complain("%s",
			 json_string_value(json_array_get(json_object_get(coverage, "gaps"), 0)));
	} else if (worth_telling(session, answer, pinned)) {
		json_t *folded = fold_findings(answer_findings(answer));
		struct verdict verdict = verdict_of(&session->jobs, folded);

		if (answer_status(answer, SEVERITY_WARNING) == EXIT_FOUND)
			fputc('\n', stderr);
		first_error_conclude(&session->first_error, folded);
		text_print_answer(&term, answer, &verdict, session->options->verbose);
		if (session->options->verbose)
			peaks_print(&term, json_object_get(answer, "history"));
		json_decref(folded);
	}
	fflush(stderr);
	jobs_close(&session->jobs);
	json_decref(answer);
}

/* Returns whether @fd became readable first. */
static bool wait_until(uint64_t deadline, int fd)
{
	uint64_t left = deadline - min64(deadline, monotonic_ns());
	const struct timespec pause = { (time_t)(left / NSEC_PER_SEC), (long)(left % NSEC_PER_SEC) };
	struct pollfd source = { .fd = fd, .events = POLLIN };

	return ppoll(&source, 1, deadline == UINT64_MAX ? NULL : &pause, NULL) > 0;
}

/* The answer is saved first, in case the scheduler ends vmpin together with the job. */
static void kill_hung_job(struct session *session)
{
	json_t *answer = answer_new(&session->source, COVERS_THREADS, UINT64_MAX);

	json_object_update(answer, session->hang_watch.answer);
	if (session->file >= 0)
		file_save_draft(session->file, answer);
	json_decref(answer);
	if (!session->options->json)
		complain("the job has hung for %s, so --kill-hung ends it",
			 words_duration(hang_watch_proven(&session->hang_watch)));
	fflush(stderr);
	session->kill_time = monotonic_ns();
	launch_signal(&session->job, &session->members.pids, SIGTERM);
}

static void watch_for_hang(struct session *session, int status_fd)
{
	struct hang_watch *watch = &session->hang_watch;
	const struct pids *members;

	arena_release();
	members = members_list(&session->members, session->job.pid);
	if (session->kill_time) {
		if (monotonic_ns() > session->kill_time + KILL_GRACE_NS)
			launch_signal(&session->job, members, SIGKILL);
		return;
	}
	if (hang_watch_step(watch, &session->source, members, status_fd) && !session->options->json)
		first_error_tell_hang(&session->first_error, json_object_get(watch->answer, "findings"));
	if (session->options->kill_hung && hang_watch_proven(watch) >= session->options->kill_hung) {
		source_refresh(&session->source);
		kill_hung_job(session);
	}
}

/* Watches the job until its status comes through @status_fd, or that closes as vmpin is killed. */
static void accompany(struct session *session, int status_fd)
{
	uint64_t interval = session->options->check_interval;
	uint64_t next_check = interval ? monotonic_ns() + interval : UINT64_MAX;
	uint64_t next_look = monotonic_ns() + FIRST_ERROR_PAUSE_NS;
	uint64_t next_glance = monotonic_ns() + GLANCE_PAUSE_NS;
	struct first_error *first_error = &session->first_error;

	if (interval)
		sampler_start(&session->sampler);
	for (;;) {
		bool telling = !session->options->json && !first_error->told;

		if (wait_until(min64(min64(next_check, next_glance), telling ? next_look : UINT64_MAX), status_fd))
			break;
		if (monotonic_ns() >= next_glance) {
			watch_for_hang(session, status_fd);
			next_glance = monotonic_ns() + GLANCE_PAUSE_NS;
		}
		if (telling && monotonic_ns() >= next_look) {
			first_error_look(first_error, &session->source, session->job.tag);
			next_look = monotonic_ns() + FIRST_ERROR_PAUSE_NS;
		}
		if (monotonic_ns() >= next_check) {
			json_t *findings = sampler_check(&session->sampler, &session->source,
							 session->job.tag);

			if (telling)
				first_error_tell(first_error, findings);
			json_decref(findings);
			next_check = monotonic_ns() + interval;
		}
	}
	session->ended = read(status_fd, &session->status, sizeof(session->status)) > 0;
}

/*
 * Whatever goes wrong in vmpin's own work must not cost the job's exit status, so a child does it
 * all. With @status_fds, the job is still running. Returns -1 without a child.
 */
static pid_t start_observer(struct session *session, const int status_fds[2])
{
	pid_t observer = fork();

	if (observer)
		return observer;
	/* Whole lines, and few writes, so that the reports of ranks do not mix. */
	setvbuf(stderr, NULL, _IOFBF, 1 << 16);
	if (status_fds) {
		close(status_fds[1]);
		accompany(session, status_fds[0]);
	}
	give_answer(session);
	_exit(EXIT_CLEAN);
}

static int run_main(const struct options *options)
{
	struct session session = {
		.options = options, .file = -1, .first_error.verbose = options->verbose
	};
	struct actor self = own_actor();
	struct rank rank = rank_of(&self);
	int status_fds[2];
	pid_t observer = -1;

	session.is_rank = rank.number.known;
	session.node = rank.node ? xstrdup(rank.node) : NULL;
	source_open(&session.source, true);
	if (options->file)
		session.file_name = file_expand(options->file, session.source.node.host, &rank);
	launch_start(&session.job, options->arguments, &session.source);
	if (options->file)
		session.file = file_open(session.file_name);
	if (session.job.tag && !pipe2(status_fds, O_CLOEXEC))
		observer = start_observer(&session, status_fds);

	if (options->kill_hung && observer < 0)
		complain("--kill-hung is off: it needs the module, and a process to watch the job");

	session.status = launch_wait(&session.job);
	session.ended = true;
	if (observer < 0 || waitpid(observer, NULL, WNOHANG) ||
	    write(status_fds[1], &session.status, sizeof(session.status)) < 0)
		observer = start_observer(&session, NULL);
	/* The limit that stopped the job's forks can stop this one. */
	if (observer > 0)
		launch_wait_for_helper(&session.job, observer);
	else
		give_answer(&session);
	free(session.node);
	free(session.file_name);
	source_close(&session.source);
	launch_exit_like(session.status);
}

const struct command command_run = {
	.name = "run",
	.arguments = "[--] COMMAND [ARGUMENT...]",
	.summary = "Run a job, then explain what failed among its descendants on this node.",
	.details = "The answer goes to stderr, and vmpin exits as COMMAND did.\n"
		   "In text, the first error and a hang are told while the job still runs.",
	.options = TAKES(FILE) | TAKES(CHECK) | TAKES(KILL_HUNG) | TAKES(VERBOSE),
	.fewest = 1,
	.most = -1,
	.runs_arguments = true,
	.run = run_main,
};
