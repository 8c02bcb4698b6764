// SPDX-License-Identifier: GPL-2.0
/* Explains and predicts fork.dontcopy: a child uses memory that its parent marked VM_DONTCOPY. */
#include "diagnose/fork/dontcopy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "diagnose/aftermath.h"
#include "diagnose/fork/python.h"
#include "diagnose/hole.h"
#include "diagnose/rules.h"

/* If a signal handler reports a fault and returns, as UCX's does, the instruction faults again. */
static bool faulted_again_to_die(const struct inquiry *inquiry)
{
	array_for_each(later, inquiry->history)
		if (later->kind == VMPIN_EVENT_KIND_CRASH &&
		    actor_same(&later->actor, inquiry->actor))
			return inquiry->event->count == 2 && !later->fault_signal &&
			       later->address.value == inquiry->event->address.value;
	return false;
}

static const char *say_fault(const struct event *event)
{
	const char *at = event->address.known ?
			 scratch(" at %s", words_address(event->address.value)) : "";

	return scratch("%s%s%s",
		       event->signal ? words_signal(event->signal) :
				       scratch("%s got EFAULT", words_call(event)),
		       at, words_in(event->site));
}

static json_t *explain_fault_in(const struct inquiry *inquiry, const struct hole *hole)
{
	json_t *finding = explain_device_hole(inquiry, hole);

	if (!finding) {
		finding = finding_add(inquiry, CAUSE_FORK_DONTCOPY, SEVERITY_ERROR);
		explain_hole(inquiry, finding, hole);
		fix_start_method(finding, inquiry->event->site);
	}
	return finding;
}

static void explain_hole_fault(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	json_t *finding;

	if (!event->hole || aftermath_is_of_handler(inquiry->history, event))
		return;
	finding = explain_fault_in(inquiry, event->hole);
	if (faulted_again_to_die(inquiry)) {
		json_put(finding, "count", json_count(1));
		json_object_del(finding, "last_time");
	}
	if (event->signal)
		finding_note(finding, "signal", json_text(words_signal(event->signal)));
	finding_what(finding, "%s", say_fault(event));
}

/* A group holds the ranges that one call site marked in one kind of memory of one process. */
struct group {
	const struct hole *first;
	const char *kind;		/* NULL if no unregistered data shares the pages */
	bool routine;
	uint64_t count, bytes, bystanders;
};

/* Hashes from the application's frame outwards, since a library calls madvise by many paths. */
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

/*
 * Returns whether healthy jobs have such holes too. UCX caches the registration of every large
 * transfer, including MPI's scratch space. The listed functions register only their own pools and
 * queues, never a buffer of the application.
 */
static bool is_routine(const struct hole *hole)
{
	static const char *const makers[] = {
		"opal_free_list_grow*", "ofi_bufpool_grow*", "ibv_open_device*", "ibv_create_*",
		"MPI_Init*", "PMPI_Init*", NULL
	};

	array_for_each(frame, site_stack(hole->mark_site))
		if (frame_in(frame, "libuct") || matches_any(frame_symbol(frame), makers))
			return true;
	return false;
}

static void predict_group(const struct inquiry *inquiry, const struct group *group)
{
	const struct hole *hole = group->first;
	bool risky = group->kind && !group->routine;
	json_t *finding = finding_add(inquiry, CAUSE_FORK_DONTCOPY,
				      risky ? SEVERITY_WARNING : SEVERITY_INFO);

	finding_set_address(finding, hole->start);
	json_put(finding, "count", json_count(group->count));
	finding_sign_text(finding, group->kind ?: "own");
	finding_what(finding, "%s of %s at %s %s VM_DONTCOPY%s%s", words_size(hole->end - hole->start),
		     mapping_label(hole->mapping), words_address(hole->start),
		     group->count == 1 ? "is" :
		     scratch("and %s like it are", words_count(group->count - 1, "range")),
		     site_stack(hole->mark_site)->count ? ", marked" : "", words_in(hole->mark_site));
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
			    "Healthy jobs have these too: UCX keeps its pools and the buffers of "
			    "past transfers registered. It drops the idle ones just before a fork, "
			    "so a child may fault on that %s only next to one that is in use.",
			    group->kind);
	else if (group->routine)
		finding_say(finding,
			    "These are the library's own buffers, which healthy jobs have too. A "
			    "child would fault only on the %s that shares their first and last "
			    "pages, and only if it did not exec at once.",
			    group->kind);
	else
		finding_say(finding,
			    "A child that is forked now and does not exec at once %s if it touches "
			    "that %s.",
			    strcmp(group->kind, "stack") ? "faults" : "reads zeroes", group->kind);
}

