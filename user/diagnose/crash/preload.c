// SPDX-License-Identifier: GPL-2.0
/* crash.preload */
#include <string.h>

#include "diagnose/rules.h"

/* Returns the override if the frame is in another object's version of a C library function. */
static const struct override *interposes(const struct overrides *overrides,
					 const struct frame *frame)
{
	if (!frame->function || !frame->object)
		return NULL;
	array_for_each(override, overrides)
		for (size_t i = 0; !strcmp(override->symbol, frame->function) &&
		     i + 1 < override->objects.count; i++)
			if (!strcmp(override->objects.items[i], frame->object))
				return override;
	return NULL;
}

/* Returns the frames to suspect: the loop, or else dlsym and all of its callers. */
static struct loop suspects_in(const struct stack *stack, struct loop loop)
{
	const struct frame *lookup = stack_find_function(stack, "dlsym") ?:
				     stack_find_function(stack, "dlvsym");

	if (loop.length || !lookup)
		return loop;
	return (struct loop){ lookup - stack->items, stack->items + stack->count - lookup };
}

static bool explain_preload(const struct inquiry *inquiry, const struct death *death)
{
	const char *preload = actor_getenv(inquiry->actor, "LD_PRELOAD");
	const struct stack *stack = site_stack(death->site);
	struct loop suspects = suspects_in(stack, death->loop);
	json_t *contested = json_object(), *symbols, *finding, *override;
	const char *names = NULL, *name;

	for (size_t i = suspects.first; i < suspects.first + suspects.length; i++) {
		const struct frame *frame = &stack->items[i];
		const struct override *found = interposes(&inquiry->event->overrides, frame);

		if (!found || json_object_get(contested, found->symbol))
			continue;
		json_put(contested, found->symbol, evidence_override(found));
		names = words_append(names, scratch("%s replaces %s", base_name(frame->object),
						    found->symbol));
	}
	if (!names) {
		json_decref(contested);
		return false;
	}

	finding = crash_finding(inquiry, death, CAUSE_CRASH_PRELOAD, SEVERITY_ERROR);
	symbols = json_array();
	json_object_foreach(contested, name, override)
		json_array_append(symbols, override);
	json_decref(contested);
	finding_note(finding, "contested", symbols);
	finding_note(finding, "LD_PRELOAD", json_text(preload));
	finding_say(finding, "%s. %s", names,
		    death->loop.length ? "A wrapper is entered again before it has returned, until "
					 "the stack runs out." :
					 "The crash came in dlsym, which a wrapper calls to find "
					 "the real function and which can allocate in turn.");
	finding_fix(finding, NEEDS_NOBODY,
		    "%s, or turn the other library's memory hooks off (UCX_MEM_EVENTS=no for UCX). "
		    "The lasting fix is in the wrapper: look the real function up in a "
		    "constructor, guard against re-entry, and do not allocate before that.",
		    preload ? scratch("Run without LD_PRELOAD=%s", preload) :
			      "Link without one of these libraries");
	return true;
}

const struct rule rule_preload = { .crash = explain_preload };
