// SPDX-License-Identifier: GPL-2.0
/* Sample where a thread is, and what it waits for, without stopping or waking the thread. */
#include <linux/smp.h>

#include "base/counted.h"
#include "compat/task.h"
#include "mm/memory.h"
#include "probe/sample.h"
#include "probe/thread.h"
#include "uapi/vmpin_call.h"

#define TRIES 32

struct sampling {
	struct vmpin_pool *pool;
	struct task_struct *task;
	struct mm_struct *mm;
	bool live;
	const struct vmpin_image *image;	/* for a live thread */
	const struct vmpin_recipe *recipes;	/* for a live thread */
	unsigned int site_flags;		/* for the current thread */
	struct vmpin_sample *sample;
};

static void release(const void *object)
{
	const struct vmpin_sample *sample = object;

	vmpin_counted_put(sample->site);
	vmpin_counted_put(sample->fault_site);
}

static const struct vmpin_counted_ops sample_ops = { .release = release };

void vmpin_sample_threads(struct vmpin_threads *threads, struct task_struct *task,
			  const struct mm_struct *mm)
{
	unsigned long started = vmpin_fork_info_threads_since(mm);
	const struct sighand_struct *handlers;
	int signal;

	*threads = (struct vmpin_threads){
		.count = atomic_read(&task->signal->live),
		.fork_info = vmpin_fork_info_get(mm),
	};
	/* A thread that lived for only a moment may have added no run time. */
	threads->some_exited = (started && started >= threads->count) ||
			       READ_ONCE(task->signal->sum_sched_runtime);
	rcu_read_lock();
	handlers = rcu_dereference(task->sighand);
	for (signal = 1; handlers && signal <= _NSIG; signal++) {
		__sighandler_t handler = READ_ONCE(handlers->action[signal - 1].sa.sa_handler);

		/* POSIX threads keep the first two real-time signals for themselves. */
		if (handler != SIG_DFL && handler != SIG_IGN &&
		    (signal < SIGRTMIN ? !siginmask(signal, VMPIN_CRASH_SIGNALS) : signal > SIGRTMIN + 1))
			threads->caught |= BIT_ULL(signal - 1);
	}
	rcu_read_unlock();
}

static const struct vmpin_site *site_at(const struct sampling *sampling,
					const struct vmpin_regs *regs)
{
	const struct vmpin_interp_frames *interp = NULL;
	const struct vmpin_site *site;

	if (!sampling->live)
		return vmpin_site_capture(sampling->pool, regs,
					  sampling->site_flags | VMPIN_SITE_THREAD);
	if (sampling->image && sampling->recipes)
		interp = vmpin_interp_frames_take(sampling->pool, sampling->task, sampling->mm,
						  sampling->recipes);
	site = vmpin_site_read(sampling->pool, sampling->task, sampling->mm, regs, sampling->image,
			       interp);
	vmpin_counted_put(interp);
	return site;
}

static void describe_wait(const struct sampling *sampling, int syscall)
{
	struct vmpin_sample *sample = sampling->sample;
	struct vmpin_call_wait wait;

	syscall_get_arguments(sampling->task, task_pt_regs(sampling->task), sample->arguments);
	wait = vmpin_call_wait_of(syscall, sample->arguments);
	sample->syscall = syscall;
	sample->fd = wait.fd;
	sample->child = wait.child;
	sample->futex = untagged_addr((unsigned long)wait.futex);
	sample->flags |= wait.flags;
	if (sample->futex && (!sampling->live || sampling->image))
		sample->has_futex_bytes = vmpin_memory_read_once(sampling->mm, sample->futex,
								 sample->futex_bytes, VMPIN_FUTEX_BYTES);
	/* Only anonymous pages can be read, and a futex there is private whatever its flags say. */
	if (sample->has_futex_bytes)
		sample->flags |= VMPIN_THREAD_PRIVATE;
}

static void describe_fault(const struct sampling *sampling)
{
	struct vmpin_sample *sample = sampling->sample;
	const struct vmpin_thread *thread;

	rcu_read_lock();
	thread = vmpin_thread_of(sampling->task);
	if (thread && vmpin_fault_may_be_in_handler(&thread->fault, sampling->task)) {
		if (vmpin_fault_seems_in_handler(&thread->fault, sampling->task))
			sample->flags |= VMPIN_THREAD_IN_HANDLER;
		sample->fault_signal = thread->fault.signal;
		sample->fault_address = thread->fault.address;
		sample->fault_age = ktime_get_ns() - thread->fault.time;
		sample->fault_site = site_at(sampling, &thread->fault.regs);
	}
	rcu_read_unlock();
}

