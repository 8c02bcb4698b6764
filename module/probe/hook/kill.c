// SPDX-License-Identifier: GPL-2.0
/*
 * Record the last stacks of a job's process, or a forked child, that is told to end. Each thread
 * passes do_group_exit() with its registers and its memory intact, and adds its own stack there.
 */
#include <trace/events/signal.h>

#include "base/counted.h"
#include "event/event.h"
#include "event/recorder.h"
#include "probe/features.h"
#include "probe/sample.h"
#include "probe/thread.h"
#include "task/descriptors.h"

/* These signals tell a process to end, even if the process catches them. */
#define END_SIGNALS \
	(sigmask(SIGHUP) | sigmask(SIGINT) | sigmask(SIGQUIT) | sigmask(SIGTERM) | sigmask(SIGXCPU))

static bool is_watched(struct task_struct *task)
{
	return !(task->flags & PF_KTHREAD) &&
	       ((READ_ONCE(task->group_leader)->flags & PF_FORKNOEXEC) ||
		vmpin_process_is_in_job(task));
}

/* Call under RCU. SIGPIPE is how a pipeline ends, and a crash has an event of its own. */
static bool tells_to_end(struct task_struct *task, int signal, bool by_another)
{
	const struct sighand_struct *handlers = rcu_dereference(task->sighand);

	if (signal < 1 || signal > _NSIG || signal == SIGPIPE || !handlers)
		return false;
	if (siginmask(signal, VMPIN_CRASH_SIGNALS) && !by_another)
		return false;
	if (siginmask(signal, END_SIGNALS))
		return true;
	/* A process blocks a signal in order to wait for it, so a blocked signal ends nothing. */
	return !siginmask(signal, SIG_KERNEL_IGNORE_MASK | SIG_KERNEL_STOP_MASK) &&
	       READ_ONCE(handlers->action[signal - 1].sa.sa_handler) == SIG_DFL &&
	       !sigismember(&task->blocked, signal) && !sigismember(&task->real_blocked, signal);
}

/* A woken thread no longer shows how long it slept, and signal_generate fires after the wake-up. */
static void before_signal(struct task_struct *task, int signal)
{
	rcu_read_lock();
	if (tells_to_end(task, signal, !same_thread_group(task, current)) && is_watched(task))
		vmpin_signal_note_sleepers(task);
	rcu_read_unlock();
}

static int on_permission(struct kprobe *probe, struct pt_regs *regs)
{
	before_signal((void *)regs_get_kernel_argument(regs, 0), regs_get_kernel_argument(regs, 2));
	return 0;
}

/* A write to cgroup.kill, which is how Slurm ends a step, asks for no permission. */
static int on_send(struct kprobe *probe, struct pt_regs *regs)
{
	before_signal((void *)regs_get_kernel_argument(regs, 1), regs_get_kernel_argument(regs, 0));
	return 0;
}

static bool is_parent_of(const struct task_struct *task)
{
	struct task_struct *parent = vmpin_process_parent(task);

	return parent && same_thread_group(parent, current);
}

static void on_generate(void *unused, int signal, struct kernel_siginfo *info,
			struct task_struct *task, int group, int result)
{
	bool by_current = in_task() && !(current->flags & PF_KTHREAD) && info != SEND_SIG_PRIV &&
			  (info == SEND_SIG_NOINFO || info->si_code == SI_USER ||
			   info->si_code == SI_TKILL || info->si_code == SI_QUEUE);
	bool by_another = by_current && !same_thread_group(task, current);

	if (result == TRACE_SIGNAL_OVERFLOW_FAIL)
		return;
	rcu_read_lock();
	/* A job's parent must know which signals the job got, so as not to pass those on again. */
	if (by_another && vmpin_process_is_tagged(task) && !is_parent_of(task))
		vmpin_signal_note_count(task, signal);
	if (result != TRACE_SIGNAL_IGNORED && tells_to_end(task, signal, by_another) && is_watched(task))
		vmpin_signal_note_add(task, signal, by_current);
	rcu_read_unlock();
}

static bool has_caught(const struct vmpin_thread *thread)
{
	return thread && thread->caught.sample &&
	       ktime_get_ns() < thread->caught.time + VMPIN_SIGNAL_NOTE_NS;
}

/* Sample the thread now, because by the process's exit the thread will have left its hang. */
static void on_deliver(void *unused, int signal, struct kernel_siginfo *info,
		       struct k_sigaction *action)
{
	struct vmpin_thread *thread;

	if (!siginmask(signal, END_SIGNALS) || action->sa.sa_handler == SIG_DFL ||
	    action->sa.sa_handler == SIG_IGN || !current->mm || !is_watched(current))
		return;
	thread = vmpin_thread_make();
	if (!thread || has_caught(thread))
		return;
	vmpin_counted_put(thread->caught.sample);
	thread->caught.sample = vmpin_sample_current(vmpin_quota_pool(VMPIN_POOL_STATE),
						     VMPIN_SITE_LOCKED);
	thread->caught.signal = signal;
	thread->caught.threads = atomic_read(&current->signal->live);
	thread->caught.time = ktime_get_ns();
}

