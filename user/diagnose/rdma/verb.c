// SPDX-License-Identifier: GPL-2.0
/* Decides whether a failed RDMA call mattered, and tries each cause on it. rdma.unknown is here. */
#include "diagnose/rdma/verb.h"

#include <errno.h>
#include <string.h>

#include "diagnose/aftermath.h"

/* A queue's memory is pinned inside the call that makes the queue. */
#define SAME_CALL_NS	NSEC_PER_SEC
/* With no cause to show, only a process that ends at once is taken to have suffered. */
#define AT_ONCE_NS	(2 * NSEC_PER_SEC)

static const char *const calls[__VMPIN_VERB_COUNT] = {
	[VMPIN_VERB_OPEN_DEVICE] = "ibv_open_device",
	[VMPIN_VERB_OPEN_MANAGER] = "rdma_create_event_channel",
	[VMPIN_VERB_GET_CONTEXT] = "ibv_open_device",
	[VMPIN_VERB_ALLOC_PD] = "ibv_alloc_pd",
	[VMPIN_VERB_ALLOC_MW] = "ibv_alloc_mw",
	[VMPIN_VERB_CREATE_CQ] = "ibv_create_cq",
	[VMPIN_VERB_RESIZE_CQ] = "ibv_resize_cq",
	[VMPIN_VERB_CREATE_QP] = "ibv_create_qp",
	[VMPIN_VERB_CREATE_SRQ] = "ibv_create_srq",
	[VMPIN_VERB_MODIFY_QP] = "ibv_modify_qp",
	[VMPIN_VERB_CREATE_AH] = "ibv_create_ah",
	[VMPIN_VERB_QUERY_GID] = "ibv_query_gid",
	[VMPIN_VERB_RESOLVE] = "rdma_resolve_addr or rdma_resolve_route",
	[VMPIN_VERB_CONNECT] = "rdma_connect",
	[VMPIN_VERB_ASYNC_EVENT] = "ibv_get_async_event",
};

static const char *call_of(const struct vmpin_verb *verb)
{
	return verb->name && verb->name < ARRAY_SIZE(calls) ? calls[verb->name] :
							      scratch("the verbs command %#x", verb->command);
}

static bool is_of_same_thread(const struct event *a, const struct event *b)
{
	return a != b && a->actor.tid == b->actor.tid && actor_same(&a->actor, &b->actor);
}

/* Tells whether a refused pin is this failure, or a later call has taken its place. */
static bool is_told_elsewhere(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;

	array_for_each(other, inquiry->history) {
		if (!is_of_same_thread(other, event))
			continue;
		if (other->kind == VMPIN_EVENT_KIND_PIN && other->error == event->error && other->id < event->id &&
		    event->first_time <= other->last_time + SAME_CALL_NS)
			return true;
		if (other->last_time < event->last_time || !event_verb(other) || event->call == VMPIN_CALL_READ)
			continue;
		if ((event_verb(event)->name == VMPIN_VERB_QUERY_GID && !event_is_verb_probe(other)) ||
		    (event_verb(other)->name == event_verb(event)->name &&
		     stack_path(site_stack(other->site)) == stack_path(site_stack(event->site))))
			return true;
	}
	return false;
}

/* A library that searches for the largest size may end its search on a failure. */
static bool tried_other_sizes(const struct failed_verb *failed)
{
	array_for_each(other, failed->inquiry->history)
		if (is_of_same_thread(other, failed->event) && event_verb(other) &&
		    event_verb(other)->name == failed->verb->name &&
		    memcmp(event_verb(other)->sizes, failed->verb->sizes, sizeof(failed->verb->sizes)) != 0)
			return true;
	return false;
}

static json_t *explain_unknown(const struct failed_verb *failed)
{
	const struct event *event = failed->event;
	const uint32_t *sizes = failed->verb->sizes;
	json_t *finding;

	if (failed->severity != SEVERITY_ERROR || event->error == EOPNOTSUPP || tried_other_sizes(failed) ||
	    event->ending_time > event->last_time + AT_ONCE_NS)
		return NULL;
	finding = finding_add(failed->inquiry, CAUSE_RDMA_UNKNOWN, SEVERITY_ERROR);
	if (failed->verb->name == VMPIN_VERB_CREATE_QP)
		finding_say(finding, "It asked for %u sends and %u receives, of %u and %u parts, and %u bytes inline. No "
				     "attribute tells how much a device allows inline.", sizes[0], sizes[1], sizes[2],
			    sizes[3], sizes[4]);
	if (failed->adapter->attributes.outcome == QUERY_DONE && sizes[0])
		finding_say(finding, "No size that it gave is over an attribute of %s.", failed->device);
	finding_fix(finding, NEEDS_NOBODY, "Check the call's arguments, and read dmesg. All processes share the "
		    "device's objects: compare 'rdma resource' with the max_ counts of 'ibv_devinfo -v'.");
	return finding;
}

static void explain(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const struct failed_verb failed = {
		inquiry, event, event_verb(event), event->adapter, event->device_name ?: "the device",
		aftermath_gave_up(inquiry) ? SEVERITY_ERROR : SEVERITY_INFO
	};
	json_t *finding;

	/* A probe has no adapter. */
	if (!failed.verb || !failed.adapter || is_told_elsewhere(inquiry))
		return;
	finding = explain_rdma_fault(&failed);
	if (!finding) {
		finding = explain_rdma_access(&failed) ?: explain_rdma_limit(&failed) ?:
			  explain_rdma_address(&failed) ?: explain_unknown(&failed);
		if (!finding)
			return;
		finding_what(finding, "%s failed%s%s%s", call_of(failed.verb), event->error ? " with " : "",
			     event->error ? words_errno(event->error) : "", words_in(event->site));
	}
	finding_note(finding, "verb", json_text(call_of(failed.verb)));
	finding_note(finding, "device", json_text(event->device_name));
	aftermath_say_exit(inquiry, finding);
	if (!finding_is_alarm(finding))
		finding_say(finding, "The process did not fail right after it, so it may have been a probe.");
}

const struct rule rule_verb = { .kind = VMPIN_EVENT_KIND_VERB, .explain = explain };
