// SPDX-License-Identifier: GPL-2.0
/* fork.dontcopy */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "diagnose/hole.h"
#include "diagnose/rules.h"

/* A handler that reports a fault and returns, as UCX's does, dies by the same instruction. */
static bool faulted_again_to_die(const struct inquiry *inquiry)
{
	array_for_each(later, inquiry->history)
		if (later->kind == VMPIN_EVENT_KIND_CRASH &&
		    actor_same(&later->actor, inquiry->actor))
			return inquiry->event->count == 2 && !later->fault_signal &&
			       later->address.value == inquiry->event->address.value;
	return false;
}

void explain_hole_fault(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	json_t *finding;

	if (!event->hole)
		return;
	finding = finding_add(inquiry, CAUSE_FORK_DONTCOPY, SEVERITY_ERROR);
	if (faulted_again_to_die(inquiry)) {
		json_put(finding, "count", json_count(1));
		json_object_del(finding, "last_time");
	}
	if (event->signal)
		finding_note(finding, "signal", json_text(words_signal(event->signal)));
	finding_what(finding, "%s at %s%s",
		     event->signal ? words_signal(event->signal) :
				     scratch("%s got EFAULT", words_call(event)),
		     words_address(event->address.value), words_in(event->site));
	explain_hole(inquiry, finding, event->hole);
}

/* The ranges of one process that one call site hid in one kind of memory. */
struct group {
	const struct hole *first;
	const char *kind;		/* NULL if they take nothing from anybody */
	uint64_t count, bytes, bystanders;
};

/* From the application's frame outwards: a library reaches one mark by many paths. */
static uint64_t path_to_mark(const struct hole *hole)
{
	const struct stack *stack = site_stack(hole->mark_site);
	const struct frame *frame = stack_application_frame(stack);
	size_t skipped = frame ? frame - stack->items : 0;

	if (!frame)
		return 0;
	return stack_path(&(struct stack){
		.items = stack->items + skipped, .count = stack->count - skipped
	});
}

static void predict_group(const struct inquiry *inquiry, const struct group *group)
{
	const struct hole *hole = group->first;
	json_t *finding = finding_add(inquiry, CAUSE_FORK_DONTCOPY,
				      group->kind ? SEVERITY_WARNING : SEVERITY_INFO);

	finding_set_address(finding, hole->start);
	json_put(finding, "count", json_count(group->count));
	finding_sign_text(finding, group->kind ?: "own");
	finding_what(finding, "%s of %s at %s %s VM_DONTCOPY", words_size(hole->end - hole->start),
		     mapping_label(hole->mapping), words_address(hole->start),
		     group->count == 1 ? "is" :
		     scratch("and %s like it are", words_count(group->count - 1, "range")));
	explain_hole(inquiry, finding, hole);
	finding_note(finding, "hidden_bytes", json_count(group->bytes));
	finding_note(finding, "bystander_bytes",
		     hole->pinned_bytes.known ? json_count(group->bystanders) : json_null());
	if (!group->kind)
		finding_say(finding,
			    "No other heap, stack, data or text is known to share these pages, so "
			    "only a child that uses this memory itself would fault.");
	else if (marker_of(hole) == MARKER_UCX)
		finding_say(finding,
			    "A child may fault on that %s: UCX drops idle registrations just "
			    "before a fork, and those in use stay hidden.",
			    group->kind);
	else
		finding_say(finding,
			    "A child that is forked now and does not exec at once %s if it touches "
			    "that %s.",
			    strcmp(group->kind, "stack") ? "faults" : "reads zeroes", group->kind);
}

void predict_holes(const struct inquiry *inquiry, const struct process *process)
{
	ARRAY(struct group) groups = {};
	json_t *positions = json_object();

	array_for_each(hole, &process->hidden) {
		const char *kind = takes_from_others(inquiry, hole);
		struct group *group;
		size_t position;
		char key[32];

		snprintf(key, sizeof(key), "%" PRIx64 " %s", path_to_mark(hole), kind ?: "");
		if (!json_object_get(positions, key))
			json_put(positions, key, json_count(groups.count));
		position = json_get_number(positions, key);
		if (position >= groups.count)
			*array_add(&groups) = (struct group){ .first = hole, .kind = kind };
		group = &groups.items[position];
		group->count++;
		group->bytes += hole->end - hole->start;
		group->bystanders += bystanders_of(inquiry, hole).value;
	}
	array_for_each(group, &groups)
		predict_group(inquiry, group);
	json_decref(positions);
	free(groups.items);
}
