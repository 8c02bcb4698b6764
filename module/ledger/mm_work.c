// SPDX-License-Identifier: GPL-2.0
/*
 * Do work on an address space for a probe that lacks the time, or cannot take the mmap lock.
 *
 * The worker holds no user of the mm, or the memory would outlive the parent's wait(). Instead, the
 * probe on exit_mmap() waits for the step under way, and takes the remaining steps in the dying
 * process. All evidence about a dying process's mappings is gathered in such steps.
 */
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/wait.h>

#include "ledger/mm_work.h"
#include "mm/lock.h"

/* A large process's fork holds the mmap lock for seconds. After this long, the work gives up. */
#define LOCK_DEADLINE	(10 * HZ)
#define STEP_COST	2000
/* No cgroup pays for the worker, so after one second a user gets only a tenth of its time. */
#define USER_SHARE	10
#define USER_CREDIT_NS	(USER_SHARE * NSEC_PER_SEC)

static void run_queue(struct work_struct *work);

static DECLARE_DELAYED_WORK(worker, run_queue);
static DECLARE_WAIT_QUEUE_HEAD(work_done);
/* The spaces that have work take turns in this queue, so a flood delays only its own space. */
static LIST_HEAD(queue);
static unsigned long queue_length;
static const struct vmpin_space *running;
static DEFINE_SPINLOCK(queue_lock);
/* The worker holds this lock during a step. It nests outside queue_lock. */
static DEFINE_SPINLOCK(step_lock);
static bool stopped;

static int step(struct vmpin_mm_work *item, struct mm_struct *mm)
{
	struct vmpin_budget budget = VMPIN_BUDGET;
	int err;

	if (!vmpin_lock_try(mm))
		return -EBUSY;
	err = item->step(item, mm, &budget);
	mmap_read_unlock(mm);
	return err;
}

static bool is_unfinished(int err)
{
	return err == -EAGAIN || err == -EBUSY || err == -EDQUOT;
}

static void end(struct vmpin_mm_work *item, int err)
{
	struct vmpin_account *account = item->account;

	item->end(item, err);
	atomic_dec(&vmpin_quota_node.nr_mm_work);
	if (atomic_dec_and_test(&account->nr_mm_work))
		wake_up_all(&work_done);
}

void vmpin_mm_work_start(struct vmpin_mm_work *item, struct mm_struct *mm, bool now)
{
	int err = now ? step(item, mm) : -EAGAIN;
	struct vmpin_space *space = is_unfinished(err) ? vmpin_space_make(mm, item->account) : NULL;
	unsigned long flags;

	if (!space) {
		item->end(item, err);
		return;
	}
	atomic_inc(&item->account->nr_mm_work);
	atomic_inc(&vmpin_quota_node.nr_mm_work);

	spin_lock_irqsave(&queue_lock, flags);
	list_add_tail(&item->node, &space->mm_work);
	if (list_empty(&space->in_queue)) {
		space->last_step = jiffies;
		list_add_tail(&space->in_queue, &queue);
		queue_length++;
	}
	if (!stopped)
		mod_delayed_work(vmpin_worker, &worker, 0);
	spin_unlock_irqrestore(&queue_lock, flags);
}

static void leave_queue(struct vmpin_space *space)
{
	lockdep_assert_held(&queue_lock);
	if (!list_empty(&space->in_queue))
		queue_length--;
	list_del_init(&space->in_queue);
}

/* Only the worker calls this. Return -EDQUOT if the item's user has used up their share for now. */
static int step_within_share(struct vmpin_mm_work *item, struct mm_struct *mm)
{
	struct vmpin_account *account = item->account;
	u64 began = ktime_get_ns();
	int err;

	if (account->mm_work_paid_at > began + USER_CREDIT_NS)
		return -EDQUOT;
	err = step(item, mm);
	account->mm_work_paid_at = max(account->mm_work_paid_at, began) +
				   USER_SHARE * (ktime_get_ns() - began);
	return err;
}

