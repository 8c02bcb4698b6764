// SPDX-License-Identifier: GPL-2.0
/* crash.heap */
#include <signal.h>

#include "diagnose/crash/advice.h"

static bool explain_heap(const struct inquiry *inquiry, const struct death *death)
{
	const struct frame *allocator = stack_allocator(site_stack(death->site));
	const struct usage *usage = &inquiry->event->usage;
	json_t *finding;

	if (death->signal != SIGABRT || !allocator)
		return false;
	finding = crash_finding(inquiry, death, CAUSE_CRASH_HEAP, SEVERITY_ERROR);
	finding_note(finding, "allocator", json_text(allocator->function));
	finding_note(finding, "pins", json_maybe(usage->pins));
	finding_note(finding, "pins_on_heap", json_maybe(usage->heap_pins));
	finding_note(finding, "holes_in_heap", json_maybe(usage->heap_holes));
	finding_say(finding,
		    "%s aborted on finding its records damaged. The damage happened earlier, by an "
		    "overrun, a use after free or a bad free; this stack shows only who noticed.",
		    allocator->function);
	if (usage->heap_pins.value || usage->heap_holes.value)
		finding_say(finding,
			    "%s and %s touched the main heap. A device that writes to a registered "
			    "buffer after it is freed damages the heap in this way.",
			    words_count(usage->heap_pins.value, "pin"),
			    words_count(usage->heap_holes.value, "fork hole"));
	else if (usage->pins_complete && (usage->holes_complete || !inquiry->actor->forked))
		finding_say(finding, "No pin or fork hole touched the main heap%s.",
			    !usage->pins.value ? "" :
			    scratch("; the process had %s elsewhere",
				    words_count(usage->pins.value, "pin")));
	else if (usage->pins.known)
		finding_say(finding, "No recorded pin or fork hole touched the main heap, but not "
				     "all of this process's %s were seen.",
			    usage->pins_complete ? "holes" : "pins");
	advise_on_damaged_heap(death, finding);
	return true;
}

const struct rule rule_heap = { .crash = explain_heap };
