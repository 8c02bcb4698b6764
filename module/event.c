// SPDX-License-Identifier: GPL-2.0
/* The flight recorder: failures in order, repeats as a count, and each user within a quota. */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/sched/signal.h>

#include "event.h"
#include "examine.h"
#include "listener.h"
#include "share.h"
#include "site.h"

#define SKIPPED_A_HOLD	256
/* When room is needed, an event that is this old goes before any younger one. */
#define OLD_NS		(24 * 3600 * NSEC_PER_SEC)
/* A flood of failures leaves this part of a user's events to each weight that may be an error. */
#define RESERVED_PART	8

static struct rb_root events = RB_ROOT;
static DEFINE_HASHTABLE(failures, 12);
static DEFINE_SPINLOCK(events_lock);
static u64 last_stamp;

static void release(const void *object)
{
	const struct vmpin_event *event = object;

	put_pid(event->failure.target);
	vmpin_share_put(event->actor);
	vmpin_share_put(event->target);
	vmpin_share_put(event->site);
	vmpin_share_put(event->fault_site);
	vmpin_share_put(event->hole.value);
	vmpin_share_put(event->tasks);
	vmpin_share_put(event->cgroup);
	vmpin_share_put(event->shortage);
	vmpin_share_put(event->ending);
	vmpin_usage_put(&event->usage);
	vmpin_relation_put(&event->relation);
	vmpin_examine_put(&event->findings);
}

static const struct vmpin_share_ops event_ops = { .release = release };

/* Taken from the clock, because a counter would tell one user of another's failures. */
static u64 next_stamp(void)
{
	lockdep_assert_held(&events_lock);
	last_stamp = max(last_stamp + 1, ktime_get_ns());
	return last_stamp;
}

u64 vmpin_event_stamp(void)
{
	u64 stamp;

	spin_lock_irq(&events_lock);
	stamp = next_stamp();
	spin_unlock_irq(&events_lock);
	return stamp;
}

static struct vmpin_account *account_of(const struct vmpin_event *event)
{
	return vmpin_share_pool(event)->account;
}

static struct list_head *list_of(const struct vmpin_event *event)
{
	return &account_of(event)->events[event->weight];
}

static u32 hash_of(const struct vmpin_failure *failure)
{
	return jhash2((const u32 *)failure, sizeof(*failure) / sizeof(u32), 0);
}

static void changed(struct vmpin_event *event)
{
	event->stamp = next_stamp();
	if (event->failure.kind == VMPIN_EVENT_KIND_EXIT ||
	    (event->rung && event->stamp - event->rung < NSEC_PER_SEC))
		return;
	event->rung = event->stamp;
	vmpin_listener_ring(event->actor);
}

static struct vmpin_event *find(const struct vmpin_failure *failure)
{
	struct vmpin_event *event;

	lockdep_assert_held(&events_lock);
	hash_for_each_possible(failures, event, by_failure, hash_of(failure))
		if (!memcmp(&event->failure, failure, sizeof(*failure)))
			break;
	return event;
}

static bool count_repeat(const struct vmpin_failure *failure)
{
	struct vmpin_event *event = find(failure);

	if (!event)
		return false;
	event->tally.count++;
	event->tally.last_time = ktime_get_real_ns();
	event->tally.recovered = false;
	list_move_tail(&event->by_age, list_of(event));
	changed(event);
	return true;
}

static void link_event(struct vmpin_event *event)
{
	struct rb_node *last = rb_last(&events);

	event->id = next_stamp();
	rb_link_node(&event->by_id, last, last ? &last->rb_right : &events.rb_node);
	rb_insert_color(&event->by_id, &events);
	hash_add(failures, &event->by_failure, hash_of(&event->failure));
	list_add_tail(&event->by_age, list_of(event));
	account_of(event)->nr_by_weight[event->weight]++;
	account_of(event)->nr_events++;
	vmpin_quota_node.nr_events++;
}

static void drop(struct vmpin_event *event)
{
	rb_erase(&event->by_id, &events);
	hash_del(&event->by_failure);
	list_del_init(&event->by_age);
	account_of(event)->nr_by_weight[event->weight]--;
	account_of(event)->nr_events--;
	vmpin_quota_node.nr_events--;
	vmpin_share_put(event);
}

static struct vmpin_event *oldest(struct vmpin_account *account, enum vmpin_weight weight)
{
	return list_first_entry_or_null(&account->events[weight], struct vmpin_event, by_age);
}

static struct vmpin_event *least_needed(struct vmpin_account *account, enum vmpin_weight incoming)
{
	u64 now = ktime_get_real_ns();
	enum vmpin_weight weight;
	struct vmpin_event *event;

