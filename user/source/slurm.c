// SPDX-License-Identifier: GPL-2.0
#include "source/slurm.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "lib/arena.h"
#include "lib/child.h"
#include "model/words.h"
#include "source/sysfile.h"

#define QUERY_NS	(20 * NSEC_PER_SEC)
#define ANSWERED	"vmpin-answered "

/* A command whose output and errors go to files in memory. */
struct tool {
	const char *const *words;
	struct child child;
	int output, errors;
};

/* The variables of a job's script are options to these commands, and are not meant for vmpin's step. */
static void forget_job(void)
{
	for (char **entry = environ; *entry;)
		if (matches_any(*entry, NAMES("SLURM_*=*", "SRUN_*=*", "SQUEUE_*=*", "SCONTROL_*=*")) &&
		    !matches_any(*entry, NAMES("SLURM_CONF*", "SLURM_JWT=*")))
			unsetenv(scratch("%.*s", (int)strcspn(*entry, "="), *entry));
		else
			entry++;
	setenv("SLURM_TIME_FORMAT", "%s", 1);
}

static void become_tool(const void *context)
{
	const struct tool *tool = context;
	sigset_t none;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (setsid() < 0 || dup2(KEPT_DESCRIPTOR, STDERR_FILENO) < 0 || dup2(PARENT_SOCKET, STDOUT_FILENO) < 0 ||
	    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0)
		return;
	forget_job();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(tool->words[0], (char *const *)tool->words);
	dprintf(STDERR_FILENO, "cannot run %s (%s): use a machine that has Slurm's commands\n", tool->words[0],
		strerror(errno));
}

static bool tool_start(struct tool *tool, const char *const *words)
{
	*tool = (struct tool){
		words, .output = memfd_create("output", MFD_CLOEXEC), .errors = memfd_create("errors", MFD_CLOEXEC)
	};
	if (!child_start_keeping(&tool->child, become_tool, tool, tool->errors))
		dprintf(tool->errors, "cannot start %s (%s)\n", words[0], strerror(errno));
	return tool->child.pid > 0;
}

/* Returns how many bytes came; 0 at the end or at the deadline, or once @stop_fd is readable. */
static size_t tool_read(const struct tool *tool, uint64_t deadline, int stop_fd, char *to, size_t size)
{
	struct pollfd inputs[] = { { tool->child.socket, .events = POLLIN }, { stop_fd, .events = POLLIN } };
	uint64_t now = monotonic_ns();
	ssize_t got;

	if (now >= deadline || poll(inputs, 2, (int)min64((deadline - now) / NSEC_PER_MSEC, INT32_MAX)) <= 0 ||
	    inputs[1].revents)
		return 0;
	got = read(tool->child.socket, to, size);
	return got > 0 && write(tool->output, to, got) == got ? got : 0;
}

/* Returns the first line of the tool's errors, or NULL. */
static const char *tool_stop(const struct tool *tool)
{
	struct span errors;

	if (tool->child.pid > 0)
		child_stop(&tool->child, false);
	errors = sysfile_read("/proc/self/fd/%d", tool->errors);
	close(tool->errors);
	close(tool->output);
	return errors.length ? span_copy(span_take(&errors, '\n')) : NULL;
}

/* Returns the command's output in the arena. Sets *@problem if there is none and the command said why. */
static struct span query(const char *const *words, const char **problem)
{
	uint64_t deadline = monotonic_ns() + QUERY_NS;
	struct span output;
	char bytes[4096];
	struct tool tool;

	if (tool_start(&tool, words))
		while (tool_read(&tool, deadline, -1, bytes, sizeof(bytes)))
			;
	output = span_of(span_copy(sysfile_read("/proc/self/fd/%d", tool.output)));
	*problem = tool_stop(&tool) ?: monotonic_ns() + NSEC_PER_MSEC >= deadline ?
		   scratch("%s did not answer in %s", words[0], words_duration(QUERY_NS)) : NULL;
	return output;
}

const char *slurm_find(const char *job, struct allocation *allocation)
{
	const char *problem, *jobs = scratch("--jobs=%.*s", (int)strcspn(job, "."), job);
	struct span lines = query(NAMES("squeue", "--noheader", "--states=RUNNING", "--format=%A %e %N", jobs), &problem);
	struct span line = span_take(&lines, '\n');

	*allocation = (struct allocation){ .id = span_copy(span_take_word(&line)) };
	if (!*allocation->id)
		return problem ?: "it is not running";
	if (lines.length)
		return "that names several allocations: ask for one at a time";
	allocation->end_time = span_take_number(&line).value * NSEC_PER_SEC;
	lines = query(NAMES("scontrol", "show", "hostnames", span_copy(line)), &problem);
	while (lines.length)
		hosts_add(&allocation->nodes, span_copy(span_take(&lines, '\n')));
	hosts_sort(&allocation->nodes);
	return allocation->nodes.count ? NULL : problem ?: "it has no nodes";
}