static void release_kill(const void *object)
{
	const struct vmpin_kill *kill = object;
	const struct vmpin_sample *sample, *next;

	for (sample = kill->samples; sample; sample = next) {
		next = sample->next;
		vmpin_counted_put(sample);
		if (vmpin_kill_is_large(kill))
			cond_resched();
	}
	vmpin_counted_put(kill->threads.fork_info);
}

static const struct vmpin_counted_ops kill_ops = { .release = release_kill };

static noinline_for_stack struct vmpin_kill *new_kill(struct vmpin_pool *pool)
{
	struct vmpin_pipe_end ends[VMPIN_MAX_PIPE_ENDS];
	unsigned int count = vmpin_descriptors_list_pipes(ends);
	struct vmpin_kill *kill = vmpin_counted_new(pool, struct_size(kill, pipe_ends, count), &kill_ops);

	if (kill) {
		kill->nr_pipe_ends = count;
		memcpy(kill->pipe_ends, ends, count * sizeof(*ends));
	}
	return kill;
}

/* The first thread to die makes the event. The other threads count as its repeats. */
static void record_kill(struct vmpin_failure *failure, const struct vmpin_signal_note *notes,
			int status)
{
	struct vmpin_event *event = vmpin_event_begin(failure, VMPIN_KILLED);

	if (!event)
		return;
	event->signal = status & 0x7f;
	event->exit_status = (status >> 8) & 0xff;
	event->kill = new_kill(vmpin_counted_pool(event));
	if (!event->kill) {
		vmpin_event_detail_lost(event);
		vmpin_counted_put(event);
		return;
	}
	memcpy(event->kill->notes, notes, sizeof(event->kill->notes));
	vmpin_sample_threads(&event->kill->threads, current, current->mm);
	/* A space caches the image for the other threads. */
	if (event->kill->threads.count > 1)
		vmpin_space_current();
	vmpin_event_submit(event, NULL);
}

static struct vmpin_sample *last_sample(struct vmpin_pool *pool, int signal)
{
	const struct vmpin_thread *thread = vmpin_thread_find();
	struct vmpin_sample *sample;

	/* If it took another signal to end the process, the handler itself may have hung. */
	if (!has_caught(thread) || (signal && signal != thread->caught.signal))
		return vmpin_sample_current(pool, 0);
	/* Copy the sample into the event's pool, so that evicting the event frees it. */
	sample = vmpin_sample_copy(pool, thread->caught.sample);
	if (sample && (thread->caught.threads != atomic_read(&current->signal->live) ||
		       !(signal || sigismember(&current->blocked, thread->caught.signal))))
		sample->flags |= VMPIN_THREAD_WENT_ON;
	return sample;
}

static bool may_hang(const struct vmpin_sample *sample)
{
	return (sample->flags & VMPIN_THREAD_IN_HANDLER) ||
	       (thread_group_leader(current) && sample->futex &&
		!(sample->flags & (VMPIN_THREAD_TIMED | VMPIN_THREAD_WENT_ON)) &&
		((sample->flags & VMPIN_THREAD_PRIVATE) || get_nr_threads(current) > 1));
}

static int on_group_exit(struct kprobe *probe, struct pt_regs *regs)
{
	struct vmpin_failure failure = { .kind = VMPIN_EVENT_KIND_KILL };
	int status = regs_get_kernel_argument(regs, 0);
	struct vmpin_signal_note notes[2];
	struct vmpin_sample *sample;
	struct vmpin_pool *pool;

	/* Without SIGNAL_GROUP_EXIT, a SIGKILL means that another thread has called exec. */
	if (READ_ONCE(current->signal->flags) & SIGNAL_GROUP_EXIT)
		status = READ_ONCE(current->signal->group_exit_code);
	else if (status == SIGKILL)
		return 0;
	if (!current->mm || !vmpin_signal_note_get(notes, status & 0x7f))
		return 0;
	record_kill(&failure, notes, status);
	pool = vmpin_quota_pool(VMPIN_POOL_EVIDENCE);
	sample = last_sample(pool, status & 0x7f);
	if (sample && !vmpin_recorder_add_sample(&failure, sample, may_hang(sample)) &&
	    may_hang(sample))
		vmpin_quota_event_lost(pool->account, VMPIN_MAY_HAVE_HUNG, ktime_get_real_ns());
	vmpin_counted_put(sample);
	return 0;
}

static struct vmpin_probe kill_probes[] = {
	{ .symbol = "do_group_exit", .before = on_group_exit },
	{ .symbol = "send_sig", .before = on_send },
	VMPIN_TRACEPOINT(signal_deliver, on_deliver),
	VMPIN_TRACEPOINT(signal_generate, on_generate),
	{
		.symbol = "security_task_kill",
		.before = on_permission,
		.optional = !IS_ENABLED(CONFIG_SECURITY),
	},
};

struct vmpin_feature vmpin_feature_kills = {
	.name = "kills",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(kill_probes),
};
