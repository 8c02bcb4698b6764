// SPDX-License-Identifier: GPL-2.0
/*
 * Explains mm.address-space and mm.map-count. Allocators often retry with a smaller size, so a
 * refused mapping is an error only if it was the last refusal and the process then gave up.
 */
#include <inttypes.h>

#include "diagnose/aftermath.h"
#include "diagnose/rules.h"

/* The C library adds up to this much to a thread's stack, for the guard and for rounding. */
#define STACK_SLACK (1ULL << 20)

/* malloc carries on if it cannot reserve a new arena, so another refusal explains more. */
static bool is_spare_arena(const struct event *event)
{
	return (event->flags & VMPIN_EVENT_RESERVATION) && stack_allocator(site_stack(event->site));
}

static bool is_last_refusal(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;

	array_for_each(other, inquiry->history)
		if (other->kind == VMPIN_EVENT_KIND_MAPPING && other->last_time > event->last_time &&
		    actor_same(&other->actor, &event->actor) &&
		    (!is_spare_arena(other) || (other->flags & VMPIN_EVENT_RECOVERED)))
			return false;
	return !is_spare_arena(event);
}

static bool is_default_stack(const struct event *event)
{
	return is_finite(event->usage.stack_limit) &&
	       event->asked - event->usage.stack_limit.value <= STACK_SLACK &&
	       ((event->flags & VMPIN_EVENT_FOR_STACK) ||
		stack_find_function(site_stack(event->site), "pthread_create"));
}

static bool is_stack(const struct event *event)
{
	return (event->flags & VMPIN_EVENT_FOR_STACK) || is_default_stack(event);
}

static void say_stack(const struct event *event, json_t *finding)
{
	finding_say(finding, "The mapping was to be a thread's stack, so pthread_create says EAGAIN "
			     "although no limit on tasks is involved.%s", !is_default_stack(event) ? "" :
		    scratch(" Its size comes from RLIMIT_STACK, which is %s.",
			    words_size(event->usage.stack_limit.value)));
	if (is_default_stack(event))
		finding_note(finding, "RLIMIT_STACK", json_limit(event->usage.stack_limit));
	finding_fix(finding, NEEDS_NOBODY, "Start fewer threads, or give each a smaller stack (%s). "
		    "Otherwise,", is_default_stack(event) ? "'ulimit -s'" :
		    "OMP_STACKSIZE, or pthread_attr_setstacksize");
}

static json_t *address_space(const struct inquiry *inquiry, enum severity severity)
{
	const struct event *event = inquiry->event;
	const struct usage *usage = &event->usage;
	json_t *finding = finding_add(inquiry, CAUSE_MM_ADDRESS_SPACE, severity);
	bool data = event->limit == VMPIN_LIMIT_DATA;
	const char *name = data ? "RLIMIT_DATA" : "RLIMIT_AS";
	struct maybe limit = data ? usage->data_limit : usage->size_limit;
	struct maybe used = data ? usage->vm_data : usage->vm_size;

	finding_sign_text(finding, name);
	finding_note(finding, "limit", json_text(name));
	finding_note(finding, name, json_limit(limit));
	finding_note(finding, data ? "VmData" : "VmSize", json_maybe(used));
	finding_note(finding, "VmRSS", json_maybe(usage->rss));
	finding_say(finding,
		    "The process asked for %s and had %s already, and %s is %s. That limit counts "
		    "all %s, used or not; %s was resident.",
		    words_size(event->asked), words_size_limit(used), name, words_size_limit(limit),
		    data ? "private writable memory" : "that is mapped", words_size_limit(usage->rss));
	if (is_stack(event))
		say_stack(event, finding);
	finding_fix(finding, NEEDS_NOBODY,
		    "Lift the limit with 'ulimit %s unlimited' before the job starts. If the hard "
		    "limit is in the way, the scheduler or limits.conf has set it: ask for more "
		    "memory, or ask an administrator.", data ? "-d" : "-v");
	return finding;
}

static void say_kinds(const struct totals *totals, json_t *finding)
{
	uint64_t anonymous = totals->anonymous.value + totals->guards.value;

	finding_note(finding, "anonymous_mappings", json_maybe(totals->anonymous));
	finding_note(finding, "guard_mappings", json_maybe(totals->guards));
	finding_note(finding, "file_mappings", json_maybe(totals->files));
	if (!totals->files.known)
		return;
	if (totals->files.value > anonymous) {
		finding_note(finding, "mapping", evidence_mapping(totals->typical_file));
		finding_say(finding, "Most of them, %s, map files or shared memory%s.",
			    words_number(totals->files.value), !totals->typical_file ? "" :
			    scratch(", such as %s", mapping_label(totals->typical_file)));
		finding_fix(finding, NEEDS_NOBODY, "Unmap those that are no longer used.");
		return;
	}
	finding_say(finding,
		    "Most of them, %s, are anonymous memory. Of those, %s allow no access, as the "
		    "guards of stacks and buffers do, and %s are kept apart by MADV_DONTFORK.",
		    words_number(anonymous), words_number(totals->guards.value),
		    words_number(min64(totals->hidden_ranges.value, anonymous)));
	finding_fix(finding, NEEDS_NOBODY, "Map fewer, larger pieces, and free those that are done "
					   "with; a thread keeps its stack until it is joined.");
}

static json_t *map_count(const struct inquiry *inquiry, enum severity severity)
{
	const struct usage *usage = &inquiry->event->usage;
	json_t *finding = finding_add(inquiry, CAUSE_MM_MAP_COUNT, severity);

	finding_note(finding, "map_count", json_maybe(usage->map_count));
	finding_note(finding, "vm.max_map_count", json_maybe(usage->max_map_count));
	finding_say(finding, "The process had %s, and vm.max_map_count was %s. Free memory plays "
			     "no part.", words_count(usage->map_count.value, "mapping"),
		    words_number(usage->max_map_count.value));
	say_kinds(&inquiry->event->totals, finding);
	finding_fix(finding, NEEDS_ADMINISTRATOR,
		    "An administrator can raise the limit with 'sysctl vm.max_map_count=%" PRIu64 "'.",
		    min64(4 * usage->max_map_count.value, INT32_MAX));
	return finding;
}

static void explain_mapping(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	bool recovered = event->flags & VMPIN_EVENT_RECOVERED, fatal;
	json_t *finding;

	if (!is_last_refusal(inquiry))
		return;
	fatal = !recovered && aftermath_gave_up(inquiry);
	finding = (event->limit == VMPIN_LIMIT_MAP_COUNT ? map_count : address_space)(inquiry,
			fatal ? SEVERITY_ERROR : SEVERITY_INFO);
	finding_note(finding, "length", json_count(event->asked));
	finding_what(finding, "%s of %s failed with ENOMEM%s", words_call(event),
		     words_size(event->asked), words_in(event->site));
	if (fatal)
		aftermath_say_exit(inquiry, finding);
	else
		finding_say(finding, "%s", recovered ? "A later try from the same place succeeded." :
			    "The process was not seen to fail right after it, so it seems to have "
			    "done without.");
}

const struct rule rule_mapping = { .kind = VMPIN_EVENT_KIND_MAPPING, .explain = explain_mapping };
