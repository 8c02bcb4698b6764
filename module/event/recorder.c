// SPDX-License-Identifier: GPL-2.0
/* The flight recorder: failures in order, repeats as a count, and each user within a quota. */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/sched/signal.h>

#include "base/counted.h"
#include "event/recorder.h"

#define SKIPPED_A_HOLD	256
/* When room is needed, an event that is this old goes before any younger one. */
#define OLD_NS		(24 * 3600 * NSEC_PER_SEC)
/* A flood of failures leaves this part of a user's events to each weight that may be an error. */
#define RESERVED_PART	8

static struct rb_root events = RB_ROOT;
static DEFINE_HASHTABLE(failures, 12);
static DEFINE_SPINLOCK(events_lock);
static u64 last_stamp;
static void (*tell_news)(const struct vmpin_actor *actor);

/* Taken from the clock, because a counter would tell one user of another's failures. */
static u64 next_stamp(void)
{
	lockdep_assert_held(&events_lock);
	last_stamp = max(last_stamp + 1, ktime_get_ns());
	return last_stamp;
}

u64 vmpin_recorder_stamp(void)
{
	u64 stamp;

	spin_lock_irq(&events_lock);
	stamp = next_stamp();
	spin_unlock_irq(&events_lock);
	return stamp;
}

static struct vmpin_account *account_of(const struct vmpin_event *event)
{
	return vmpin_counted_pool(event)->account;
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
	if (!vmpin_event_is_failure(event) || vmpin_event_is_trial(event) ||
	    (event->rung && event->stamp - event->rung < NSEC_PER_SEC))
		return;
	event->rung = event->stamp;
	tell_news(event->actor);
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
	vmpin_counted_put(event);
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

	for (weight = 0; weight < (incoming == VMPIN_KILLED ? VMPIN_FAILURE : VMPIN_WEIGHTS);
	     weight++) {
		event = oldest(account, weight);
		if (event && event->tally.last_time + OLD_NS < now)
			return event;
	}
	for (weight = VMPIN_CLEAN_EXIT; weight <= VMPIN_KILLED; weight++) {
		event = oldest(account, weight);
		if (event || incoming == weight)
			return event;
	}
	for (weight = VMPIN_FAILED_EXIT; weight < VMPIN_FAILURE; weight++)
		if (account->nr_by_weight[weight] > account->nr_events / RESERVED_PART)
			break;
	return oldest(account, weight);
}

static bool evict_one(struct vmpin_account *account, enum vmpin_weight incoming)
{
	struct vmpin_event *event = least_needed(account, incoming);

	/* While a visit holds it, dropping it frees nothing, and a flood would drop them all. */
	if (!event || !READ_ONCE(event->examined))
		return false;
	vmpin_quota_event_lost(account, event->weight, event->tally.last_time);
	drop(event);
	return true;
}

/* An eighth stays free, for what visits add to events that are already in. */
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

int vmpin_recorder_admit(struct vmpin_account *account, const struct vmpin_failure *failure,
			 enum vmpin_weight weight)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&events_lock, flags);
	if (count_repeat(failure))
		err = -EEXIST;
	/* Only a failure may use the eighth that stays free. */
	else if (!make_room(account, weight) && weight != VMPIN_FAILURE)
		err = -ENOSPC;
	spin_unlock_irqrestore(&events_lock, flags);
	return err;
}

void vmpin_recorder_add(struct vmpin_event *event)
{
	unsigned long flags;
	bool repeat;

	/* Only its reader wants it, and that reader may have been killed. */
	if (vmpin_event_is_trial(event))
		event->weight = VMPIN_CLEAN_EXIT;
	event->tally.count = 1;
	event->tally.first_time = ktime_get_real_ns();
	event->tally.last_time = event->tally.first_time;

	spin_lock_irqsave(&events_lock, flags);
	/* Another thread may have failed in the same way since this one began. */
	repeat = count_repeat(&event->failure);
	if (!repeat) {
		link_event(event);
		changed(event);
	}
	spin_unlock_irqrestore(&events_lock, flags);
	if (repeat)
		vmpin_counted_put(event);
}

