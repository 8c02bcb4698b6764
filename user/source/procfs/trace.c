// SPDX-License-Identifier: GPL-2.0
/* A child is the tracer, or a thread of the job's ancestor. When it ends, the kernel lets the thread go. */
#include "source/procfs/trace.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <uapi/vmpin_call.h>

#include "lib/ancestor.h"
#include "lib/arena.h"
#include "model/words.h"
#include "source/interp_frames.h"
#include "source/procfs/sleeps.h"
#include "source/procfs/task.h"
#include "source/registers.h"
#include "source/sysfile.h"
#include "symbols/python/frames.h"

#define PATIENCE_NS	NSEC_PER_SEC
#define POLL_US		50
/* The kernel shows this result of a call to tracers only, so no header has it. */
#define ERESTARTNOHAND	514
#define SIGNAL_BIT(n)	(1ULL << ((n) - 1))
/* Handlers of crashes end no wait, and POSIX threads keep signals 32 and 33 for themselves. */
#define IGNORED_HANDLERS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
			  SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(32) | \
			  SIGNAL_BIT(33))

struct errand {
	pid_t pid;
	enum trace_depth depth;
	struct vmpin_recipe recipe;	/* it has no name unless the process runs Python */
};

/*
 * The tracer sends this struct for each thread, cut after the last stack word that was read. The
 * interpreter's frames come next.
 */
struct traced_thread {
	pid_t tid;
	int error;
	struct task_status status;
	uint64_t switches_after;	/* once it sleeps again after vmpin's stop */
	bool frozen, has_futex_bytes;
	bool is_held;			/* only the tracer's end can let the thread go */
	long syscall;
	uint64_t arguments[6];
	char futex_bytes[VMPIN_FUTEX_BYTES];
	struct registers registers;
	uint64_t words[STACK_WORDS];
};

/* The kernel restarts these calls after a stop. Others, such as epoll_wait, fail or end short. */
static bool survives_stop(const struct traced_thread *thread)
{
	static const char *const calls[] = {
		"futex", "wait4", "waitid", "*nanosleep", "poll", "ppoll", "select", "pselect6", "pause",
		"rt_sigsuspend", "restart_syscall", NULL
	};

	return thread->status.state == 'R' || thread->status.state == 'T' ||
	       (thread->status.state == 'S' && !thread->frozen && matches_any(words_syscall(thread->syscall), calls));
}

static int read_call(struct traced_thread *thread)
{
	struct span text = sysfile_read("/proc/%d/syscall", thread->tid), word = span_take_word(&text);
	uint64_t numbers[8];
	size_t count = 0;

	if (!text.at)
		return errno == EACCES ? -EPERM : -errno;
	if (span_is(word, "running")) {
		thread->status.state = 'R';
		return 0;
	}
	thread->syscall = strtol(word.at, NULL, 10);
	while (text.length && count < ARRAY_SIZE(numbers))
		numbers[count++] = strtoull(span_take_word(&text).at, NULL, 16);
	if (count < 2)
		return -ESRCH;
	memcpy(thread->arguments, numbers, (count - 2) * sizeof(*numbers));
	thread->registers = (struct registers){ own_machine, .ip = numbers[count - 1], .sp = numbers[count - 2] };
	text = sysfile_read("/proc/%d/wchan", thread->tid);
	thread->frozen = span_is(text, "do_freezer_trap") || span_is(text, "__refrigerator");
#ifdef SYS_poll
	/* A poll that was once stopped goes on under another number. */
	if (thread->syscall == SYS_restart_syscall && text.at && memmem(text.at, text.length, "poll", 4))
		thread->syscall = SYS_poll;
#endif
	return 0;
}

static size_t read_memory(struct traced_thread *thread, const struct errand *errand, struct message *interp)
{
	struct memory memory = memory_open(thread->tid);
	uint64_t futex = vmpin_call_wait_of(thread->syscall, thread->arguments).futex, anchor = 0;
	size_t size = memory_read(&memory, thread->registers.sp, thread->words, sizeof(thread->words));

	thread->has_futex_bytes = futex && memory_read(&memory, futex, thread->futex_bytes, VMPIN_FUTEX_BYTES);
	if (errand->recipe.name) {
		syscall(SYS_get_robust_list, thread->tid, &anchor, &(size_t){ 0 });
		interp_frames_put(&memory, anchor, &errand->recipe, interp);
	}
	memory_close(&memory);
	return size;
}

/* This takes no exit status, which in the job's ancestor may be the job's. */
static bool await_stop(pid_t tid, siginfo_t *stop)
{
	for (uint64_t deadline = monotonic_ns() + PATIENCE_NS; monotonic_ns() < deadline; usleep(POLL_US)) {
		stop->si_pid = 0;
		if (waitid(P_PID, tid, stop, WSTOPPED | WEXITED | WNOWAIT | WNOHANG | __WALL) || stop->si_pid)
			return stop->si_pid;
	}
	errno = ETIMEDOUT;
	return false;
}

