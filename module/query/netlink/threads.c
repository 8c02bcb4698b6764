// SPDX-License-Identifier: GPL-2.0
/* Write the threads of a process, either live or as they were when the process was killed. */
#include <linux/pid_namespace.h>
#include <linux/user_namespace.h>

#include "base/counted.h"
#include "mm/lock.h"
#include "probe/sample.h"
#include "query/netlink/family.h"
#include "query/netlink/threads.h"

static void put_wait(struct vmpin_dump *dump, const struct vmpin_sample *sample)
{
	struct vmpin_out *out = &dump->out;

	if (sample->syscall >= 0)
		vmpin_put_u64(out, VMPIN_THREAD_SYSCALL, sample->syscall);
	if (sample->fd >= 0)
		vmpin_put_u64(out, VMPIN_THREAD_FD, sample->fd);
	vmpin_put_nonzero_u32(out, VMPIN_THREAD_CHILD, sample->child);
	vmpin_put_nonzero_u64(out, VMPIN_THREAD_FUTEX, sample->futex);
	if (sample->has_futex_bytes && dump->with_memory)
		vmpin_put_bytes(out, VMPIN_THREAD_FUTEX_BYTES, sample->futex_bytes,
				sizeof(sample->futex_bytes));
	if (sample->syscall >= 0 && dump->with_memory)
		vmpin_put_bytes(out, VMPIN_THREAD_ARGUMENTS, sample->arguments, sizeof(sample->arguments));
	vmpin_put_nonzero_u64(out, VMPIN_THREAD_EXIT_FUTEX, sample->exit_futex);
}

/* A live thread's call and arguments need the right to attach, as /proc/PID/syscall does. */
static bool withholds_wait(const struct vmpin_dump *dump, const struct vmpin_sample *sample)
{
	return (dump->target.task && !dump->with_memory) ||
	       (sample->site && !vmpin_target_shows(&dump->target, &dump->reader, &sample->site->identity));
}

static int put_sample(struct vmpin_dump *dump, const struct vmpin_sample *sample)
{
	bool is_withheld = withholds_wait(dump, sample);
	struct vmpin_out *out = &dump->out;
	struct nlattr *nest;

	vmpin_dump_define_site(dump, sample->site);
	vmpin_dump_define_site(dump, sample->fault_site);
	nest = vmpin_put_open(out, VMPIN_A_THREAD);
	vmpin_put_pid(out, VMPIN_THREAD_TID, &sample->tid);
	vmpin_put_u32(out, VMPIN_THREAD_OWN_TID, sample->own_tid);
	vmpin_put_string(out, VMPIN_THREAD_COMM, sample->comm);
	vmpin_put_u32(out, VMPIN_THREAD_STATE, sample->state);
	vmpin_put_u32(out, VMPIN_THREAD_FLAGS, sample->flags | (is_withheld ? VMPIN_THREAD_WITHHELD : 0));
	vmpin_put_id(out, VMPIN_THREAD_SITE, sample->site);
	vmpin_put_nonzero_u64(out, VMPIN_THREAD_ASLEEP, sample->asleep);
	vmpin_put_nonzero_u32(out, VMPIN_THREAD_STOP_SIGNAL, sample->stop_signal);
	if (!is_withheld)
		put_wait(dump, sample);
	if (sample->fault_signal) {
		vmpin_put_u32(out, VMPIN_THREAD_FAULT_SIGNAL, sample->fault_signal);
		vmpin_put_nonzero_u64(out, VMPIN_THREAD_FAULT_ADDRESS, sample->fault_address);
		vmpin_put_id(out, VMPIN_THREAD_FAULT_SITE, sample->fault_site);
		vmpin_put_u64(out, VMPIN_THREAD_FAULT_AGE, sample->fault_age);
	}
	return vmpin_put_close(out, nest);
}

void vmpin_threads_define(struct vmpin_dump *dump, const struct vmpin_threads *threads)
{
	if (threads->fork_info)
		vmpin_dump_define_site(dump, threads->fork_info->site);
}

static int put_threads(struct vmpin_out *out, int type, const struct vmpin_threads *threads)
{
	struct nlattr *nest = vmpin_put_open(out, type);

	vmpin_put_u32(out, VMPIN_THREADS_COUNT, threads->count);
	vmpin_put_flag(out, VMPIN_THREADS_SOME_EXITED, threads->some_exited);
	vmpin_put_flag(out, VMPIN_THREADS_HANDLERS, threads->caught);
	vmpin_put_nonzero_u64(out, VMPIN_THREADS_CAUGHT, threads->caught);
	if (threads->fork_info) {
		vmpin_put_u32(out, VMPIN_THREADS_AT_FORK, threads->fork_info->threads);
		vmpin_put_id(out, VMPIN_THREADS_FORK_SITE, threads->fork_info->site);
		vmpin_put_u32(out, VMPIN_THREADS_FORKER, threads->fork_info->forker);
	}
	return vmpin_put_close(out, nest);
}

/* Reveal no more of the sender than the signal itself and ps(1) would. */
static void put_signal_note(struct vmpin_out *out, const struct vmpin_signal_note *note)
{
	struct nlattr *nest = vmpin_put_open(out, VMPIN_EVENT_NOTICE);

	vmpin_put_u32(out, VMPIN_NOTICE_SIGNAL, note->signal);
	vmpin_put_u64(out, VMPIN_NOTICE_TIME, note->time);
	vmpin_put_nonzero_u32(out, VMPIN_NOTICE_PARENT_DEATH, note->parent_death);
	if (note->sender.born)
		vmpin_put_u64(out, VMPIN_NOTICE_UID,
			      from_kuid_munged(out->reader->cred->user_ns, note->uid));
	if (vmpin_reader_pid(out->reader, &note->sender)) {
		vmpin_put_pid(out, VMPIN_NOTICE_PID, &note->sender);
		vmpin_put_string(out, VMPIN_NOTICE_COMM, note->comm);
	}
	vmpin_put_close(out, nest);
}