	for (weight = 0; weight < VMPIN_WEIGHTS; weight++) {
		event = oldest(account, weight);
		if (event && event->tally.last_time + OLD_NS < now)
			return event;
	}
	event = oldest(account, VMPIN_CLEAN_EXIT);
	if (event || incoming == VMPIN_CLEAN_EXIT)
		return event;
	for (weight = VMPIN_FAILED_EXIT; weight < VMPIN_FAILURE; weight++)
		if (account->nr_by_weight[weight] > account->nr_events / RESERVED_PART)
			break;
	return oldest(account, weight);
}

static bool evict_one(struct vmpin_account *account, enum vmpin_weight incoming)
{
	struct vmpin_event *event = least_needed(account, incoming);

	/* While the worker holds it, dropping it frees nothing, and a flood would drop them all. */
	if (!event || (event->failure.kind != VMPIN_EVENT_KIND_EXIT && !READ_ONCE(event->examined)))
		return false;
	vmpin_quota_event_lost(account, event->weight, event->tally.last_time);
	drop(event);
	return true;
}

/* An eighth stays free, for what the worker adds to events that are already in. */
static bool crowded(const struct vmpin_account *account)
{
	long limit = vmpin_quota_limit(account, VMPIN_POOL_EVIDENCE);

	return vmpin_quota_used(account, VMPIN_POOL_EVIDENCE) > limit - limit / 8;
}

/* A user pays with their own events, unless the whole node is full and another holds more. */
static bool make_room(struct vmpin_account *account, enum vmpin_weight weight)
{
	struct vmpin_account *largest;

	while (crowded(account))
		if (!evict_one(account, weight))
			return false;
	if (!crowded(&vmpin_quota_node))
		return true;
	largest = vmpin_quota_largest(VMPIN_POOL_EVIDENCE);
	while (crowded(&vmpin_quota_node))
		if (!evict_one(largest, weight))
			return false;
	return true;
}

struct vmpin_event *vmpin_event_begin_for(struct task_struct *task, struct mm_struct *mm,
					  struct vmpin_failure *failure, enum vmpin_weight weight)
{
	struct vmpin_account *account = vmpin_quota_task_account(task);
	struct vmpin_pool *pool = &account->pools[VMPIN_POOL_EVIDENCE];
	struct vmpin_event *event = NULL;
	unsigned long flags;
	bool repeat, room;

	failure->process = task_tgid(task);

	spin_lock_irqsave(&events_lock, flags);
	repeat = count_repeat(failure);
	room = repeat || make_room(account, weight);
	spin_unlock_irqrestore(&events_lock, flags);
	if (repeat)
		return NULL;

	/* Only a failure may use the eighth that stays free. */
	if (room || weight == VMPIN_FAILURE)
		event = vmpin_share_private(pool, sizeof(*event), &event_ops);
	if (event)
		event->actor = vmpin_actor_of(task, mm, pool);
	if (!event || !event->actor) {
		vmpin_quota_event_lost(account, weight, ktime_get_real_ns());
		vmpin_share_put(event);
		return NULL;
	}
	event->failure = *failure;
	event->failure.process = event->actor->pid;
	get_pid(failure->target);
	event->weight = weight;
	if (failure->kind != VMPIN_EVENT_KIND_EXIT)
		event->ending = vmpin_process_get_ending(task);
	INIT_LIST_HEAD(&event->by_age);
	event->has_usage = mm;
	if (mm)
		vmpin_usage_read(&event->usage, task, mm);
	if (task == current && failure->kind != VMPIN_EVENT_KIND_EXIT &&
	    failure->kind != VMPIN_EVENT_KIND_OOM)
		event->site = vmpin_site_capture(pool, NULL);
	return event;
}

static void examine(struct vmpin_capture *capture, struct mm_struct *mm)
{
	struct vmpin_event *event = container_of(capture, struct vmpin_event, capture);

	vmpin_examine(event, mm);
	/* Pairs with vmpin_event_findings(). */
	smp_store_release(&event->examined, true);
	vmpin_share_put(event);
}

void vmpin_event_submit(struct vmpin_event *event, struct mm_struct *mm)
{
	unsigned long flags;
	bool repeat;

	event->tally.count = 1;
	event->tally.first_time = ktime_get_real_ns();
	event->tally.last_time = event->tally.first_time;
	/* Queued first: a query that finds the event must also find the capture to wait for. */
	if (event->failure.kind != VMPIN_EVENT_KIND_EXIT)
		vmpin_capture_queue(&vmpin_share_get(event)->capture, vmpin_share_pool(event), mm,
				    examine);

	spin_lock_irqsave(&events_lock, flags);
	/* Another thread may have failed in the same way since this one began. */
	repeat = count_repeat(&event->failure);
	if (!repeat) {
		link_event(event);
		changed(event);
	}
	spin_unlock_irqrestore(&events_lock, flags);
	if (repeat)
		vmpin_share_put(event);
}

