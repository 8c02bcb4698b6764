// SPDX-License-Identifier: GPL-2.0
/* Fill the debugfs files that describe the whole node. */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "base/counted.h"
#include "compat/mm.h"
#include "mm/lock.h"
#include "probe/features.h"
#include "query/debugfs/files.h"
#include "query/unread.h"

static void print_number(struct vmpin_listing *listing, const char *name, u64 value)
{
	vmpin_listing_printf(listing, "%s %llu", name, value);
	vmpin_listing_end_line(listing);
}

static int print_unread(const struct vmpin_unread *unread, void *context)
{
	struct vmpin_listing *listing = context;

	vmpin_listing_printf(listing, "unread_dump pid=%d uid=%u socket=%lu comm=",
			     vmpin_reader_pid(&listing->reader, &unread->pid),
			     from_kuid_munged(listing->reader.cred->user_ns, unread->uid), unread->socket);
	vmpin_listing_name(listing, unread->comm, false);
	return vmpin_listing_end_line(listing);
}

int vmpin_list_status(struct vmpin_listing *listing)
{
	static const char *const states[] = VMPIN_FEATURE_STATE_NAMES;
	const struct vmpin_account *node = &vmpin_quota_node;
	struct vmpin_feature_report feature;
	unsigned int i;

	print_number(listing, "protocol", VMPIN_GENL_VERSION);
	print_number(listing, "page_size", PAGE_SIZE);
	print_number(listing, "loaded", vmpin_process_epoch / NSEC_PER_SEC);
	if (VMPIN_FORK_COPIES_PINS || VMPIN_FORK_SHARES_PINS)
		print_number(listing, "fork_copies_pins", VMPIN_FORK_COPIES_PINS);
	print_number(listing, "task_bytes", vmpin_quota_used_exactly(node, VMPIN_POOL_TASKS));
	print_number(listing, "state_bytes", vmpin_quota_used_exactly(node, VMPIN_POOL_STATE));
	print_number(listing, "state_limit", vmpin_quota_limit(node, VMPIN_POOL_STATE));
	print_number(listing, "evidence_bytes", vmpin_quota_used_exactly(node, VMPIN_POOL_EVIDENCE));
	print_number(listing, "evidence_limit", vmpin_quota_limit(node, VMPIN_POOL_EVIDENCE));
	print_number(listing, "events", READ_ONCE(node->nr_events));
	print_number(listing, "events_lost", atomic64_read(&node->events_lost.count));
	print_number(listing, "details_lost", atomic64_read(&node->details_lost.count));
	for (i = 0; vmpin_features_report(i, &feature); i++) {
		vmpin_listing_printf(listing, "feature %s %s missed=%llu", feature.name,
				     states[feature.state], feature.missed);
		if (feature.failed_symbol)
			vmpin_listing_printf(listing, " symbol=%s errno=%d", feature.failed_symbol,
					     feature.error);
		vmpin_listing_end_line(listing);
	}
	vmpin_unread_list(NULL, print_unread, listing);
	return 0;
}

/* When @print fills the buffer, the next call passes the same process to @print again. */
static int list_targets(struct vmpin_listing *listing,
			int (*print)(struct vmpin_listing *, const struct vmpin_target *))
{
	struct vmpin_target target;
	pid_t resumed = listing->pid;
	struct pid *pid;
	int err = 0;

	while ((pid = vmpin_pid_next(listing->reader.pid_ns, &listing->pid, PIDTYPE_TGID))) {
		if (listing->pid != resumed)
			listing->pin_cursor = (struct vmpin_pin_cursor){};
		if (fatal_signal_pending(current)) {
			err = -EINTR;
		} else if (!vmpin_target_get(&target, &listing->reader, pid, -1)) {
			if (mmget_not_zero(target.mm)) {
				err = print(listing, &target);
				vmpin_lock_put_mm(target.mm);
			}
			vmpin_target_put(&target);
		}
		put_pid(pid);
		if (err)
			break;
		listing->pid++;
	}
	return err;
}

static void print_actor(struct vmpin_listing *listing, const struct vmpin_actor *actor)
{
	vmpin_listing_printf(listing, "%d %u ", vmpin_reader_pid(&listing->reader, &actor->pid),
			     from_kuid_munged(listing->reader.cred->user_ns, actor->identity.uid));
	vmpin_listing_name(listing, actor->comm[0] ? actor->comm : "-", false);
}

static void print_env(struct vmpin_listing *listing, const char *env)
{
	const char *entry;

	for (entry = env; env && entry < env + vmpin_counted_size(env); entry += strlen(entry) + 1) {
		vmpin_listing_printf(listing, " ");
		vmpin_listing_name(listing, entry, false);
	}
}

