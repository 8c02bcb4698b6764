// SPDX-License-Identifier: GPL-2.0
/*
 * Tell whether a thread's call has returned.
 *
 * A thread that hangs in a call and a thread that makes the same call in a tight loop have the same
 * stack. A hardware breakpoint on the return address tells them apart. It changes none of the
 * thread's memory, and it fires once at most, so it costs a healthy thread one trap.
 */
#include <linux/hashtable.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <linux/sched/task.h>

#include "base/counted.h"
#include "base/state.h"
#include "compat/arch.h"
#include "compat/task.h"
#include "probe/return_watch.h"
#include "uapi/vmpin.h"

#ifdef CONFIG_HAVE_HW_BREAKPOINT

#define LEASE (VMPIN_WATCH_LEASE_S * HZ)
/* Some kernels walk all breakpoints of the node to add or remove one, so a user's are limited. */
#define WATCHES_PER_USER 1024

/* A thread has one watch at most, which leaves the other debug registers to debuggers. */
struct watch {
	struct hlist_node node;
	struct task_struct *task;
	struct perf_event *breakpoint;
	unsigned long address, expires;
	u64 execs, armed;
	bool hit;
};

static void expire_watches(struct work_struct *work);

static DEFINE_HASHTABLE(watches, 8);
static DEFINE_MUTEX(watches_lock);
static DECLARE_DELAYED_WORK(expiry, expire_watches);

static void on_hit(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct watch *watch = event->overflow_handler_context;

	WRITE_ONCE(watch->hit, true);
}

static void remove_watch(struct watch *watch)
{
	hash_del(&watch->node);
	unregister_hw_breakpoint(watch->breakpoint);
	atomic_dec(&vmpin_counted_pool(watch)->account->return_watches);
	put_task_struct(watch->task);
	vmpin_counted_put(watch);
}

static struct watch *add_watch(struct vmpin_account *account, struct task_struct *task,
			       const struct mm_struct *mm, unsigned long address)
{
	struct perf_event_attr attr;
	struct watch *watch;
	int err;

	if (atomic_read(&account->return_watches) >= WATCHES_PER_USER)
		return ERR_PTR(-ENOSPC);
	watch = vmpin_counted_new(&account->pools[VMPIN_POOL_STATE], sizeof(*watch), NULL);
	if (!watch)
		return ERR_PTR(-ENOMEM);
	ptrace_breakpoint_init(&attr);
	attr.bp_type = HW_BREAKPOINT_X;
	attr.bp_addr = address;
	attr.bp_len = VMPIN_ARCH_BREAKPOINT_LEN;
	attr.disabled = 1;
	watch->execs = vmpin_task_execs(task);
	watch->breakpoint = register_user_hw_breakpoint(&attr, on_hit, watch, task);
	if (IS_ERR(watch->breakpoint)) {
		err = PTR_ERR(watch->breakpoint);
		vmpin_counted_put(watch);
		return ERR_PTR(err);
	}
	get_task_struct(task);
	watch->task = task;
	watch->address = address;
	hash_add(watches, &watch->node, (unsigned long)task);
	atomic_inc(&account->return_watches);
	/*
	 * An exec of a set-uid program removes a task's perf events after it has changed the mm, so it
	 * cannot miss this one. The refresh enables the breakpoint for one hit.
	 */
	err = READ_ONCE(task->mm) == mm ? perf_event_refresh(watch->breakpoint, 1) : -ESRCH;
	if (err) {
		remove_watch(watch);
		return ERR_PTR(err);
	}
	watch->armed = ktime_get_ns();
	return watch;
}

static struct watch *find_watch(const struct task_struct *task)
{
	struct watch *watch;

	hash_for_each_possible(watches, watch, node, (unsigned long)task)
		if (watch->task == task)
			return watch;
	return NULL;
}

/* A breakpoint that perf has stopped for its own reasons, as at the task's exit, proves nothing. */
static bool is_unbroken(const struct watch *watch, unsigned long address)
{
	return !READ_ONCE(watch->hit) && watch->address == address &&
	       watch->execs == vmpin_task_execs(watch->task) &&
	       READ_ONCE(watch->breakpoint->state) >= PERF_EVENT_STATE_INACTIVE;
}

s64 vmpin_return_watch(struct vmpin_account *account, struct task_struct *task,
		       const struct mm_struct *mm, unsigned long address)
{
	struct watch *watch;
	s64 age = 0;

	if (address >= TASK_SIZE_OF(task))
		return -EFAULT;
	if (mutex_lock_killable(&watches_lock))
		return -EINTR;
	watch = find_watch(task);
	if (watch && is_unbroken(watch, address)) {
		age = ktime_get_ns() - watch->armed;
	} else {
		if (watch)
			remove_watch(watch);
		watch = add_watch(account, task, mm, address);
	}
	if (IS_ERR(watch)) {
		age = PTR_ERR(watch);
	} else {
		watch->expires = jiffies + LEASE;
		queue_delayed_work(vmpin_reaper, &expiry, LEASE);
	}
	mutex_unlock(&watches_lock);
	return age;
}

static void remove_watches(bool all)
{
	struct hlist_node *next;
	struct watch *watch;
	HLIST_HEAD(expired);
	int bucket;

	mutex_lock(&watches_lock);
	hash_for_each_safe(watches, bucket, next, watch, node) {
		if (all || time_after_eq(jiffies, watch->expires) || (watch->task->flags & PF_EXITING)) {
			hash_del(&watch->node);
			hlist_add_head(&watch->node, &expired);
		}
	}
	if (!hash_empty(watches))
		queue_delayed_work(vmpin_reaper, &expiry, LEASE / 4);
	mutex_unlock(&watches_lock);
	hlist_for_each_entry_safe(watch, next, &expired, node) {
		remove_watch(watch);
		cond_resched();
	}
}

static void expire_watches(struct work_struct *work)
{
	remove_watches(false);
}

/* Removing a breakpoint sleeps, so the reaper does it. It may find that this thread had none. */
void vmpin_return_watch_thread_exits(void)
{
	if (!hlist_empty(&watches[hash_min((unsigned long)current, HASH_BITS(watches))]))
		mod_delayed_work(vmpin_reaper, &expiry, 0);
}

void vmpin_return_watch_uninit(void)
{
	remove_watches(true);
	cancel_delayed_work_sync(&expiry);
}

#else

s64 vmpin_return_watch(struct vmpin_account *account, struct task_struct *task,
		       const struct mm_struct *mm, unsigned long address)
{
	return -EOPNOTSUPP;
}

void vmpin_return_watch_thread_exits(void)
{
}

void vmpin_return_watch_uninit(void)
{
}

#endif