/* Take a step for the space whose turn it is. Return false if that space had to wait. */
static bool run_next_step(void)
{
	struct vmpin_mm_work *item = NULL;
	struct vmpin_space *space;
	bool over;
	int err;

	spin_lock(&step_lock);
	spin_lock_irq(&queue_lock);
	space = stopped ? NULL : list_first_entry_or_null(&queue, struct vmpin_space, in_queue);
	if (space) {
		list_move_tail(&space->in_queue, &queue);
		item = list_first_entry(&space->mm_work, struct vmpin_mm_work, node);
	}
	running = space;
	spin_unlock_irq(&queue_lock);
	if (!space) {
		spin_unlock(&step_lock);
		return false;
	}

	/* With kprobes switched off, exit_mmap() would not wait for this step. */
	err = vmpin_kprobes_fire() && atomic_read(&space->mm->mm_users) ?
	      step_within_share(item, space->mm) : -EBUSY;

	spin_lock_irq(&queue_lock);
	if (err != -EBUSY)
		space->last_step = jiffies;
	over = !is_unfinished(err) || time_after(jiffies, space->last_step + LOCK_DEADLINE);
	if (over)
		list_del(&item->node);
	if (list_empty(&space->mm_work))
		leave_queue(space);
	running = NULL;
	spin_unlock_irq(&queue_lock);
	spin_unlock(&step_lock);

	if (over)
		end(item, err);
	return over || err == -EAGAIN;
}

static void run_queue(struct work_struct *work)
{
	unsigned long in_vain = 0;

	while (in_vain < READ_ONCE(queue_length)) {
		in_vain = run_next_step() ? 0 : in_vain + 1;
		cond_resched();
	}
	spin_lock_irq(&queue_lock);
	if (queue_length && !stopped)
		queue_delayed_work(vmpin_worker, &worker, 1);
	spin_unlock_irq(&queue_lock);
}

/*
 * The mappings of an mm that has reached exit_mmap() no longer change, so these steps take no lock.
 * The mmap lock is not always available there, because khugepaged may still be waiting for it.
 */
static void take_last_steps(struct vmpin_space *space)
{
	struct vmpin_budget budget = VMPIN_BUDGET;
	struct vmpin_mm_work *item;
	int err;

	/* Start with the latest item, which describes the death, and then take turns. */
	while (!list_empty(&space->mm_work) && vmpin_budget_spend(&budget, STEP_COST)) {
		item = list_last_entry(&space->mm_work, struct vmpin_mm_work, node);
		rcu_read_lock();
		err = item->step(item, space->mm, &budget);
		rcu_read_unlock();
		if (is_unfinished(err)) {
			list_move(&item->node, &space->mm_work);
		} else {
			list_del(&item->node);
			end(item, err);
		}
	}
}

void vmpin_mm_work_finish(struct vmpin_space *space)
{
	bool under_way, may_step;
	unsigned long flags;

	/* A space stays queued during its step, and only a user of the mm can queue it again. */
	if (list_empty_careful(&space->in_queue))
		return;
	spin_lock_irqsave(&queue_lock, flags);
	leave_queue(space);
	under_way = running == space;
	/* A driver can drop the last user so late in an exit that files can no longer be named. */
	may_step = !stopped && current->fs;
	spin_unlock_irqrestore(&queue_lock, flags);
	if (under_way) {
		spin_lock(&step_lock);
		spin_unlock(&step_lock);
	}
	if (may_step)
		take_last_steps(space);
}

void vmpin_mm_work_cancel_all(struct vmpin_space *space)
{
	struct vmpin_mm_work *item, *next;

	list_for_each_entry_safe(item, next, &space->mm_work, node) {
		end(item, -ESRCH);
		cond_resched();
	}
}

void vmpin_mm_work_wait(struct vmpin_account *account)
{
	account = account ?: &vmpin_quota_node;
	wait_event_killable_timeout(work_done, !atomic_read(&account->nr_mm_work), HZ);
}

void vmpin_mm_work_stop(void)
{
	spin_lock_irq(&queue_lock);
	stopped = true;
	spin_unlock_irq(&queue_lock);
	cancel_delayed_work_sync(&worker);
}
