// SPDX-License-Identifier: GPL-2.0
/* hang.deadlock */
#include <string.h>

#include "diagnose/hang/hang.h"

#define WAITS_TOLD 8

/* Whether the wait is on a cycle in which each thread is known to wait for the next. */
static bool is_on_cycle(const struct wait *start)
{
	const struct wait *at = start;

	if (!start->node->on_cycle)
		return false;
	do
		at = wait_awaited(at);
	while (at && at != start);
	return at;
}

/* The threads of a deadlock come in any order, and ranks must fold all the same. */
static bool comes_first(const struct wait *a, const struct wait *b)
{
	return !b || strcmp(words_in(a->thread->site), words_in(b->thread->site)) < 0;
}

static void tell_wait(json_t *finding, json_t *waits, const struct wait *wait)
{
	const struct wait *other = wait_awaited(wait);

	if (json_array_size(waits) == WAITS_TOLD)
		return;
	json_array_append_new(waits, hang_evidence(wait));
	finding_say(finding, "Thread %d waits%s for %s%s.", wait->thread->tid,
		    words_in(wait->thread->site), wait_object(wait),
		    !other ? "" : other == wait ? ", which it holds itself" :
		    wait->kind == &wait_join ? scratch(", %d", other->thread->tid) :
		    scratch(", which thread %d holds", other->thread->tid));
}

bool explain_lock_cycle(const struct hang *hang)
{
	const struct wait *first = NULL, *at;
	json_t *finding, *cycle;
	bool alone;

	array_for_each(wait, &hang->waits)
		if (is_blocked_on_lock(wait) && is_on_cycle(wait) && comes_first(wait, first))
			first = wait;
	if (!first)
		return false;
	/* Some programs lock a mutex twice to wait, and have another thread unlock it. */
	alone = wait_awaited(first) == first;
	finding = hang_finding(hang, first, CAUSE_HANG_DEADLOCK,
			       alone && !hang->all_blocked ? SEVERITY_WARNING : SEVERITY_ERROR);
	cycle = json_array();
	at = first;
	do {
		tell_wait(finding, cycle, at);
		at = wait_awaited(at);
	} while (at != first);
	finding_note(finding, "cycle", cycle);
	finding_fix(finding, NEEDS_NOBODY, "%s", alone ?
		    "Release the lock before it is taken again, or make it recursive." :
		    "Take these locks in one order everywhere, and hold none while joining a thread.");
	return true;
}

/* The lock's holder has exited, or is not known while no thread is left to release the lock. */
static bool is_dead_end(const struct hang *hang, const struct wait *wait)
{
	return is_blocked_on_lock(wait) &&
	       (hang->all_blocked || (hang->threads->some_exited && !hang->inquiry->actor->forked &&
				      wait_holder_is_gone(wait)));
}

bool explain_dead_end(const struct hang *hang)
{
	const struct wait *first = NULL;
	json_t *finding, *waits;

	array_for_each(wait, &hang->waits)
		if (is_dead_end(hang, wait) && comes_first(wait, first))
			first = wait;
	if (!first)
		return false;
	finding = hang_finding(hang, first, CAUSE_HANG_DEADLOCK,
			       hang->all_blocked ? SEVERITY_ERROR : SEVERITY_WARNING);
	waits = json_array();
	array_for_each(wait, &hang->waits)
		if (is_dead_end(hang, wait))
			tell_wait(finding, waits, wait);
	finding_note(finding, "waits", waits);
	if (hang->all_blocked)
		finding_say(finding, "No thread of the process is left to end a wait.");

	if (wait_holder_is_gone(first)) {
		finding_say(finding, "Its holder, thread %d, has exited.", first->holder);
		finding_fix(finding, NEEDS_NOBODY, "Release the lock on every path out of that thread.");
		return true;
	}
	if (!first->holder && !first->thread->futex_bytes.size)
		finding_say(finding, "Who holds a lock is in the process's memory, which only a reader who "
				     "could attach with ptrace is shown: ask as root, or use 'vmpin run'.");
	if (!first->holder && hang->threads->at_fork)
		finding_say(finding, "A lock that was held at the fork%s cannot be ruled out.",
			    words_in(hang->threads->fork_site));
	finding_fix(finding, NEEDS_NOBODY,
		    "Take locks in one order everywhere, and hold none while waiting for another thread.");
	return true;
}