static void set_weight(struct vmpin_event *event, enum vmpin_weight weight)
{
	if (vmpin_event_is_trial(event))
		return;
	if (!list_empty(&event->by_age)) {
		account_of(event)->nr_by_weight[event->weight]--;
		account_of(event)->nr_by_weight[weight]++;
		list_move_tail(&event->by_age, &account_of(event)->events[weight]);
	}
	event->weight = weight;
}

/* An event is freed under the lock, and each link of its chains adds to that. */
#define MAX_KILL_LINKS (4 * VMPIN_MAX_THREADS)

static bool add_sample(struct vmpin_event *event, struct vmpin_sample *sample)
{
	struct vmpin_kill *kill = event->kill;
	bool room;

	/* Its own earlier samples must not go to make room for this one. */
	WRITE_ONCE(event->examined, false);
	room = make_room(account_of(event), VMPIN_KILLED);
	WRITE_ONCE(event->examined, true);
	if (!room || kill->nr_samples == VMPIN_MAX_THREADS || kill->nr_links >= MAX_KILL_LINKS)
		return false;
	kill->nr_samples++;
	if (sample->site && sample->site->chain)
		kill->nr_links += sample->site->chain->count;
	sample->next = kill->samples;
	/* Pairs with vmpin_kill_samples(). */
	smp_store_release(&kill->samples, vmpin_counted_get(sample));
	return true;
}

bool vmpin_recorder_add_sample(const struct vmpin_failure *failure, struct vmpin_sample *sample,
			       bool may_hang)
{
	struct vmpin_event *event;
	unsigned long flags;
	bool added;

	spin_lock_irqsave(&events_lock, flags);
	event = find(failure);
	if (event && may_hang)
		set_weight(event, VMPIN_MAY_HAVE_HUNG);
	added = event && add_sample(event, sample);
	spin_unlock_irqrestore(&events_lock, flags);
	return added;
}

void vmpin_recorder_set_recovered(const struct vmpin_failure *failure)
{
	struct vmpin_event *event;
	unsigned long flags;

	spin_lock_irqsave(&events_lock, flags);
	event = find(failure);
	if (event)
		event->tally.recovered = true;
	spin_unlock_irqrestore(&events_lock, flags);
}

void vmpin_recorder_set_weight(struct vmpin_event *event, enum vmpin_weight weight)
{
	unsigned long flags;

	spin_lock_irqsave(&events_lock, flags);
	set_weight(event, weight);
	spin_unlock_irqrestore(&events_lock, flags);
}

void vmpin_recorder_forget(const struct vmpin_event *event)
{
	spin_lock_irq(&events_lock);
	if (!list_empty(&event->by_age))
		drop((struct vmpin_event *)event);
	spin_unlock_irq(&events_lock);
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

const struct vmpin_event *vmpin_recorder_next(struct vmpin_event_cursor *cursor,
					      struct vmpin_event_tally *tally)
{
	const struct vmpin_event *found = NULL;
	struct vmpin_event *event;
	unsigned int skipped = 0;

	spin_lock_irq(&events_lock);
	event = first_after(cursor->after_id);
	while (event && event->id <= cursor->last_id) {
		if (cursor->accepts(event, cursor->context)) {
			found = vmpin_counted_get(event);
			*tally = event->tally;
			break;
		}
		cursor->after_id = event->id;
		if (++skipped % SKIPPED_A_HOLD) {
			event = event_of(rb_next(&event->by_id));
			continue;
		}
		spin_unlock_irq(&events_lock);
		cond_resched();
		spin_lock_irq(&events_lock);
		event = first_after(cursor->after_id);
	}
	spin_unlock_irq(&events_lock);
	return found;
}

void __init vmpin_recorder_init(void (*news)(const struct vmpin_actor *actor))
{
	tell_news = news;
}

void vmpin_recorder_uninit(void)
{
	while (events.rb_node) {
		drop(event_of(events.rb_node));
		cond_resched();
	}
}