void vmpin_threads_put_kill(struct vmpin_out *out, const struct vmpin_kill *kill)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(kill->notes) && kill->notes[i].signal; i++)
		put_signal_note(out, &kill->notes[i]);
	put_threads(out, VMPIN_EVENT_THREADS, &kill->threads);
	if (kill->nr_pipe_ends)
		vmpin_put_bytes(out, VMPIN_EVENT_PIPE_ENDS, kill->pipe_ends,
				kill->nr_pipe_ends * sizeof(*kill->pipe_ends));
}

int vmpin_threads_begin_kill(struct vmpin_dump *dump, const struct vmpin_event *event)
{
	dump->threads.kill = vmpin_counted_get(event->kill);
	dump->threads.next = vmpin_kill_samples(event->kill);
	return vmpin_threads_finish_kill(dump);
}

int vmpin_threads_finish_kill(struct vmpin_dump *dump)
{
	for (; dump->threads.next; dump->threads.next = dump->threads.next->next)
		if (put_sample(dump, dump->threads.next))
			return dump->out.err;
	vmpin_counted_put(dump->threads.kill);
	dump->threads.kill = NULL;
	return 0;
}

static struct vmpin_pool *pool_of(struct vmpin_dump *dump)
{
	return &dump->reader.account->pools[VMPIN_POOL_STATE];
}

static int list_threads(struct vmpin_dump *dump)
{
	struct task_struct *task = dump->target.task, *thread;
	unsigned int most = clamp(get_nr_threads(task), 1, VMPIN_MAX_THREADS);

	dump->threads.tids = kmalloc_array(most, sizeof(pid_t), GFP_KERNEL_ACCOUNT);
	if (!dump->threads.tids)
		return -ENOMEM;
	rcu_read_lock();
	for_each_thread(task, thread) {
		dump->threads.tids[dump->threads.count++] = thread->pid;
		if (dump->threads.count == most)
			break;
	}
	rcu_read_unlock();
	return 0;
}

/* Without the mmap lock there is no image and so no stack, but each wait can still be reported. */
static int prepare(struct vmpin_dump *dump)
{
	const struct vmpin_target *target = &dump->target;
	const struct vmpin_recipe *recipes;
	const struct vmpin_image *image;

	rcu_read_lock();
	recipes = vmpin_process_recipes(target->task, target->mm);
	if (recipes && dump->with_memory && !dump->threads.recipes)
		dump->threads.recipes = vmpin_counted_intern(pool_of(dump), recipes,
							     vmpin_counted_size(recipes), NULL);
	rcu_read_unlock();
	image = vmpin_image_take(target->mm, dump->cursor.timeout, pool_of(dump));
	if (image == ERR_PTR(-EINTR))
		return -EINTR;
	dump->threads.image = IS_ERR(image) ? NULL : image;
	return list_threads(dump);
}

static int begin_live(struct vmpin_dump *dump)
{
	struct vmpin_threads threads;
	int err = dump->threads.tids ? 0 : prepare(dump);

	if (err)
		return err;
	vmpin_sample_threads(&threads, dump->target.task, dump->target.mm);
	vmpin_threads_define(dump, &threads);
	err = put_threads(&dump->out, VMPIN_A_THREADS, &threads);
	vmpin_counted_put(threads.fork_info);
	dump->threads.begun = !err;
	return err;
}

static struct vmpin_sample *sample_thread(struct vmpin_dump *dump, pid_t tid)
{
	struct mm_struct *mm = dump->target.mm;
	struct vmpin_sample *sample;
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_pid_ns(tid, &init_pid_ns), PIDTYPE_PID);
	if (task && same_thread_group(task, dump->target.task))
		get_task_struct(task);
	else
		task = NULL;
	rcu_read_unlock();
	if (!task)
		return ERR_PTR(-ESRCH);
	/* After one timeout, sample the remaining threads without the lock. */
	if (dump->threads.image && vmpin_lock_take(mm, dump->cursor.timeout)) {
		vmpin_counted_put(dump->threads.image);
		dump->threads.image = NULL;
	}
	sample = vmpin_sample_live(pool_of(dump), task, mm, dump->threads.image,
				   dump->threads.recipes);
	if (dump->threads.image)
		mmap_read_unlock(mm);
	put_task_struct(task);
	return sample;
}

/* A thread that cannot be sampled is left out, and the count in THREADS shows the gap. */
int vmpin_fill_threads(struct vmpin_dump *dump)
{
	int err = dump->threads.begun ? 0 : begin_live(dump);

	while (!err && dump->threads.position < dump->threads.count) {
		/* Keep an unsent sample: a new one each time might never fit in a message. */
		struct vmpin_sample *sample = dump->threads.unsent ?:
			sample_thread(dump, dump->threads.tids[dump->threads.position]);

		if (!IS_ERR(sample)) {
			err = put_sample(dump, sample);
			dump->threads.unsent = err ? sample : NULL;
			if (!err)
				vmpin_counted_put(sample);
		}
		dump->threads.position += !err;
		cond_resched();
	}
	return err;
}