static void predict_holes(const struct inquiry *inquiry, const struct process *process)
{
	ARRAY(struct group) groups = {};
	json_t *positions = json_object();

	array_for_each(hole, &process->hidden) {
		const char *kind = takes_from_others(inquiry, hole);
		bool routine = is_routine(hole);
		struct group *group;
		size_t position;
		char key[32];

		snprintf(key, sizeof(key), "%" PRIx64 " %s %d", path_to_mark(hole), kind ?: "",
			 routine);
		position = json_key_index(positions, key);
		if (position >= groups.count)
			*array_add(&groups) = (struct group){
				.first = hole, .kind = kind, .routine = routine
			};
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

bool lost_to_hole_of(const struct event *event, const struct actor *parent)
{
	return (event->kind == VMPIN_EVENT_KIND_HOLE_FAULT ||
		(event->kind == VMPIN_EVENT_KIND_CRASH && (event->flags & VMPIN_EVENT_REGROWN))) &&
	       event->hole && event->hole->parent && actor_same(event->hole->parent, parent);
}

struct failures {
	uint64_t path;
	const struct event *latest;
	json_t *children;		/* a set, keyed by pid and start time */
};

static void explain_failures(const struct node *node, const struct failures *failed,
			     json_t *findings)
{
	const struct event *event = failed->latest;
	const struct inquiry inquiry = {
		.node = node, .actor = event->hole->parent, .event = event, .findings = findings
	};
	json_t *finding = explain_fault_in(&inquiry, event->hole);
	size_t count = json_object_size(failed->children);

	json_put(finding, "count", json_count(1));
	json_object_del(finding, "last_time");
	finding_note(finding, "children", json_count(count));
	finding_note(finding, "latest_child", evidence_process(event->actor.pid, &event->actor));
	finding_what(finding, "%s pid %d at %s: %s",
		     count == 1 ? "a child has failed in memory that it hid," :
		     scratch("%s children have failed in memory that it hid, the latest",
			     words_number(count)),
		     event->actor.pid, json_local_time(json_get_text(finding, "time")),
		     say_fault(event));
	if (event->flags & VMPIN_EVENT_REGROWN)
		finding_say(finding, "That range was part of the stack, where the child read "
				     "zeroes; that its crash follows from this is inferred.");
}

void explain_children(const struct node *node, struct process *process,
		      const struct events *events, json_t *findings)
{
	ARRAY(struct failures) sites = {};
	typeof(process->hidden) rest = {};

	array_for_each(event, events) {
		struct failures *failed = NULL;

		if (!lost_to_hole_of(event, &process->actor))
			continue;
		array_for_each(site, &sites)
			if (site->path == path_to_mark(event->hole))
				failed = site;
		if (!failed) {
			failed = array_add(&sites);
			failed->path = path_to_mark(event->hole);
			failed->children = json_object();
		}
		failed->latest = event;
		json_put(failed->children,
			 scratch("%d %" PRIu64, event->actor.pid, event->actor.start_time),
			 json_true());
	}
	array_for_each(failed, &sites) {
		explain_failures(node, failed, findings);
		json_decref(failed->children);
	}

	/* A call site whose holes have already caused a failure needs no prediction. */
	array_for_each(hole, &process->hidden) {
		bool reported = false;

		array_for_each(failed, &sites)
			reported |= failed->path == path_to_mark(hole);
		if (!reported)
			*array_add(&rest) = *hole;
	}
	process->hidden = rest;
	free(sites.items);
}

const struct rule rule_dontcopy = {
	.kind = VMPIN_EVENT_KIND_HOLE_FAULT, .explain = explain_hole_fault, .predict = predict_holes
};
