// SPDX-License-Identifier: GPL-2.0
#include "diagnose/hang/stop.h"

bool is_by_tracer(const char *stopped_by)
{
	return starts_with(stopped_by, STOPPED_BY_TRACER);
}

void explain_stop(json_t *finding, const char *stopped_by, pid_t pid, struct maybe since, const char *where)
{
	const char *process = pid ? scratch("%d", pid) : "PID";

	/* Without the module, the time counts from vmpin's first look. */
	finding_what(finding, "stopped by %s%s,%s", stopped_by,
		     since.value >= NSEC_PER_SEC ? scratch(" at least %s ago", words_duration(since.value)) : "", where);
	finding_note(finding, "stopped_by", json_text(stopped_by));
	finding_note(finding, "stopped_ns", json_maybe(since));
	if (is_by_tracer(stopped_by))
		finding_fix(finding, NEEDS_NOBODY, "Continue the process in its debugger, or detach the debugger.");
	else if (same_text(stopped_by, STOPPED_BY_FREEZER))
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "Thaw the cgroup in /proc/%s/cgroup: write 0 to its cgroup.freeze, or THAWED to "
			    "its freezer.state.", process);
	else if (starts_with(stopped_by, "SIGTT"))
		finding_fix(finding, NEEDS_NOBODY, "The process used the terminal from the background. Bring "
			    "the job to the foreground, or start it with its input from /dev/null.");
	else
		finding_fix(finding, NEEDS_NOBODY, "Continue it with 'kill -CONT %s' on its node, and find "
			    "out what stopped it.", process);
}
