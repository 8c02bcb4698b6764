// SPDX-License-Identifier: GPL-2.0
#include "cmd/run/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/ancestor.h"
#include "lib/complain.h"
#include "source/listen.h"

/* A launcher that cancels a job may signal twice, and the answer should survive both. */
#define ANSWER_GRACE_NS (2 * NSEC_PER_SEC)

/*
 * One command may signal vmpin and the job in turn. The job's signal comes at most this much later,
 * or earlier.
 */
#define JOB_LATER_NS	(250 * NSEC_PER_MSEC)
#define JOB_EARLIER_NS	NSEC_PER_SEC
#define LAST_LOOK_NS	(10 * NSEC_PER_SEC)
#define LAST_LOOK_POLL_NS (10 * NSEC_PER_MSEC)

struct held_signal {
	int number;
	uint64_t since, due;		/* the job's own copy arrives between these times */
};

/* The signals that vmpin has got and may still have to pass on, oldest first. */
struct backlog {
	ARRAY(struct held_signal) held;
	size_t done;
	uint32_t matched[NSIG];		/* how many of the job's signals matched one of vmpin's */
	uint64_t stopped_at, continued_at;	/* vmpin's last stop, during which signals waited */
	int observer;
	uint64_t look_ends;		/* SIGTERM waits until then for the observer's last look */
};

struct birth_report {
	uint64_t tag;
	int listen_error, exec_error;
};

static void send_report(int fd, const struct birth_report *report)
{
	if (write(fd, report, sizeof(*report)) < 0)
		_exit(EXIT_NO_ANSWER);
}

/* The child takes the tag, so that vmpin's own helpers are no part of the job. */
static _Noreturn void become_job(char *const *command, struct source *source, int report_fd,
				 const sigset_t *mask, sighandler_t on_child, pid_t parent)
{
	struct birth_report report = {};

	/* SIGKILL is the one signal that vmpin cannot pass on. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		raise(SIGKILL);
	if (source->node.module)
		report.listen_error = source_begin_job(source, false, &report.tag);
	send_report(report_fd, &report);
	signal(SIGCHLD, on_child);
	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(command[0], command);
	report.exec_error = errno;
	send_report(report_fd, &report);
	_exit(EXIT_NO_ANSWER);
}

static void choose_forwarded(sigset_t *signals)
{
	sigfillset(signals);
	/* The terminal stops the whole group with these, vmpin included. */
	sigdelset(signals, SIGTTIN);
	sigdelset(signals, SIGTTOU);
}

static const char *advise_on_exec(const char *program, int error)
{
	if (error != ENOENT)
		return "check its permissions and format";
	if (strchr(program, '/') && !access(program, F_OK))
		return "its interpreter is missing; check the #! line, also for a carriage return";
	if (strpbrk(program, " ="))
		return "give each word as an argument of its own, and set variables before 'vmpin'";
	return "check its spelling and PATH";
}

void launch_start(struct launch *job, char *const *command, struct source *source)
{
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	struct birth_report report = {};
	pid_t self = getpid();
	sigset_t mask;
	int ends[2];

	*job = (struct launch){ .started = wall_ns() };
	choose_forwarded(&job->forwarded);
	sigprocmask(SIG_BLOCK, &job->forwarded, &mask);
	job->pid = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (job->pid < 0)
		fail("cannot start '%s' (%s): 'vmpin check' shows which limit is in the way",
		     command[0], strerror(errno));
	if (!job->pid)
		become_job(command, source, ends[1], &mask, on_child, self);

	close(ends[1]);
	while (read(ends[0], &report, sizeof(report)) > 0)
		;
	close(ends[0]);
	if (report.exec_error) {
		waitpid(job->pid, NULL, 0);
		fail("cannot run '%s' (%s): %s", command[0], strerror(report.exec_error),
		     advise_on_exec(command[0], report.exec_error));
	}
	job->tag = report.tag;
	job->listen_error = report.listen_error;
	if (!job->tag)
		witness_start(&job->witness, command);
}

/* The terminal signals the whole group by itself, but a hangup goes to the session leader alone. */
static bool needs_forwarding(const struct launch *job, const siginfo_t *info)
{
	if (info->si_code > 0)
		return (info->si_signo == SIGHUP && getsid(0) == getpid()) ||
		       info->si_signo == SIGALRM;
	return info->si_pid != job->pid && info->si_pid != getpid();
}

static void note_stop(struct backlog *backlog, uint64_t began)
{
	backlog->stopped_at = began;
	backlog->continued_at = monotonic_ns();
}

