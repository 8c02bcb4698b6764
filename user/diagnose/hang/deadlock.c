// SPDX-License-Identifier: GPL-2.0
/* hang.deadlock */
#include <string.h>

#include "diagnose/hang/hang.h"

#define WAITS_TOLD 8

/* The thread that it waits for, or NULL. */
static const struct sample *awaited(const struct hang *hang, const struct sample *sample)
{
	pid_t tid = hang_is_blocked(hang, sample) ? sample_waits_for(hang->threads, sample) : 0;

	return tid ? threads_find(hang->threads, tid) : NULL;
}

static bool is_on_cycle(const struct hang *hang, const struct sample *start)
{
	const struct sample *at = awaited(hang, start);

	for (size_t steps = 0; at && at != start && steps < hang->threads->count; steps++)
		at = awaited(hang, at);
	return at == start;
}

/* The threads of a deadlock come in any order, and ranks must fold all the same. */
static bool comes_first(const struct sample *a, const struct sample *b)
{
	return !b || strcmp(words_in(a->site), words_in(b->site)) < 0;
}

static void tell_wait(const struct hang *hang, json_t *finding, json_t *waits,
		      const struct sample *sample)
{
	const struct sample *other = awaited(hang, sample);

	if (json_array_size(waits) == WAITS_TOLD)
		return;
	json_array_append_new(waits, hang_evidence(hang, sample));
	finding_say(finding, "Thread %d waits%s for %s%s.", sample->tid, words_in(sample->site),
		    sample_waits_on(hang->threads, sample),
		    !other ? "" : other == sample ? ", which it holds itself" :
		    sample_wait(hang->threads, sample) == WAIT_JOIN ? scratch(", %d", other->tid) :
		    scratch(", which thread %d holds", other->tid));
}

bool explain_lock_cycle(const struct hang *hang)
{
	const struct sample *first = NULL, *at;
	json_t *finding, *cycle;
	bool alone;

	array_for_each(sample, hang->threads)
		if (hang_waits_for_lock(hang, sample) && is_on_cycle(hang, sample) &&
		    comes_first(sample, first))
			first = sample;
	if (!first)
		return false;
	/* Some programs lock a mutex twice to wait, and have another thread unlock it. */
	alone = awaited(hang, first) == first;
	finding = hang_finding(hang, first, CAUSE_HANG_DEADLOCK,
			       alone && !hang->all_blocked ? SEVERITY_WARNING : SEVERITY_ERROR);
	cycle = json_array();
	at = first;
	do {
		tell_wait(hang, finding, cycle, at);
		at = awaited(hang, at);
	} while (at != first);
	finding_note(finding, "cycle", cycle);
	finding_fix(finding, NEEDS_NOBODY, "%s", alone ?
		    "Release the lock before it is taken again, or make it recursive." :
		    "Take these locks in one order everywhere, and hold none while joining a thread.");
	return true;
}

/* Its holder has exited, or cannot be told while no thread is left to release it. */
static bool is_dead_end(const struct hang *hang, const struct sample *sample)
{
	return hang_waits_for_lock(hang, sample) &&
	       (hang->all_blocked ||
		(hang->all_seen && hang->threads->some_exited && !hang->inquiry->actor->forked &&
		 sample_waits_for(hang->threads, sample) && !awaited(hang, sample)));
}

bool explain_dead_end(const struct hang *hang)
{
	const struct sample *first = NULL;
	json_t *finding, *waits;
	pid_t holder;

	array_for_each(sample, hang->threads)
		if (is_dead_end(hang, sample) && comes_first(sample, first))
			first = sample;
	if (!first)
		return false;
	finding = hang_finding(hang, first, CAUSE_HANG_DEADLOCK,
			       hang->all_blocked ? SEVERITY_ERROR : SEVERITY_WARNING);
	waits = json_array();
	array_for_each(sample, hang->threads)
		if (is_dead_end(hang, sample))
			tell_wait(hang, finding, waits, sample);
	finding_note(finding, "waits", waits);
	if (hang->all_blocked)
		finding_say(finding, "No thread of the process is left to end a wait.");

	holder = sample_waits_for(hang->threads, first);
	if (holder && !awaited(hang, first)) {
		finding_say(finding, "Its holder, thread %d, has exited.", holder);
		finding_fix(finding, NEEDS_NOBODY, "Release the lock on every path out of that thread.");
		return true;
	}
	if (!holder && !first->futex_bytes.size)
		finding_say(finding, "Who holds a lock is in the process's memory, which only a reader who "
				     "could attach with ptrace is shown: ask as root, or use 'vmpin run'.");
	if (!holder && hang->threads->at_fork)
		finding_say(finding, "A lock that was held at the fork%s cannot be ruled out.",
			    words_in(hang->threads->fork_site));
	finding_fix(finding, NEEDS_NOBODY,
		    "Take locks in one order everywhere, and hold none while waiting for another thread.");
	return true;
}
