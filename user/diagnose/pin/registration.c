// SPDX-License-Identifier: GPL-2.0
/* Passes a failed registration to each rule in turn, and explains the simpler causes itself. */
#include "diagnose/pin/registration.h"

#include <errno.h>
#include <inttypes.h>

#include "diagnose/forksafe.h"

/* Returns vm.max_map_count at the failure if the module recorded it, or else the current value. */
static struct maybe map_limit(const struct inquiry *inquiry, const struct usage *usage)
{
	return usage->max_map_count.known ? usage->max_map_count : inquiry->node->max_map_count;
}

/* @marker is the caller whose fork-safe mode splits the mappings, or NULL. */
static void say_map_count(const struct inquiry *inquiry, json_t *finding, const struct usage *usage,
			  const struct registrant *marker)
{
	struct maybe limit = map_limit(inquiry, usage);
	bool at_failure = inquiry->event && usage->max_map_count.known;

	finding_note(finding, "map_count", json_maybe(usage->map_count));
	if (at_failure)
		finding_note(finding, "vm.max_map_count", json_maybe(limit));
	finding_note_now(finding, "vm.max_map_count", json_maybe(inquiry->node->max_map_count));
	finding_say(finding, "The process %s %s, and vm.max_map_count %s %s. %s",
		    inquiry->event ? "had" : "has", words_count(usage->map_count.value, "mapping"),
		    at_failure ? "was" : scratch("is%s", if_later(inquiry)),
		    limit.known ? words_number(limit.value) : "unknown",
		    marker ? "In fork-safe mode each registration can split a mapping in three." :
			     "At the limit mmap, mprotect and madvise fail.");
	finding_fix(finding, NEEDS_NOBODY, "%s fewer, larger buffers.",
		    marker ? "Register" : "Map");
	if (marker)
		fix_or_leave_fork_safe(inquiry->node, finding, *marker);
	finding_fix(finding, NEEDS_ADMINISTRATOR,
		    "Or an administrator can raise the limit with 'sysctl vm.max_map_count=%" PRIu64
		    "'.",
		    min64(4 * max64(limit.value, usage->map_count.value), INT32_MAX));
}

/* When vm.max_map_count forbids a split, madvise returns EAGAIN, or on Linux 5.10 ENOMEM. */
static bool may_be_refused_split(const struct event *event)
{
	return event->call == VMPIN_CALL_MADVISE &&
	       (event->error == EAGAIN || (event->error == ENOMEM && !event->gap.known));
}

static json_t *map_count(const struct inquiry *inquiry, enum severity severity)
{
	const struct event *event = inquiry->event;
	struct maybe limit = map_limit(inquiry, &event->usage);
	bool at_limit = limit.known && event->usage.map_count.value >= limit.value;
	json_t *finding;

	if (!may_be_refused_split(event) || (event->error == ENOMEM && !at_limit))
		return NULL;
	finding = finding_add(inquiry, CAUSE_PIN_MAP_COUNT, severity);
	say_map_count(inquiry, finding, &event->usage,
		      &(struct registrant){ inquiry->actor, event->site });
	return finding;
}

static json_t *hugetlb_alignment(const struct inquiry *inquiry, enum severity severity)
{
	const struct event *event = inquiry->event;
	const struct registrant who = { inquiry->actor, event->site };

	if (event->call != VMPIN_CALL_MADVISE || event->error != EINVAL)
		return NULL;
	array_for_each(mapping, &event->maps) {
		json_t *finding;

		if (!mapping->huge_page_size ||
		    rounded(event, mapping->huge_page_size) == event->length)
			continue;
		finding = finding_add(inquiry, CAUSE_PIN_HUGETLB_ALIGNMENT, severity);
		finding_note(finding, "mapping", evidence_mapping(mapping));
		finding_note(finding, "huge_page_size", json_count(mapping->huge_page_size));
		finding_say(finding,
			    "The buffer lies in huge pages of %s. %s rounded it to small pages for "
			    "MADV_DONTFORK, and the kernel cannot split a huge page. No driver saw "
			    "the request.",
			    words_size(mapping->huge_page_size),
			    fork_safe_library(event->site) ?: "The caller");
		finding_fix(finding, NEEDS_NOBODY, "Register whole huge pages.");
		fix_mark_huge_pages(finding, who, false);
		fix_or_leave_fork_safe(inquiry->node, finding, who);
		return finding;
	}
	return NULL;
}