static void hold_signal(struct backlog *backlog, int number)
{
	uint64_t now = monotonic_ns();
	uint64_t sent = now < backlog->continued_at + JOB_LATER_NS ? backlog->stopped_at : now;

	*array_add(&backlog->held) = (struct held_signal){
		number, sent - min64(sent, JOB_EARLIER_NS), now + JOB_LATER_NS
	};
}

static bool job_has_had(const struct launch *job, struct backlog *backlog, const struct held_signal *held)
{
	struct signal_tally tally = witness_tally(&job->witness, job->pid, held->number);
	uint32_t *matched = &backlog->matched[held->number];

	if (tally.count > *matched && tally.last_time >= held->since) {
		++*matched;
		return true;
	}
	*matched = tally.count;
	return false;
}

static void ask_for_last_look(struct backlog *backlog)
{
	if (send(backlog->observer, &(int){ LAUNCH_LAST_CHANCE }, sizeof(int), MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
		backlog->look_ends = monotonic_ns() + LAST_LOOK_NS;
}

static bool is_still_looking(struct backlog *backlog)
{
	if (backlog->look_ends && recv(backlog->observer, &(int){ 0 }, sizeof(int), MSG_DONTWAIT) >= 0)
		backlog->look_ends = 1;
	return monotonic_ns() < backlog->look_ends;
}

/* Forwards the signals that are due and that the job lacks. Returns the time until the next. */
static uint64_t forward_due(const struct launch *job, struct backlog *backlog)
{
	for (; backlog->done < backlog->held.count; backlog->done++) {
		const struct held_signal *held = &backlog->held.items[backlog->done];
		uint64_t now = monotonic_ns();

		if (now < held->due)
			return held->due - now;
		if (is_still_looking(backlog))
			return LAST_LOOK_POLL_NS;
		if (!job_has_had(job, backlog, held))
			kill(job->pid, held->number);
	}
	backlog->done = 0;
	backlog->held.count = 0;
	return 0;
}

static int forward_until_end(const struct launch *job, struct backlog *backlog)
{
	bool asked_to_stop = false, stopped = false;
	siginfo_t info;
	int status;

	for (;;) {
		pid_t changed = waitpid(job->pid, &status, WNOHANG | WUNTRACED | WCONTINUED);
		struct timespec pause;
		uint64_t began = monotonic_ns(), left;

		if (changed < 0)
			return W_EXITCODE(EXIT_NO_ANSWER, 0);
		if (changed && (WIFEXITED(status) || WIFSIGNALED(status)))
			return status;
		if (changed)
			stopped = WIFSTOPPED(status);
		/* vmpin stops only if asked to, or else nobody would know to continue vmpin. */
		if (asked_to_stop && stopped) {
			asked_to_stop = false;
			raise(SIGSTOP);
			note_stop(backlog, began);
		}
		left = forward_due(job, backlog);
		pause = (struct timespec){ 0, (long)left };
		if (sigtimedwait(&job->forwarded, &info, left ? &pause : NULL) < 0) {
			if (errno == EINTR)
				note_stop(backlog, began);
			continue;
		}
		if (info.si_signo == SIGIO)
			ancestor_serve();
		if (info.si_signo == SIGCHLD)
			continue;
		if (info.si_signo == SIGTERM && !job->tag && !backlog->look_ends)
			ask_for_last_look(backlog);
		if (needs_forwarding(job, &info))
			hold_signal(backlog, info.si_signo);
		if (info.si_signo == SIGTSTP || info.si_signo == SIGCONT)
			asked_to_stop = info.si_signo == SIGTSTP;
	}
}

int launch_wait(const struct launch *job, int observer)
{
	struct backlog backlog = { .observer = observer };
	int status = forward_until_end(job, &backlog);

	free(backlog.held.items);
	witness_stop(&job->witness);
	return status;
}

void launch_wait_for_helper(const struct launch *job, pid_t helper)
{
	uint64_t began = monotonic_ns();

	while (!waitpid(helper, NULL, WNOHANG)) {
		int signal = sigwaitinfo(&job->forwarded, NULL);

		ancestor_serve();
		if ((signal == SIGINT || signal == SIGTERM || signal == SIGQUIT) &&
		    monotonic_ns() - began > ANSWER_GRACE_NS) {
			kill(helper, SIGKILL);
			return;
		}
	}
}

_Noreturn void launch_exit_like(int status)
{
	sigset_t fatal;

	if (!WIFSIGNALED(status))
		exit(WEXITSTATUS(status));
	/* A core dump of vmpin would take the place of the job's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(status));
	raise(WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	exit(128 + WTERMSIG(status));
}

void launch_signal(const struct launch *job, const struct pids *members, int number)
{
	array_for_each(pid, members) {
		if (!job->tag || source_is_tagged(*pid, job->tag)) {
			kill(*pid, number);
			kill(*pid, SIGCONT);
		}
	}
}
