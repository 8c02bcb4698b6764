// SPDX-License-Identifier: GPL-2.0
/* hang.deadlock among Python's own locks, which record no holder. */
#include "diagnose/hang/hang.h"
#include "model/python.h"

/* Without Python's frames, a lock cannot be told from an event or a queue. */
static bool waits_for_plain_lock(const struct wait *wait)
{
	const struct frame *frame = stack_python_frame(site_stack(wait->thread->site));

	return wait->kind == &wait_python_lock && frame && !frame->problem &&
	       !matches_any(frame->file, NAMES("*/concurrent/futures/*", "*/multiprocessing/*", "*/queue.py"));
}

bool explain_python_locks(const struct hang *hang)
{
	const struct wait *first = NULL;
	bool several_locks = false;
	json_t *finding, *waits;

	array_for_each(wait, &hang->waits) {
		if (!wait->blocked || !(waits_for_plain_lock(wait) || wait->kind == &wait_python_join))
			return false;
		if (wait->kind == &wait_python_join)
			continue;
		first = first ?: wait;
		several_locks |= wait->thread->futex.value != first->thread->futex.value;
	}
	if (!hang->waits.all_seen || !several_locks)
		return false;
	finding = hang_finding(hang, first, CAUSE_HANG_DEADLOCK, SEVERITY_ERROR);
	waits = json_array();
	array_for_each(wait, &hang->waits) {
		if (wait->kind == &wait_python_join)
			continue;
		json_array_append_new(waits, hang_evidence(wait));
		finding_say(finding, "Thread %d waits%s for a Python lock.", wait->thread->tid,
			    words_in(wait->thread->site));
	}
	finding_note(finding, "waits", waits);
	finding_say(finding, "No thread is left to release one. Such a lock records no holder, so that these "
			     "threads hold each other's locks is inferred.");
	finding_fix(finding, NEEDS_NOBODY, "Take these locks in one order everywhere.");
	return true;
}