static const char *driver_fix(const struct event *event)
{
	for (const struct error_fix *row = owner_of(event)->fixes; row && row->fix; row++)
		if (row->error == event->error)
			return row->fix;
	return scratch("Deregister what is no longer used ('vmpin pins --by site' shows leaks), or "
		       "register fewer, larger buffers.%s",
		       !owner_of(event)->is_verbs ? "" :
		       " 'ibv_devinfo -v' gives max_mr and max_mr_size.");
}

static const char *say_step(const struct event *event)
{
	if (event->pin_kind != VMPIN_KIND_PINNED)
		return scratch(" a registration of the kind %s, which pins no page",
			       words_pin_kind(event->pin_kind));
	if (event->flags & VMPIN_EVENT_PINNED)
		return " after the pages had been pinned, so neither RLIMIT_MEMLOCK nor the mapping "
		       "is to blame";
	return ", and no pin of the whole range was seen. The step that refused is not known";
}

static json_t *driver_refusal(const struct inquiry *inquiry, enum severity severity)
{
	const struct event *event = inquiry->event;
	const struct usage *usage = &event->usage;
	bool rdma = owner_of(event)->is_verbs, pinned = event->flags & VMPIN_EVENT_PINNED;
	struct maybe regions = rdma ? usage->rdma_pins : usage->pins;
	struct maybe bytes = rdma ? usage->rdma_bytes : usage->pin_bytes;
	json_t *finding;

	if (event->call != VMPIN_CALL_DRIVER && !(rdma && event->error == EOPNOTSUPP))
		return NULL;
	finding = finding_add(inquiry, CAUSE_PIN_DEVICE, severity);
	finding_note(finding, "after_pinning", json_boolean(pinned));
	finding_note(finding, "regions_held", json_maybe(regions));
	finding_note(finding, "bytes_held", json_maybe(bytes));
	finding_say(finding, "The driver%s refused%s. This process held %s.%s",
		    event->device_name ? scratch(" of %s", event->device_name) : "", say_step(event),
		    !regions.value ? "no other region" :
				     scratch("%s, %s in all", words_count(regions.value, "region"),
					     words_size(bytes.value)),
		    rdma ? " Other processes share the device's tables." : "");
	finding_fix(finding, NEEDS_NOBODY, "%s", driver_fix(event));
	return finding;
}

/* The rule for pin.memlock rules the limit out only if the range and the limit are both known. */
static bool may_be_over_limit(const struct event *event)
{
	return event->call != VMPIN_CALL_MADVISE && event->error == ENOMEM && !event->usage.ipc_lock &&
	       event->usage.memlock.value != UNLIMITED &&
	       (!event->address.known || !event->usage.memlock.known);
}

