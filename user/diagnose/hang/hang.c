// SPDX-License-Identifier: GPL-2.0
#include "diagnose/hang/hang.h"

#include "diagnose/evidence.h"
#include "lib/arena.h"

struct hang hang_of(const struct inquiry *inquiry, const struct threads *threads)
{
	const struct snapshot process = { inquiry->actor, threads, .kill = inquiry->event };
	struct graph graph = {};
	struct waits waits = waits_of(&graph, arena_memdup(&process, sizeof(process)));

	graph_search(&graph);
	return (struct hang){ inquiry, threads, waits, waits.node->stuck };
}

const struct wait *hang_main_wait(const struct hang *hang)
{
	const struct sample *thread = threads_main(hang->threads, hang->inquiry->actor->pid);

	return thread ? &hang->waits.items[thread - hang->threads->items] : NULL;
}

bool is_blocked_on_lock(const struct wait *wait)
{
	return wait->blocked && wait->kind->is_lock;
}

json_t *hang_evidence(const struct wait *wait)
{
	const struct sample *sample = wait->thread;
	const struct wait *other = wait->holder ? wait_awaited(wait) : NULL;

	return json_pack("{si,so,so,so,so,so,so}",
			 "tid", sample->tid,
			 "waits_on", json_text(wait_object(wait)),
			 "variable", json_text(sample->variable.function),
			 "futex", sample->futex.known ? json_address(sample->futex.value) : json_null(),
			 "waits_for", other ? json_count(other->thread->tid) :
				      wait->holder ? json_count(wait->holder) : json_null(),
			 "asleep_ns", json_maybe(sample->asleep),
			 "stack", evidence_stack(sample->site));
}

static const char *describe_signal(const struct signal_note *sent)
{
	const char *signal = words_signal(sent->signal);

	if (sent->parent_death)
		return scratch("%s from the kernel, at the end of %s", signal,
			       sent->parent_death == VMPIN_PARENT_ENDED ? "its parent" : "the thread that forked it");
	if (!sent->uid.known)
		return scratch("%s from the kernel", signal);
	if (!sent->pid)
		return scratch("%s from outside the container", signal);
	return scratch("%s from %s (pid %d)", signal, sent->comm ?: "", sent->pid);
}

static void note_signals(const struct event *event, json_t *finding)
{
	json_t *signals = json_array();

	array_for_each(sent, &event->signals)
		json_array_append_new(signals, json_pack("{ss,so,so,so,so}",
				"signal", words_signal(sent->signal), "time", json_time(sent->time),
				"pid", sent->pid ? json_count(sent->pid) : json_null(),
				"uid", json_maybe(sent->uid), "comm", json_text(sent->comm)));
	finding_note(finding, "signals", signals);
	finding_note(finding, "signal", json_text(event->signal ? words_signal(event->signal) : NULL));
	finding_note(finding, "exit_status", event->signal ? json_null() : json_count(event->exit_status));
}

const char *hang_tell_kill(const struct event *event, json_t *finding)
{
	const struct signal_note *first = event->signals.items, *last;

	note_signals(event, finding);
	if (!first)
		return "was killed";
	last = first + event->signals.count - 1;
	if (first->signal == event->signal)
		return scratch("was killed by %s", describe_signal(first));
	return scratch("got %s, and %s later %s", describe_signal(first),
		       words_duration(event->first_time - min64(first->time, event->first_time)),
		       !event->signal ? scratch("exited with status %u", event->exit_status) :
		       scratch("was killed by %s", last->signal == event->signal ?
			       describe_signal(last) : words_signal(event->signal)));
}

json_t *hang_finding(const struct hang *hang, const struct wait *wait, enum cause cause,
		     enum severity severity)
{
	const struct event *event = hang->inquiry->event;
	json_t *finding = finding_add(hang->inquiry, cause, severity);
	const struct sample *sample = wait->thread;

	json_object_update_new(json_object_get(finding, "evidence"), hang_evidence(wait));
	finding_note(finding, "threads", json_count(hang->threads->total));
	finding_sign(finding, sample->site);
	finding_what(finding, "%s%s%s%s", sample->state == 'R' ? "running" : "asleep",
		     sample->asleep.known ? scratch(" for %s", words_duration(sample->asleep.value)) : "",
		     words_in(sample->site),
		     event ? scratch(", when it %s", hang_tell_kill(event, finding)) : "");
	return finding;
}