static void await_sleep(struct traced_thread *thread)
{
	uint64_t deadline = monotonic_ns() + PATIENCE_NS / 10;
	struct task_status status = {};
	struct span call;

	while (!task_read_status(thread->tid, &status) && status.state != thread->status.state &&
	       monotonic_ns() < deadline)
		usleep(POLL_US);
	call = sysfile_read("/proc/%d/syscall", thread->tid);
	if (call.at && strstr(scratch("%.*s", (int)call.length, call.at),
			      scratch(" %#llx ", (unsigned long long)thread->registers.sp)) &&
	    !task_read_status(thread->tid, &status))
		thread->switches_after = status.switches;
}

/*
 * A thread in fallocate() on tmpfs is running, so it gets stopped, and older kernels then fail the
 * call with EINTR. With this result instead, the kernel repeats the call unless a handler runs.
 */
static void restart_fallocate(pid_t tid, const elf_gregset_t set)
{
#ifdef __x86_64__
	const struct user_regs_struct *regs = (const void *)set;

	if (regs->orig_rax == SYS_fallocate && (long)regs->rax == -EINTR)
		ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), -(long)ERESTARTNOHAND);
#endif
}

static size_t read_stopped(struct traced_thread *thread, const struct errand *errand, struct message *interp)
{
	elf_gregset_t set;
	struct iovec room = { &set, sizeof(set) };
	siginfo_t stop = {};
	size_t size = 0;

	thread->is_held = !ptrace(PTRACE_SEIZE, thread->tid, 0, 0);
	if (!thread->is_held || ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0) ||
	    !await_stop(thread->tid, &stop) || ptrace(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS, &room)) {
		thread->error = -errno;
	} else if (!registers_take(&thread->registers, own_machine, room.iov_base, room.iov_len)) {
		thread->error = -ENOEXEC;
	} else {
		restart_fallocate(thread->tid, set);
		size = read_memory(thread, errand, interp);
	}
	/* If a signal stopped the thread before the interrupt did, the signal must still arrive. */
	if (!ptrace(PTRACE_DETACH, thread->tid, 0, stop.si_status >> 8 ? 0L : (long)stop.si_status))
		thread->is_held = false;
	if (thread->status.state != 'R')
		await_sleep(thread);
	return size;
}

static size_t read_thread(struct traced_thread *thread, const struct errand *errand, struct message *interp)
{
	thread->error = task_read_status(thread->tid, &thread->status) ?:
			thread->status.state == 'Z' ? -ESRCH : read_call(thread);
	thread->switches_after = thread->status.switches;
	if (thread->error || (thread->status.state == 'R' && errand->depth == TRACE_SLEEPERS))
		return 0;
	if (survives_stop(thread) && (errand->depth == TRACE_ALL || thread->status.state == 'R'))
		return read_stopped(thread, errand, interp);
	return read_memory(thread, errand, interp);
}

/* Returns whether every thread has been let go. */
static bool trace(int socket, const struct errand *errand)
{
	struct pids tids = sysfile_list_numbers("/proc/%d/task", errand->pid);
	struct traced_thread *thread = xzalloc(sizeof(*thread));
	struct message interp = {};
	bool holds_any = false;

	array_for_each(tid, &tids) {
		size_t size;

		memset(thread, 0, offsetof(struct traced_thread, words));
		interp.size = 0;
		thread->tid = *tid;
		thread->syscall = -1;
		size = read_thread(thread, errand, &interp);
		holds_any |= thread->is_held;
		if (!child_send(socket, thread, offsetof(struct traced_thread, words) + size) ||
		    !child_send(socket, interp.data, interp.size) || thread->error == -ETIMEDOUT)
			break;
	}
	free(interp.data);
	free(tids.items);
	free(thread);
	return !holds_any;
}

static void trace_in_ancestor(int socket, const void *errand)
{
	trace(socket, errand);
}

/* An empty message says that the child can take another errand. */
static void trace_in_child(const void *unused)
{
	void *errand = NULL;

	while (child_receive(PARENT_SOCKET, 0, &errand) > 0 && trace(PARENT_SOCKET, errand) &&
	       child_send(PARENT_SOCKET, "", 0))
		scratch_release();
	free(errand);
}

static void describe_call(struct sample *sample, const struct traced_thread *thread)
{
	struct vmpin_call_wait wait = vmpin_call_wait_of(thread->syscall, thread->arguments);

	sample->syscall = known(thread->syscall);
	sample->arguments = (struct blob){
		arena_memdup(thread->arguments, sizeof(thread->arguments)), sizeof(thread->arguments)
	};
	sample->flags |= wait.flags;
	sample->child = wait.child;
	sample->futex = (struct maybe){ wait.futex, wait.futex };
	sample->fd = (struct maybe){ wait.fd, wait.fd >= 0 };
	if (thread->has_futex_bytes)
		sample->futex_bytes = (struct blob){ arena_memdup(thread->futex_bytes, VMPIN_FUTEX_BYTES), VMPIN_FUTEX_BYTES };
}

