// SPDX-License-Identifier: GPL-2.0
/*
 * Keep the events in order, count their repeats, and hold each user within a quota.
 *
 * A repeat takes only the lock of its event's bucket. The recorder's lock, which all CPUs share and
 * which nests outside a bucket's lock, is held for one insertion or removal at a time.
 */
#include <linux/jhash.h>
#include <linux/sched/signal.h>

#include "base/bucket.h"
#include "base/counted.h"
#include "event/recorder.h"

#define SKIPPED_A_HOLD	32
#define EVICTION_COST	10000
/* A repeat moves its event to the young end of its list at most this often. */
#define AGE_STEP_NS	(50 * NSEC_PER_MSEC)
/* When room is needed, an event that is this old goes before any younger one. */
#define OLD_NS		(24 * 3600 * NSEC_PER_SEC)
/* A flood of failures leaves this fraction of the events to each weight that may be an error. */
#define RESERVED_PART	8

static struct rb_root events = RB_ROOT;
static struct vmpin_bucket failures[1 << 12];
static DEFINE_SPINLOCK(events_lock);
static u64 last_stamp;
static void (*tell_news)(const struct vmpin_actor *actor);

/* Stamps come from the clock, because a counter would tell one user of another user's failures. */
static u64 next_stamp(void)
{
	lockdep_assert_held(&events_lock);
	WRITE_ONCE(last_stamp, max(last_stamp + 1, ktime_get_ns()));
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

static struct vmpin_bucket *bucket_of(const struct vmpin_failure *failure)
{
	return vmpin_bucket_of(failures, jhash2((const u32 *)failure, sizeof(*failure) / sizeof(u32),
						vmpin_hash_seed));
}

static struct vmpin_event *find(struct vmpin_bucket *bucket, const struct vmpin_failure *failure)
{
	struct vmpin_event *event;

	lockdep_assert_held(&bucket->lock);
	hlist_for_each_entry(event, &bucket->head, by_failure)
		if (!memcmp(&event->failure, failure, sizeof(*failure)))
			break;
	return event;
}

static void announce(const struct vmpin_event *event)
{
	if (vmpin_event_is_failure(event) && !vmpin_event_is_trial(event))
		tell_news(event->actor);
}

static void make_youngest(struct vmpin_event *event)
{
	unsigned long flags;

	spin_lock_irqsave(&events_lock, flags);
	if (!list_empty(&event->by_age))
		list_move_tail(&event->by_age, list_of(event));
	spin_unlock_irqrestore(&events_lock, flags);
}

/* Return true, and restart the period, if @period has passed since *@last. */
static bool is_due(u64 *last, u64 now, u64 period)
{
	if (now - *last < period)
		return false;
	*last = now;
	return true;
}

static bool count_repeat(const struct vmpin_failure *failure)
{
	struct vmpin_bucket *bucket = bucket_of(failure);
	bool ages = false, announces = false;
	struct vmpin_event *event;
	unsigned long flags;

	spin_lock_irqsave(&bucket->lock, flags);
	event = vmpin_counted_get(find(bucket, failure));
	if (event) {
		event->tally.count++;
		event->tally.last_time = ktime_get_real_ns();
		event->tally.recovered = false;
		/* Readers take this lock too, so none misses a change older than its stamp. */
		event->stamp = max3(event->stamp, READ_ONCE(last_stamp) + 1, ktime_get_ns());
		ages = is_due(&event->aged, event->stamp, AGE_STEP_NS);
		announces = is_due(&event->announced, event->stamp, NSEC_PER_SEC);
	}
	spin_unlock_irqrestore(&bucket->lock, flags);
	if (ages)
		make_youngest(event);
	if (announces)
		announce(event);
	vmpin_counted_put(event);
	return event;
}

/* Return false if another thread has recorded the same failure meanwhile. */
static bool link_event(struct vmpin_event *event)
{
	struct vmpin_bucket *bucket = bucket_of(&event->failure);
	struct rb_node *last;
	unsigned long flags;
	bool is_new;

	spin_lock_irqsave(&events_lock, flags);
	spin_lock(&bucket->lock);
	is_new = !find(bucket, &event->failure);
	if (is_new) {
		event->id = next_stamp();
		event->stamp = event->id;
		event->aged = event->id;
		event->announced = event->id;
		hlist_add_head(&event->by_failure, &bucket->head);
		last = rb_last(&events);
		rb_link_node(&event->by_id, last, last ? &last->rb_right : &events.rb_node);
		rb_insert_color(&event->by_id, &events);
		list_add_tail(&vmpin_counted_get(event)->by_age, list_of(event));
		account_of(event)->nr_by_weight[event->weight]++;
		account_of(event)->nr_events++;
		vmpin_quota_node.nr_events++;
	}
	spin_unlock(&bucket->lock);
	spin_unlock_irqrestore(&events_lock, flags);
	return is_new;
}

/* The caller gets the recorder's reference, and drops the reference after unlocking. */
static void unlink_event(struct vmpin_event *event)
{
	struct vmpin_bucket *bucket = bucket_of(&event->failure);

	spin_lock(&bucket->lock);
	hlist_del(&event->by_failure);
	spin_unlock(&bucket->lock);
	rb_erase(&event->by_id, &events);
	list_del_init(&event->by_age);
	account_of(event)->nr_by_weight[event->weight]--;
	account_of(event)->nr_events--;
	vmpin_quota_node.nr_events--;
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
		if (event && READ_ONCE(event->tally.last_time) + OLD_NS < now)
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

/* Return the reference to the evicted event, or NULL if no event may be evicted. */
static struct vmpin_event *evict_one(struct vmpin_account *account, enum vmpin_weight incoming,
				     const struct vmpin_event *spared)
{
	struct vmpin_event *event;
	unsigned long flags;

	spin_lock_irqsave(&events_lock, flags);
	event = least_needed(account, incoming);
	/* Evicting an event that mm work still holds frees nothing, so a flood would evict all. */
	if (event && event != spared && READ_ONCE(event->evidence_ready)) {
		unlink_event(event);
		vmpin_quota_event_lost(account, event->weight, event->tally.last_time);
	} else {
		event = NULL;
	}
	spin_unlock_irqrestore(&events_lock, flags);
	return event;
}

/* An eighth of the quota stays free, for the evidence that mm work adds to recorded events. */
static bool crowded(const struct vmpin_account *account)
{
	long limit = vmpin_quota_limit(account, VMPIN_POOL_EVIDENCE);

	return vmpin_quota_used(account, VMPIN_POOL_EVIDENCE) > limit - limit / 8;
}

/*
 * Evict the user's own events, unless the whole node is full and another user holds more. If the
 * budget ends, or the worker has yet to free an evicted event, the free eighth bridges the gap.
 */
static bool make_room(struct vmpin_account *account, enum vmpin_weight weight,
		      const struct vmpin_event *spared)
{
	struct vmpin_budget budget = VMPIN_BUDGET;
	struct vmpin_account *largest = NULL;
	struct vmpin_event *event;
	bool freed = true;

	while (freed && (crowded(account) || crowded(&vmpin_quota_node)) &&
	       vmpin_budget_spend(&budget, EVICTION_COST)) {
		bool own = crowded(account);

		if (!own && !largest)
			largest = vmpin_quota_largest(VMPIN_POOL_EVIDENCE);
		event = evict_one(own ? account : largest, weight, spared);
		if (!event)
			return false;
		freed = !vmpin_kill_is_large(event->kill);
		vmpin_counted_put(event);
	}
	return true;
}

int vmpin_recorder_admit(struct vmpin_account *account, const struct vmpin_failure *failure,
			 enum vmpin_weight weight)
{
	if (count_repeat(failure))
		return -EEXIST;
	/* Only a failure may use the eighth that stays free. */
	return make_room(account, weight, NULL) || weight == VMPIN_FAILURE ? 0 : -ENOSPC;
}

void vmpin_recorder_add(struct vmpin_event *event)
{
	/* Only the trial's reader wants this event, and that reader may have been killed. */
	if (vmpin_event_is_trial(event))
		event->weight = VMPIN_CLEAN_EXIT;
	event->tally.count = 1;
	event->tally.first_time = ktime_get_real_ns();
	event->tally.last_time = event->tally.first_time;

	if (link_event(event))
		announce(event);
	else
		count_repeat(&event->failure);
	vmpin_counted_put(event);
}

void vmpin_recorder_set_weight(struct vmpin_event *event, enum vmpin_weight weight)
{
	unsigned long flags;

	if (vmpin_event_is_trial(event) || READ_ONCE(event->weight) == weight)
		return;
	spin_lock_irqsave(&events_lock, flags);
	if (!list_empty(&event->by_age)) {
		account_of(event)->nr_by_weight[event->weight]--;
		account_of(event)->nr_by_weight[weight]++;
		list_move_tail(&event->by_age, &account_of(event)->events[weight]);
	}
	WRITE_ONCE(event->weight, weight);
	spin_unlock_irqrestore(&events_lock, flags);
}

/* One process's interpreter frames must not push all other events out. */
#define MAX_INTERP_FRAMES (4 * VMPIN_MAX_THREADS)

static bool add_sample(struct vmpin_kill *kill, struct vmpin_sample *sample)
{
	if (kill->nr_samples == VMPIN_MAX_THREADS || kill->nr_interp_frames >= MAX_INTERP_FRAMES)
		return false;
	kill->nr_samples++;
	if (sample->site && sample->site->interp)
		kill->nr_interp_frames += sample->site->interp->count;
	sample->next = kill->samples;
	/* Pairs with vmpin_kill_samples(). */
	smp_store_release(&kill->samples, vmpin_counted_get(sample));
	return true;
}

bool vmpin_recorder_add_sample(const struct vmpin_failure *failure, struct vmpin_sample *sample,
			       bool may_hang)
{
	struct vmpin_bucket *bucket = bucket_of(failure);
	struct vmpin_event *event;
	unsigned long flags;
	bool added = false;

	spin_lock_irqsave(&bucket->lock, flags);
	event = vmpin_counted_get(find(bucket, failure));
	spin_unlock_irqrestore(&bucket->lock, flags);
	if (!event)
		return false;
	if (may_hang)
		vmpin_recorder_set_weight(event, VMPIN_MAY_HAVE_HUNG);
	/* Spare this event, or the new sample would evict the event's earlier samples. */
	if (make_room(account_of(event), VMPIN_KILLED, event)) {
		spin_lock_irqsave(&bucket->lock, flags);
		added = add_sample(event->kill, sample);
		spin_unlock_irqrestore(&bucket->lock, flags);
	}
	vmpin_counted_put(event);
	return added;
}

void vmpin_recorder_set_recovered(const struct vmpin_failure *failure)
{
	struct vmpin_bucket *bucket = bucket_of(failure);
	struct vmpin_event *event;
	unsigned long flags;

	spin_lock_irqsave(&bucket->lock, flags);
	event = find(bucket, failure);
	if (event)
		event->tally.recovered = true;
	spin_unlock_irqrestore(&bucket->lock, flags);
}

void vmpin_recorder_forget(const struct vmpin_event *event)
{
	bool linked;

	spin_lock_irq(&events_lock);
	linked = !list_empty(&event->by_age);
	if (linked)
		unlink_event((struct vmpin_event *)event);
	spin_unlock_irq(&events_lock);
	if (linked)
		vmpin_counted_put(event);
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

static bool is_accepted(const struct vmpin_event_cursor *cursor, const struct vmpin_event *event,
			struct vmpin_event_tally *tally)
{
	struct vmpin_bucket *bucket;
	u64 stamp;

	if (!cursor->accepts(event, cursor->context))
		return false;
	bucket = bucket_of(&event->failure);
	spin_lock(&bucket->lock);
	*tally = event->tally;
	stamp = event->stamp;
	spin_unlock(&bucket->lock);
	return stamp > cursor->after_stamp && tally->last_time >= cursor->since;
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
		if (is_accepted(cursor, event, tally)) {
			found = vmpin_counted_get(event);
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
	vmpin_bucket_init_all(failures);
	tell_news = news;
}

void vmpin_recorder_uninit(void)
{
	while (events.rb_node) {
		vmpin_recorder_forget(event_of(events.rb_node));
		cond_resched();
	}
}
