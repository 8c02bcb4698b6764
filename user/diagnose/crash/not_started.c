// SPDX-License-Identifier: GPL-2.0
/* job.not-started */
#include "diagnose/crash/abort.h"
#include "diagnose/rules.h"

static void explain(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const char *library = event->missing_library;
	json_t *finding;

	if (!event_is_exit_of_linker(event))
		return;
	finding = finding_add(inquiry, CAUSE_JOB_NOT_STARTED, SEVERITY_ERROR);
	finding_what(finding, "the dynamic linker gave up, with status %u%s%s", event->exit_status,
		     library ? ", without " : "", library ?: "");
	finding_note(finding, "library", json_text(library));
	finding_sign_text(finding, library ?: "");
	if (library)
		finding_say(finding, "The program needs %s, and that is the first of its libraries that was not loaded.",
			    library);
	else
		finding_say(finding, "A library that another one needs is missing, or one lacks a symbol or a version. "
				     "The linker has printed which.");
	say_ranks_killed_after(inquiry, finding);
	finding_fix(finding, NEEDS_NOBODY, "Run 'ldd -r' on the program, on that node. Load the modules that it was "
		    "built with, or add the library's folder to LD_LIBRARY_PATH or to its run path.");
}

const struct rule rule_not_started = { .kind = VMPIN_EVENT_KIND_EXIT, .explain = explain };