static void add_sample(struct process *process, const struct traced_thread *thread, size_t size,
		       struct cursor interp, const struct image *image)
{
	struct sample *sample = arena_add(&process->threads);

	*sample = (struct sample){
		.tid = thread->tid, .own_tid = thread->status.own_tid, .state = (unsigned char)thread->status.state,
		.flags = thread->frozen ? VMPIN_THREAD_FROZEN : 0,
	};
	process->threads.caught = thread->status.caught & ~IGNORED_HANDLERS;
	process->threads.handlers = process->threads.caught;
	if (sample->state != 'R') {
		sample->asleep = sleeps_seen(thread->tid, thread->status.switches);
		sleeps_went_on(thread->tid, thread->switches_after);
	}
	if (thread->error || !thread->registers.machine)
		return;
	sample->site = registers_site(&thread->registers, thread->words,
				      (size - offsetof(struct traced_thread, words)) / sizeof(uint64_t), image);
	sample->site->interp = interp_frames_get(&interp);
	if (thread->syscall >= 0)
		describe_call(sample, thread);
}

/* A thread that joins another waits on a shared futex, which holds the id of that other. */
static void find_joins(struct threads *threads)
{
	array_for_each(joiner, threads) {
		struct sample *joined = !joiner->futex_bytes.size || (joiner->flags & VMPIN_THREAD_PRIVATE) ? NULL :
					(struct sample *)threads_find(threads, *(pid_t *)joiner->futex_bytes.data);

		if (joined)
			joined->exit_futex = joiner->futex.value;
	}
}

/* Nobody saw the fork, so the parent's current thread count stands in for the count at the fork. */
static void guess_at_fork(struct process *process)
{
	struct task_status parent = {};

	if (process->actor.forked && !task_read_status(process->actor.ppid, &parent) && parent.threads > 1)
		process->threads.at_fork = parent.threads;
	process->threads.fork_unseen = true;
}

static int receive_threads(int socket, struct process *process, bool *is_ready)
{
	/* The sites outlive this copy of the process. */
	const struct image *image = arena_memdup(&process->image, sizeof(*image));
	struct traced_thread *thread = NULL;
	int error = 0;

	for (;;) {
		uint64_t deadline = monotonic_ns() + 2 * PATIENCE_NS;
		ssize_t size = child_receive(socket, deadline, (void **)&thread);
		struct cursor interp = {};

		size = size <= 0 ? size : wire_receive(socket, deadline, &interp) ?: size;
		if (size <= 0) {
			*is_ready = !size;
			free(thread);
			return size == -ETIMEDOUT ? -ETIMEDOUT : error;
		}
		if (thread->error == -ESRCH || thread->error == -ENOENT)
			continue;
		error = error ?: thread->error;
		add_sample(process, thread, size, interp, image);
	}
}

static int send_errand(struct child *tracer, const struct errand *errand, struct process *process)
{
	bool is_ready;
	int error;

	if (memory_needs_ancestor(errand->pid)) {
		int socket = ancestor_start(trace_in_ancestor, errand, sizeof(*errand));

		error = receive_threads(socket, process, &is_ready);
		close(socket);
		return error;
	}
	if (tracer->pid <= 0 && !memory_start_reader(tracer, trace_in_child, NULL))
		return -EAGAIN;
	child_send(tracer->socket, errand, sizeof(*errand));
	error = receive_threads(tracer->socket, process, &is_ready);
	if (!is_ready) {
		child_stop(tracer, error == -ETIMEDOUT);
		tracer->pid = 0;
	}
	return error;
}

void trace_end(const struct child *tracer)
{
	if (tracer->pid > 0)
		child_stop(tracer, false);
}

int trace_read_next(struct child *tracer, struct process *process, enum trace_depth depth)
{
	const struct vmpin_recipe *recipe = depth == TRACE_ALL ? python_recipe(&process->image) : NULL;
	const struct errand errand = { process->actor.pid, depth, recipe ? *recipe : (struct vmpin_recipe){} };
	struct task_status status = {};
	int error = send_errand(tracer, &errand, process);

	find_joins(&process->threads);
	guess_at_fork(process);
	/* A first thread that has exited still counts there. */
	if (!task_read_status(errand.pid, &status))
		process->threads.total = max64(process->threads.count, status.threads - (status.state == 'Z'));
	return error;
}

int trace_read_threads(struct process *process, enum trace_depth depth)
{
	struct child tracer = {};
	int error = trace_read_next(&tracer, process, depth);

	trace_end(&tracer);
	return error;
}