void vmpin_event_hole_fault(const struct vmpin_range *hole, unsigned long address, int signal)
{
	const struct vmpin_origin *origin = hole->value;
	struct vmpin_failure failure = {
		.kind = VMPIN_EVENT_KIND_HOLE_FAULT,
		.where = origin->vma.start,
		.call = signal ? VMPIN_CALL_NONE : VMPIN_CALL_SYSCALL,
		.request = signal ? 0 : vmpin_arch_syscall_nr(),
		.error = signal ? 0 : EFAULT,
	};
	struct vmpin_event *event = vmpin_event_begin(&failure, VMPIN_FAILURE);

	if (!event) {
		vmpin_share_put(origin);
		return;
	}
	event->hole = *hole;
	event->has_address = true;
	event->address = address;
	event->signal = signal;
	event->signal_code = signal ? SEGV_MAPERR : 0;
	vmpin_event_submit(event, NULL);
}

void vmpin_event_detail_lost(const struct vmpin_event *event)
{
	vmpin_quota_detail_lost(account_of(event));
}

void vmpin_event_set_recovered(const struct vmpin_failure *failure)
{
	struct vmpin_event *event;
	unsigned long flags;

	spin_lock_irqsave(&events_lock, flags);
	event = find(failure);
	if (event)
		event->tally.recovered = true;
	spin_unlock_irqrestore(&events_lock, flags);
}

void vmpin_event_set_weight(struct vmpin_event *event, enum vmpin_weight weight)
{
	spin_lock_irq(&events_lock);
	if (!list_empty(&event->by_age)) {
		account_of(event)->nr_by_weight[event->weight]--;
		account_of(event)->nr_by_weight[weight]++;
		list_move_tail(&event->by_age, &account_of(event)->events[weight]);
	}
	event->weight = weight;
	spin_unlock_irq(&events_lock);
}

static bool has_tag(const struct vmpin_actor *actor, u64 tag)
{
	int i;

	for (i = 0; i < VMPIN_MAX_TAGS; i++)
		if (actor->lineage.tags[i] == tag)
			return true;
	return false;
}

static bool matches(const struct vmpin_event *event, const struct vmpin_event_filter *filter,
		    const struct vmpin_reader *reader)
{
	bool is_exit = event->failure.kind == VMPIN_EVENT_KIND_EXIT;

	return event->stamp > filter->after_stamp && event->tally.last_time >= filter->since &&
	       (filter->exits || !is_exit) &&
	       (!filter->tag || has_tag(event->actor, filter->tag)) &&
	       (!filter->pid || vmpin_reader_pid(reader, event->actor->pid) == filter->pid) &&
	       (vmpin_reader_sees(reader, event->actor) ||
		(filter->withheld && !is_exit && vmpin_reader_owns(reader, event->actor)));
}

static struct vmpin_event *event_of(struct rb_node *node)
{
	return rb_entry_safe(node, struct vmpin_event, by_id);
}

static struct vmpin_event *first_after(u64 id)
{
	struct rb_node *node = events.rb_node, *first = NULL;

	while (node) {
		if (event_of(node)->id > id) {
			first = node;
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	return event_of(first);
}

const struct vmpin_event *vmpin_event_next(struct vmpin_event_filter *filter,
					   const struct vmpin_reader *reader,
					   struct vmpin_event_tally *tally)
{
	const struct vmpin_event *found = NULL;
	struct vmpin_event *event;
	unsigned int skipped = 0;

	spin_lock_irq(&events_lock);
	event = first_after(filter->after_id);
	while (event && event->id <= filter->last_id) {
		if (matches(event, filter, reader)) {
			found = vmpin_share_get(event);
			*tally = event->tally;
			break;
		}
		filter->after_id = event->id;
		if (++skipped % SKIPPED_A_HOLD) {
			event = event_of(rb_next(&event->by_id));
			continue;
		}
		spin_unlock_irq(&events_lock);
		cond_resched();
		spin_lock_irq(&events_lock);
		event = first_after(filter->after_id);
	}
	spin_unlock_irq(&events_lock);
	return found;
}

void vmpin_event_uninit(void)
{
	while (events.rb_node) {
		drop(event_of(events.rb_node));
		cond_resched();
	}
}
