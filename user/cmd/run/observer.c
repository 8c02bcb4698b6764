// SPDX-License-Identifier: GPL-2.0
#include "cmd/run/observer.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cmd/run/explain.h"
#include "lib/arena.h"
#include "model/words.h"
#include "source/slurm.h"

#define KILL_GRACE_NS	(15 * NSEC_PER_SEC)
/* A container's program may not live long, so the first looks for one come soon after each other. */
#define FIRST_ROOTS_NS	(10 * NSEC_PER_MSEC)
/* At its time limit Slurm ends a script, and kills what that has started. So vmpin answers beforehand. */
#define BEFORE_LIMIT_NS	(30 * NSEC_PER_SEC)
#define FIRST_LIMIT_NS	(10 * NSEC_PER_SEC)
#define LIMIT_PAUSE_NS	(3600 * NSEC_PER_SEC)

struct observer {
	struct session *session;
	int socket;			/* to the job's parent */
	uint64_t began;
};

/* Each returns the time until its next turn, or UINT64_MAX. */
struct duty {
	uint64_t (*run)(const struct observer *observer);
	uint64_t due;
};

static const struct pids *descendants_of(struct session *session)
{
	return members_list(&session->members, session->job.pid);
}

static uint64_t keep_roots(const struct observer *observer)
{
	roots_hold(&observer->session->roots, descendants_of(observer->session));
	return min64((monotonic_ns() - observer->began) / 2 + FIRST_ROOTS_NS, GLANCE_PAUSE_NS);
}

static void kill_hung_job(struct session *session, uint64_t proven)
{
	explain_so_far(session, NULL);
	if (!session->options->json)
		complain("the job has hung for %s, so --kill-hung ends it", words_duration(proven));
	fflush(stderr);
	session->kill_time = monotonic_ns();
	launch_signal(&session->job, descendants_of(session), SIGTERM);
}

static void tell_hang(struct session *session, const json_t *answer)
{
	if (answer && !session->options->json)
		first_error_tell_hang(&session->first_error, json_object_get(answer, "findings"));
}

static uint64_t watch_for_hang(const struct observer *observer)
{
	struct session *session = observer->session;
	struct hang_watch *watch = &session->hang_watch;
	const struct pids *descendants = descendants_of(session);
	struct steps *steps = &session->steps;
	uint64_t proven;

	if (session->kill_time) {
		if (monotonic_ns() > session->kill_time + KILL_GRACE_NS)
			launch_signal(&session->job, descendants, SIGKILL);
		return GLANCE_PAUSE_NS;
	}
	if (hang_watch_step(watch, &session->source, steps_members(steps, &session->source, descendants),
			    observer->socket))
		tell_hang(session, watch->answer);
	proven = hang_watch_proven(watch);
	steps_watch(steps, &session->source, descendants,
		    !proven && ((watch->answer && !watch->ended) || (!watch->has_ranks && !steps_are_local(steps, descendants))),
		    observer->socket);
	tell_hang(session, steps->hang);
	if (steps->proven && session->options->kill_hung)
		steps->next_ask = min64(steps->next_ask, steps->proven + session->options->kill_hung);
	proven = proven ?: steps->proven ? steps->asked - steps->proven : 0;
	/* The ranks may hang while the job's script does other work, which must not be lost. */
	if (session->options->kill_hung && proven >= session->options->kill_hung &&
	    watch->memory.time - watch->helper_worked >= session->options->kill_hung)
		kill_hung_job(session, proven);
	return GLANCE_PAUSE_NS;
}

static bool is_telling(const struct session *session)
{
	return !session->options->json && !session->first_error.told;
}

static uint64_t look_for_error(const struct observer *observer)
{
	struct session *session = observer->session;

	if (!is_telling(session) || !session->job.tag)
		return UINT64_MAX;
	first_error_look(&session->first_error, &session->source, session->job.tag);
	return FIRST_ERROR_PAUSE_NS;
}