static int print_process(struct vmpin_listing *listing, const struct vmpin_target *target)
{
	struct vmpin_pool *pool = &listing->reader.account->pools[VMPIN_POOL_TASKS];
	const struct vmpin_actor *actor = vmpin_actor_of(target->task, target->mm, pool);
	const struct vmpin_totals *totals;
	struct vmpin_usage usage;
	int err = 0;

	if (!actor)
		return -ENOMEM;
	vmpin_usage_read(&usage, target->task, target->mm);
	totals = vmpin_totals_take(target->mm, listing->timeout, pool);
	if (totals == ERR_PTR(-EBUSY)) {
		listing->timeout = 0;
		totals = NULL;
	} else if (IS_ERR(totals)) {
		err = PTR_ERR(totals);
		totals = NULL;
	}
	if (!err && (!totals || totals->hidden_ranges || actor->lineage.env || usage.pins ||
		     usage.vm_pin || usage.holes)) {
		print_actor(listing, actor);
		vmpin_listing_printf(listing, " %llu %llu %llu %llu ", usage.pins, usage.pin_bytes,
				     usage.vm_pin, usage.holes);
		if (totals)
			vmpin_listing_printf(listing, "%llu", totals->hidden_bytes);
		else
			vmpin_listing_printf(listing, "locked");
		print_env(listing, actor->lineage.env);
		err = vmpin_listing_end_line(listing);
	}
	vmpin_counted_put(totals);
	vmpin_counted_put(actor);
	return err;
}

int vmpin_list_processes(struct vmpin_listing *listing)
{
	vmpin_listing_heading(listing,
			      "# pid uid comm pins pin_bytes vm_pin holes hidden_bytes env");
	return list_targets(listing, print_process);
}

static int print_pin(const struct vmpin_pin_report *pin, void *context)
{
	static const char *const states[] = VMPIN_PIN_STATE_NAMES;
	const struct vmpin_pin_request *request = &pin->facts.request;
	struct vmpin_listing *listing = context;
	s64 age = ktime_get_real_ns() - pin->facts.time;

	vmpin_listing_printf(listing, "%d %08lx %lu %s %s %lld %s", listing->pid, request->start,
			     request->length, vmpin_pin_owner_name(request),
			     request->writable ? "rw" : "ro", max(age, 0LL) / NSEC_PER_SEC,
			     states[pin->state]);
	return vmpin_listing_end_line(listing);
}

static int print_pins(struct vmpin_listing *listing, const struct vmpin_target *target)
{
	int err;

	listing->pin_cursor.timeout = listing->timeout;
	err = vmpin_pin_walk(vmpin_space_find(target->mm), &listing->pin_cursor, print_pin, listing);
	listing->timeout = listing->pin_cursor.timeout;
	return err;
}

int vmpin_list_pins(struct vmpin_listing *listing)
{
	vmpin_listing_heading(listing, "# pid start length owner access age_seconds state");
	return list_targets(listing, print_pins);
}

static int print_event(struct vmpin_listing *listing, const struct vmpin_event *event,
		       const struct vmpin_event_tally *tally)
{
	static const char *const kinds[] = VMPIN_EVENT_KIND_NAMES;
	static const char *const calls[] = VMPIN_CALL_NAMES;
	const struct vmpin_failure *failure = &event->failure;

	vmpin_listing_printf(listing, "%llu.%06llu %llu %s ", tally->first_time / NSEC_PER_SEC,
			     tally->first_time % NSEC_PER_SEC / NSEC_PER_USEC, tally->count,
			     kinds[failure->kind]);
	print_actor(listing, event->actor);
	if (failure->call)
		vmpin_listing_printf(listing, " call=%s", calls[failure->call]);
	if (failure->error)
		vmpin_listing_printf(listing, " errno=%u", failure->error);
	if (event->signal)
		vmpin_listing_printf(listing, " signal=%d", event->signal);
	if (failure->target)
		vmpin_listing_printf(listing, " target=%d",
				     vmpin_reader_pid(&listing->reader, &event->target_pid));
	if (event->has_address)
		vmpin_listing_printf(listing, " address=%08lx", event->address);
	if (event->length)
		vmpin_listing_printf(listing, " length=%lu", event->length);
	if (event->hole.value)
		vmpin_listing_printf(listing, " hole=%08lx-%08lx", event->hole.start,
				     event->hole.end);
	if (event->flags & VMPIN_EVENT_EARLIER_FAULT)
		vmpin_listing_printf(listing, " earlier-fault");
	if (tally->recovered)
		vmpin_listing_printf(listing, " recovered");
	return vmpin_listing_end_line(listing);
}

static bool is_listed(const struct vmpin_event *event, const void *reader)
{
	return vmpin_event_is_failure(event) && vmpin_reader_sees(reader, event->actor);
}

int vmpin_list_events(struct vmpin_listing *listing)
{
	const struct vmpin_event *event;
	struct vmpin_event_tally tally;
	int err = 0;

	if (!listing->started)
		listing->events = (struct vmpin_event_cursor){
			0, vmpin_recorder_stamp(), is_listed, &listing->reader
		};
	vmpin_listing_heading(listing, "# time count kind pid uid comm details");
	while (!err && (event = vmpin_recorder_next(&listing->events, &tally))) {
		err = vmpin_event_is_trial(event) ? 0 : print_event(listing, event, &tally);
		if (!err)
			listing->events.after_id = event->id;
		vmpin_counted_put(event);
	}
	return err;
}