static bool is_among(struct span srun, const struct pids *pids)
{
	struct span host = span_take(&srun, ':');
	char own[256] = "";

	gethostname(own, sizeof(own) - 1);
	own[strcspn(own, ".")] = '\0';
	array_for_each(pid, pids)
		if (span_number(srun, 10).value == (uint64_t)*pid)
			return span_is(span_take(&host, '.'), own);
	return false;
}

const char *slurm_steps_of(const char *job, const struct pids *pids)
{
	const char *problem, *steps = NULL, *step = NULL;
	struct span text = query(NAMES("scontrol", "--oneliner", "show", "step", job), &problem);

	while (text.length) {
		struct span word = span_take_word(&text);

		/* A job of an array is listed under the array's id. */
		if (span_skip(&word, "StepId=") && span_take(&word, '.').length)
			step = scratch("%s.%s", job, span_copy(word));
		else if (span_skip(&word, "SrunHost:Pid=") && step && is_among(word, pids))
			steps = steps ? scratch("%s,%s", steps, step) : step;
	}
	return steps;
}

/* Each node's answer is followed by a short line that names the node. */
static struct hosts collect(const struct tool *srun, const struct allocation *allocation, const struct inquest *inquest)
{
	bool shows_progress = inquest->shows_progress && isatty(STDERR_FILENO);
	uint64_t deadline = monotonic_ns() + inquest->patience;
	char bytes[1 << 16], line[320];
	struct hosts answered = {};
	size_t got = 1, length = 0;

	while (got && answered.count < allocation->nodes.count) {
		if (shows_progress)
			fprintf(stderr, "\rvmpin: %zu of %s answered", answered.count,
				words_count(allocation->nodes.count, "node"));
		got = tool_read(srun, deadline, inquest->stop_fd, bytes, sizeof(bytes));
		for (size_t i = 0; i < got; i++) {
			struct span rest = { line, length };

			line[length] = bytes[i];
			length = bytes[i] == '\n' ? 0 : min64(length + 1, sizeof(line) - 1);
			if (!length && span_take_word(&rest).length && span_skip(&rest, ANSWERED))
				hosts_add(&answered, span_copy(rest));
		}
	}
	if (shows_progress)
		fputs("\r\033[K", stderr);
	hosts_sort(&answered);
	return answered;
}

struct hosts slurm_ask_nodes(const struct allocation *allocation, const struct inquest *inquest)
{
	static const char script[] = "\"$0\" \"$@\"; [ -x \"$0\" ] && echo " ANSWERED "$SLURMD_NODENAME";
	const struct saved_visitor *visitor = &inquest->visitor;
	/* Without its variables, vmpin's own step is no part of the job that it asks about. */
	const char *const *start = NAMES("srun", "--overlap", scratch("--jobid=%s", allocation->id),
		scratch("--nodes=%zu", allocation->nodes.count), scratch("--ntasks=%zu", allocation->nodes.count),
		"--ntasks-per-node=1", "--cpus-per-task=1", "--cpu-bind=none", "--mem=0", "--gres=none", "--mpi=none",
		"--job-name=vmpin", "--chdir=/", "--input=none", "--label", "--quiet", "--kill-on-bad-exit=0", "--wait=0",
		"/usr/bin/env", "-u", "SLURM_JOB_ID", "-u", "SLURM_PROCID", "/bin/sh", "-c",
		script, span_copy(sysfile_link("/proc/self/exe")));
	ARRAY(const char *) words = {};
	struct hosts answered = {};
	const char *problem;
	struct tool srun;

	for (const char *const *word = start; *word; word++)
		*arena_add(&words) = *word;
	for (const char *const *word = inquest->words; *word; word++)
		*arena_add(&words) = *word;
	arena_add(&words);
	if (tool_start(&srun, words.items))
		answered = collect(&srun, allocation, inquest);
	if (answered.count && !lseek(srun.output, 0, SEEK_SET))
		saved_read_descriptor(visitor, srun.output, "the output of srun");
	problem = tool_stop(&srun);
	if (problem && answered.count < allocation->nodes.count)
		visitor->problem(visitor->context, problem);
	return hosts_without(&allocation->nodes, &answered);
}
