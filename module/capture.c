// SPDX-License-Identifier: GPL-2.0
/* The private queue behind the probes. Stuck locks and floods delay only their own captures. */
#include <linux/sched/mm.h>
#include <linux/wait.h>

#include "capture.h"
#include "lock.h"

/* How long a capture keeps its mm: waiting for the lock, and waiting for its turn in a flood. */
#define LOCK_DEADLINE		(HZ / 2)
#define TURN_DEADLINE		(5 * HZ)
/* After this much of a pass, the other users go first. */
#define TURN_NS			(10 * NSEC_PER_MSEC)

static void run_captures(struct work_struct *work);

struct workqueue_struct *vmpin_workqueue;
static DECLARE_DELAYED_WORK(capture_work, run_captures);
static DECLARE_WAIT_QUEUE_HEAD(capture_done);
/* In ticket order. Only the worker removes entries. */
static LIST_HEAD(queue);
static DEFINE_SPINLOCK(queue_lock);
static u64 last_ticket;
static u64 running_ticket;
static const struct vmpin_account *running_account;
static bool draining;

void vmpin_capture_queue(struct vmpin_capture *capture, struct vmpin_pool *pool,
			 struct mm_struct *mm,
			 void (*run)(struct vmpin_capture *, struct mm_struct *))
{
	unsigned long flags;

	if (mm)
		mmget(mm);
	capture->mm = mm;
	capture->account = pool->account;
	capture->run = run;
	capture->queued = jiffies;

	spin_lock_irqsave(&queue_lock, flags);
	capture->ticket = ++last_ticket;
	list_add_tail(&capture->node, &queue);
	list_add_tail(&capture->by_account, &capture->account->captures);
	spin_unlock_irqrestore(&queue_lock, flags);
	mod_delayed_work(vmpin_workqueue, &capture_work, 0);
}

static struct vmpin_capture *next_after(struct list_head *position)
{
	struct list_head *next;

	spin_lock_irq(&queue_lock);
	next = position->next;
	spin_unlock_irq(&queue_lock);
	return next == &queue ? NULL : list_entry(next, struct vmpin_capture, node);
}

static void finish(struct vmpin_capture *capture, bool lock_free)
{
	struct mm_struct *mm = capture->mm;

	spin_lock_irq(&queue_lock);
	list_del(&capture->node);
	list_del(&capture->by_account);
	running_account = capture->account;
	running_ticket = capture->ticket;
	spin_unlock_irq(&queue_lock);

	capture->run(capture, lock_free ? mm : NULL);
	/* The last user tears the address space down, which can block on a file system. */
	if (mm)
		mmput_async(mm);

	spin_lock_irq(&queue_lock);
	running_ticket = 0;
	spin_unlock_irq(&queue_lock);
	wake_up_all(&capture_done);
}

/* False if it has to wait for the mmap lock. */
static bool attempt(struct vmpin_capture *capture)
{
	bool lock_free = !capture->mm || vmpin_lock_is_free(capture->mm);

	if (READ_ONCE(draining) || time_after(jiffies, capture->queued + TURN_DEADLINE))
		finish(capture, false);
	else if (lock_free || time_after(jiffies, capture->queued + LOCK_DEADLINE))
		finish(capture, lock_free);
	else
		return false;
	return true;
}

static void run_captures(struct work_struct *work)
{
	/* Under a flood a pass would never end, and what it skipped would never be tried again. */
	u64 end = READ_ONCE(last_ticket);
	struct list_head *position = &queue;
	struct vmpin_capture *capture;
	unsigned long delay = 1;
	static u64 pass;

	pass++;
	while ((capture = next_after(position)) && capture->ticket <= end) {
		struct vmpin_account *account = capture->account;
		u64 began = ktime_get_ns();

		if (account->capture_pass != pass) {
			account->capture_pass = pass;
			account->capture_ns = 0;
		}
		if (account->capture_ns >= TURN_NS) {
			position = &capture->node;
			delay = 0;
		} else if (attempt(capture)) {
			account->capture_ns += ktime_get_ns() - began;
		} else {
			position = &capture->node;
		}
		cond_resched();
	}
	if (position != &queue)
		queue_delayed_work(vmpin_workqueue, &capture_work, delay);
}

static bool done_up_to(u64 ticket, struct vmpin_account *account)
{
	const struct vmpin_capture *oldest;
	bool done;

	spin_lock_irq(&queue_lock);
	if (account)
		oldest = list_first_entry_or_null(&account->captures, typeof(*oldest), by_account);
	else
		oldest = list_first_entry_or_null(&queue, typeof(*oldest), node);
	done = !oldest || oldest->ticket > ticket;
	if (running_ticket && running_ticket <= ticket && (!account || account == running_account))
		done = false;
	spin_unlock_irq(&queue_lock);
	return done;
}

void vmpin_capture_wait(struct vmpin_account *account)
{
	u64 ticket = READ_ONCE(last_ticket);

	wait_event_killable_timeout(capture_done, done_up_to(ticket, account), HZ);
}

void vmpin_capture_drain(void)
{
	WRITE_ONCE(draining, true);
	wait_event(capture_done, done_up_to(U64_MAX, NULL));
	cancel_delayed_work_sync(&capture_work);
}

int __init vmpin_capture_init(void)
{
	vmpin_workqueue = alloc_workqueue("vmpin", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return vmpin_workqueue ? 0 : -ENOMEM;
}

void vmpin_capture_uninit(void)
{
	destroy_workqueue(vmpin_workqueue);
}