/* The task is the current one, or cannot exit. @syscall is the call that the task sleeps in. */
static void take(struct sampling *sampling, char state, int syscall, u64 asleep)
{
	struct task_struct *task = sampling->task;
	struct vmpin_sample *sample;
	struct vmpin_regs regs;

	sample = vmpin_counted_new(sampling->pool, sizeof(*sample), &sample_ops);
	sampling->sample = sample ?: ERR_PTR(-ENOMEM);
	if (!sample)
		return;
	rcu_read_lock();
	sample->tid = vmpin_pid_of(task, PIDTYPE_PID);
	sample->own_tid = task_pid_nr_ns(task, task_active_pid_ns(task));
	rcu_read_unlock();
	memcpy(sample->comm, task->comm, sizeof(sample->comm) - 1);
	sample->state = state;
	sample->asleep = state == 'R' ? 0 : asleep;
	sample->exit_futex = (unsigned long)task->clear_child_tid;
	sample->syscall = -1;
	sample->fd = -1;
	if (state == 'T')
		sample->stop_signal = READ_ONCE(task->jobctl) & JOBCTL_STOP_SIGMASK;
	else if (state != 'R' && vmpin_task_is_frozen(task))
		sample->flags |= VMPIN_THREAD_FROZEN;

	vmpin_arch_regs(&regs, task);
	/* A worker of io_uring never runs the program's code. */
	if (regs.ip || regs.sp)
		sample->site = site_at(sampling, &regs);
	if (sample->site && state != 'R' && syscall >= 0 && regs.word_size == sizeof(long))
		describe_wait(sampling, syscall);
	describe_fault(sampling);
}

/*
 * In a job that is killed, the end of one thread or process can end another's wait before the signal
 * does. A write that a signal cuts short returns no error either. Return such a call, or -1.
 */
static int wait_that_returned(void)
{
	unsigned long operation = vmpin_arch_syscall_arg(1) & ~FUTEX_CLOCK_REALTIME;
	int syscall = vmpin_arch_ended_call(true);

	switch (syscall) {
	case __NR_futex:
		return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ? syscall : -1;
	case __NR_wait4:
	case __NR_read:
	case __NR_readv:
	case __NR_write:
	case __NR_writev:
		return syscall;
	}
	return -1;
}

struct vmpin_sample *vmpin_sample_current(struct vmpin_pool *pool, unsigned int flags)
{
	struct sampling sampling = { pool, current, current->mm, .site_flags = flags };
	int syscall = vmpin_arch_ended_call(false);
	u64 slept = vmpin_signal_note_time_asleep();

	if (syscall < 0 && slept)
		syscall = wait_that_returned();
	take(&sampling, syscall < 0 ? 'R' : 'S', syscall, slept);
	if (!IS_ERR(sampling.sample))
		return sampling.sample;
	vmpin_quota_detail_lost(pool->account);
	return NULL;
}

struct vmpin_sample *vmpin_sample_copy(struct vmpin_pool *pool, const struct vmpin_sample *sample)
{
	struct vmpin_sample *copy = vmpin_counted_new(pool, sizeof(*copy), &sample_ops);

	if (!copy) {
		vmpin_quota_detail_lost(pool->account);
		return NULL;
	}
	*copy = *sample;
	copy->site = vmpin_site_copy(pool, sample->site);
	copy->fault_site = vmpin_site_copy(pool, sample->fault_site);
	return copy;
}

/* The interrupt has saved the registers of a thread that was running in user space. */
static void take_if_running(void *context)
{
	struct sampling *sampling = context;

	if (current == sampling->task && current->mm == sampling->mm)
		take(sampling, 'R', -1, 0);
}

static unsigned long count_switches(const struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

/* A thread drops its mm under task_lock(), and frees its kernel stack only later. */
static void take_if_still(struct sampling *sampling)
{
	struct task_struct *task = sampling->task;
	unsigned long switches = count_switches(task);

	/* A thread counts a switch before it leaves its CPU. */
	smp_rmb();
	task_lock(task);
	if (task->mm != sampling->mm || !task_pt_regs(task))
		sampling->sample = ERR_PTR(-ESRCH);
	else if (!vmpin_task_on_cpu(task))
		take(sampling, task_state_to_char(task), syscall_get_nr(task, task_pt_regs(task)),
		     vmpin_task_asleep_since(vmpin_task_last_ran(task)));
	task_unlock(task);
	/* Finish reading the sample before checking that the thread has not run. */
	smp_rmb();
	if (!IS_ERR(sampling->sample) &&
	    (vmpin_task_on_cpu(task) || count_switches(task) != switches)) {
		vmpin_counted_put(sampling->sample);
		sampling->sample = NULL;
	}
}

struct vmpin_sample *vmpin_sample_live(struct vmpin_pool *pool, struct task_struct *task,
				       struct mm_struct *mm, const struct vmpin_image *image,
				       const struct vmpin_recipe *recipes)
{
	struct sampling sampling = { pool, task, mm, true, image, recipes };
	int tries;

	for (tries = 0; tries < TRIES && !sampling.sample; tries++) {
		if (vmpin_task_on_cpu(task))
			smp_call_function_single(task_cpu(task), take_if_running, &sampling, true);
		if (!sampling.sample)
			take_if_still(&sampling);
	}
	return sampling.sample ?: ERR_PTR(-EAGAIN);
}