static uint64_t check_job(const struct observer *observer)
{
	struct session *session = observer->session;
	json_t *findings = sampler_check(&session->sampler, &session->source, session->job.tag);

	if (is_telling(session))
		first_error_tell(&session->first_error, findings);
	json_decref(findings);
	return session->options->check_interval;
}

static void take_last_look(struct session *session, bool is_killed)
{
	const struct pids *descendants = descendants_of(session);
	const struct pids *members = steps_members(&session->steps, &session->source, descendants);

	json_decref(session->last_look);
	session->last_look = (session->steps.running && !is_killed ?
			      steps_look(&session->steps, &session->source, descendants, -1) : NULL) ?:
			     hang_watch_last_look(&session->source, members, is_killed);
}

/* An administrator can change the limit, so it is read again, ever less often. */
static uint64_t mind_time_limit(const struct observer *observer)
{
	struct session *session = observer->session;
	uint64_t pause = min64(monotonic_ns() - observer->began, LIMIT_PAUSE_NS), left;
	struct allocation allocation;

	if (slurm_find(session->steps.job, &allocation) || !allocation.end_time)
		return pause;
	left = allocation.end_time - min64(allocation.end_time, wall_ns());
	if (left > BEFORE_LIMIT_NS + NSEC_PER_SEC)
		return min64(pause, left - BEFORE_LIMIT_NS);
	take_last_look(session, false);
	explain_so_far(session, "the job is about to reach its time limit, and this is where it stands:");
	return UINT64_MAX;
}

/* Returns whether @fd became readable first. */
static bool wait_until(uint64_t deadline, int fd)
{
	uint64_t left = deadline - min64(deadline, monotonic_ns());
	const struct timespec pause = { (time_t)(left / NSEC_PER_SEC), (long)(left % NSEC_PER_SEC) };

	return ppoll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, &pause, NULL) > 0;
}

/* Returns whether the job still runs. The socket closes if vmpin is killed. */
static bool take_message(const struct observer *observer)
{
	struct session *session = observer->session;
	int message;

	if (recv(observer->socket, &message, sizeof(message), 0) <= 0)
		return false;
	if (message != LAUNCH_LAST_CHANCE) {
		session->status = message;
		session->ended = true;
		return false;
	}
	take_last_look(session, true);
	send(observer->socket, &message, sizeof(message), MSG_NOSIGNAL);
	return true;
}

static void accompany(const struct observer *observer)
{
	struct session *session = observer->session;
	uint64_t interval = session->job.tag ? session->options->check_interval : 0;
	struct duty duties[] = {
		{ keep_roots, FIRST_ROOTS_NS },
		{ watch_for_hang, GLANCE_PAUSE_NS },
		{ look_for_error, FIRST_ERROR_PAUSE_NS },
		{ check_job, interval ?: UINT64_MAX },
		{ mind_time_limit, session->steps.job ? FIRST_LIMIT_NS : UINT64_MAX },
	};

	if (interval)
		sampler_start(&session->sampler);
	for (;;) {
		struct duty *next = duties;
		uint64_t pause;

		for (struct duty *duty = duties; duty < duties + ARRAY_SIZE(duties); duty++)
			next = duty->due < next->due ? duty : next;
		if (wait_until(observer->began + next->due, observer->socket)) {
			if (take_message(observer))
				continue;
			return;
		}
		arena_release();
		scratch_release();
		pause = next->run(observer);
		next->due = pause == UINT64_MAX ? pause : monotonic_ns() - observer->began + pause;
	}
}

pid_t observer_start(struct session *session, const int socket[2])
{
	pid_t observer = fork();

	if (observer)
		return observer;
	/* Whole lines, and few writes, so that the reports of ranks do not mix. */
	setvbuf(stderr, NULL, _IOFBF, 1 << 16);
	if (socket) {
		close(socket[1]);
		accompany(&(struct observer){ session, socket[0], monotonic_ns() });
	}
	explain_job(session);
	_exit(EXIT_CLEAN);
}