static json_t *unknown(const struct inquiry *inquiry, enum severity severity)
{
	json_t *finding = finding_add(inquiry, CAUSE_PIN_UNKNOWN, severity);
	json_t *ruled_out = json_array();
	const char *list = NULL;
	bool examined = inquiry->event->flags & VMPIN_EVENT_EXAMINED;
	/* The current vm.max_map_count rules nothing out, as it may have been raised since. */
	bool split = may_be_refused_split(inquiry->event) &&
		     !inquiry->event->usage.max_map_count.known;
	const struct {
		const char *name;
		bool seen;
	} suspects[] = {
		{ "RLIMIT_MEMLOCK", !may_be_over_limit(inquiry->event) },
		{ "vm.max_map_count", !split },
		{ "an unmapped part", examined && !inquiry->event->gap.known },
		{ "the kind of mapping", examined && !inquiry->event->maps.count },
	};

	for (size_t i = 0; i < ARRAY_SIZE(suspects); i++) {
		if (!suspects[i].seen)
			continue;
		json_array_append_new(ruled_out, json_string(suspects[i].name));
		list = words_append(list, suspects[i].name);
	}
	finding_note(finding, "ruled_out", ruled_out);
	finding_say(finding, "Ruled out: %s.", list ?: "nothing");
	finding_fix(finding, NEEDS_NOBODY,
		    "Check the length and alignment, and that the memory can be had (free pages, "
		    "huge pages, room in /dev/shm). dmesg may have the driver's reason.");
	return finding;
}

static const char *why_harmless(const struct event *event)
{
	const struct stack *stack = site_stack(event->site);

	if (event->flags & VMPIN_EVENT_RECOVERED)
		return "A later registration succeeded, so this was a retry or a probe.";
	if (event->call == VMPIN_CALL_MADVISE && stack->count > 1 &&
	    !fork_safe_library(event->site))
		return "The call did not come from libibverbs or libcxi, so no registration is "
		       "known to have failed.";
	if (event->error == EOPNOTSUPP &&
	    (!event->address.value || event->pin_kind != VMPIN_KIND_PINNED ||
	     (event->call == VMPIN_CALL_DRIVER && !(event->flags & VMPIN_EVENT_PINNED))))
		return "Libraries try this to learn what the device supports.";
	return NULL;
}

static void explain_registration(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const char *harmless = why_harmless(event);
	enum severity severity = harmless ? SEVERITY_INFO : SEVERITY_ERROR;
	json_t *finding = NULL;

	for (enum cause cause = 0; cause < CAUSE_COUNT && !finding; cause++)
		if (inquiry->rules[cause]->registration)
			finding = inquiry->rules[cause]->registration(inquiry, severity);
	if (!finding)
		finding = unknown(inquiry, severity);
	if (harmless)
		finding_say(finding, "%s", harmless);
	finding_note(finding, "owner", json_text(event->owner));
	finding_note(finding, "device", json_text(event->device_name));
	finding_note(finding, "length",
		     event->address.known ? json_count(event->length) : json_null());
	finding_what(finding, "%s%s failed with %s%s", words_call(event),
		     !event->address.known ? "" :
					     scratch(" of %s at %s", words_size(event->length),
						     words_address(event->address.value)),
		     words_errno(event->error), words_in(event->site));
}

static void predict_map_count(const struct inquiry *inquiry, const struct process *process)
{
	struct maybe limit = inquiry->node->max_map_count;
	size_t marks = process->hidden.count;
	/* If one caller marked most ranges, the middle range is likely to be that caller's. */
	const struct registrant marker = {
		inquiry->actor, marks ? process->hidden.items[marks / 2].mark_site : NULL
	};
	json_t *finding;

	if (!limit.known || process->usage.map_count.value < NEAR(limit.value))
		return;
	finding = finding_add(inquiry, CAUSE_PIN_MAP_COUNT, SEVERITY_WARNING);
	finding_what(finding, "%s of %s mappings are in use",
		     words_number(process->usage.map_count.value), words_number(limit.value));
	/* Fork-safe mode is blamed only if its ranges are a tenth of the mappings or more. */
	say_map_count(inquiry, finding, &process->usage,
		      marks >= process->usage.map_count.value / 10 ? &marker : NULL);
}

const struct rule rule_map_count = { .registration = map_count, .predict = predict_map_count };
const struct rule rule_hugetlb_alignment = { .registration = hugetlb_alignment };
const struct rule rule_device = { .registration = driver_refusal };
const struct rule rule_registration = {
	.kind = VMPIN_EVENT_KIND_PIN, .explain = explain_registration
};
