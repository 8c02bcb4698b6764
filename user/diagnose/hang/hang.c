// SPDX-License-Identifier: GPL-2.0
#include "diagnose/hang/hang.h"

#include "diagnose/evidence.h"

/* Threads are seen one after another, so a shorter wait may have been ended in between. */
#define SETTLED_NS NSEC_PER_SEC

bool hang_is_blocked(const struct hang *hang, const struct sample *sample)
{
	if (!sample_needs_sibling(hang->threads, sample))
		return false;
	if (hang->threads->total == 1)
		return true;
	return sample->asleep.known ? sample->asleep.value >= SETTLED_NS : hang->inquiry->event != NULL;
}

/* A handler may post a semaphore, but may not touch a lock or a condition variable. */
static bool handler_could_wake(const struct threads *threads, const struct sample *sample)
{
	enum wait_kind kind = sample_wait(threads, sample);

	return threads->handlers && (kind == WAIT_FUTEX || kind == WAIT_PYTHON_LOCK ||
				     kind == WAIT_PYTHON_EVENT);
}

struct hang hang_of(const struct inquiry *inquiry, const struct threads *threads)
{
	struct hang hang = { inquiry, threads, threads->count && threads->count == threads->total, false };
	bool blocked = hang.all_seen;

	array_for_each(sample, threads)
		blocked = blocked && hang_is_blocked(&hang, sample) &&
			  !handler_could_wake(threads, sample);
	hang.all_blocked = blocked;
	return hang;
}

bool hang_waits_for_lock(const struct hang *hang, const struct sample *sample)
{
	enum wait_kind kind = hang_is_blocked(hang, sample) ? sample_wait(hang->threads, sample) :
							      WAIT_NO_FUTEX;

	return kind >= WAIT_MUTEX && kind <= WAIT_OTHER_LOCK;
}

json_t *hang_evidence(const struct hang *hang, const struct sample *sample)
{
	pid_t awaited = sample_waits_for(hang->threads, sample);
	const struct sample *other = awaited ? threads_find(hang->threads, awaited) : NULL;

	return json_pack("{si,so,so,so,so,so,so}",
			 "tid", sample->tid,
			 "waits_on", json_text(sample_waits_on(hang->threads, sample)),
			 "variable", json_text(sample->variable.function),
			 "futex", sample->futex.known ? json_address(sample->futex.value) : json_null(),
			 "waits_for", awaited ? json_count(other ? other->tid : awaited) : json_null(),
			 "asleep_ns", json_maybe(sample->asleep),
			 "stack", evidence_stack(sample->site));
}

static const char *describe_notice(const struct notice *notice)
{
	const char *signal = words_signal(notice->signal);

	if (!notice->uid.known)
		return scratch("%s from the kernel", signal);
	if (!notice->pid)
		return scratch("%s from outside the container", signal);
	return scratch("%s from %s (pid %d)", signal, notice->comm ?: "", notice->pid);
}

static void note_notices(const struct event *event, json_t *finding)
{
	json_t *notices = json_array();

	array_for_each(notice, &event->notices)
		json_array_append_new(notices, json_pack("{ss,so,so,so,so}",
				"signal", words_signal(notice->signal), "time", json_time(notice->time),
				"pid", notice->pid ? json_count(notice->pid) : json_null(),
				"uid", json_maybe(notice->uid), "comm", json_text(notice->comm)));
	finding_note(finding, "signals", notices);
	finding_note(finding, "signal", json_text(event->signal ? words_signal(event->signal) : NULL));
	finding_note(finding, "exit_status", event->signal ? json_null() : json_count(event->exit_status));
}

const char *hang_tell_kill(const struct event *event, json_t *finding)
{
	const struct notice *first = event->notices.items, *last;

	note_notices(event, finding);
	if (!first)
		return "was killed";
	last = first + event->notices.count - 1;
	if (first->signal == event->signal)
		return scratch("was killed by %s", describe_notice(first));
	return scratch("got %s, and %s later %s", describe_notice(first),
		       words_duration(event->first_time - min64(first->time, event->first_time)),
		       !event->signal ? scratch("exited with status %u", event->exit_status) :
		       scratch("was killed by %s", last->signal == event->signal ?
			       describe_notice(last) : words_signal(event->signal)));
}

json_t *hang_finding(const struct hang *hang, const struct sample *sample, enum cause cause,
		     enum severity severity)
{
	const struct event *event = hang->inquiry->event;
	json_t *finding = finding_add(hang->inquiry, cause, severity);
	json_t *thread = hang_evidence(hang, sample);

	json_object_update(json_object_get(finding, "evidence"), thread);
	json_decref(thread);
	finding_note(finding, "threads", json_count(hang->threads->total));
	finding_sign(finding, sample->site);
	finding_what(finding, "%s%s%s%s", sample->state == 'R' ? "running" : "asleep",
		     sample->asleep.known ? scratch(" for %s", words_duration(sample->asleep.value)) : "",
		     words_in(sample->site),
		     event ? scratch(", when it %s", hang_tell_kill(event, finding)) : "");
	return finding;
}
