// SPDX-License-Identifier: GPL-2.0
/* hang.dead-peer */
#include "diagnose/evidence.h"
#include "diagnose/hang/across.h"
#include "diagnose/hang/hang.h"
#include "model/python.h"

/* A process that the OOM killer ends is killed too, and that says less. */
static const struct event *better_account(const struct event *known, const struct event *death)
{
	return known && actor_same(&known->actor, &death->actor) && death->kind == VMPIN_EVENT_KIND_KILL ?
	       known : death;
}

static void say_death(json_t *finding, const char *who, const struct event *death)
{
	const struct sample *last = threads_main(&death->threads, death->actor.pid);
	const struct site *site = last ? last->site : death->fault_site ?: death->site;
	json_t *peer = evidence_process(death->actor.pid, &death->actor);
	const char *how = death->kind == VMPIN_EVENT_KIND_KILL ? hang_tell_kill(death, finding) :
			  death->kind == VMPIN_EVENT_KIND_OOM ? "was killed with SIGKILL by the OOM killer" :
			  scratch("crashed with %s", words_signal(death->fault_signal ?: death->signal));

	json_put(peer, "time", json_time(death->first_time));
	json_put(peer, "stack", evidence_stack(site));
	finding_note(finding, "dead", peer);
	finding_say(finding, "%s, process %d (%s), %s%s.", who, death->actor.pid, death->actor.comm ?: "", how,
		    words_in(site));
}

void explain_dead_holder(const struct across *across, const struct wait *wait)
{
	const struct event *death = NULL;
	json_t *finding;

	array_for_each(event, across->deaths)
		if (event_has_thread(event, wait->target->owner))
			death = better_account(death, event);
	finding = across_finding(across, wait, CAUSE_HANG_DEAD_PEER, SEVERITY_ERROR);
	across_add_wait(finding, wait);
	if (death)
		say_death(finding, "The mutex's holder", death);
	else
		finding_say(finding, "The mutex's holder, thread %d, has ended. How it ended is not on record.",
			    wait->target->owner);
	finding_fix(finding, NEEDS_NOBODY, "Make the mutex robust with pthread_mutexattr_setrobust, and repair "
		    "the data when locking it gives EOWNERDEAD. Then find out why the holder died.");
}

const struct sample *thread_waiting_for_pool(const struct threads *threads)
{
	array_for_each(thread, threads) {
		const struct frame *frame = stack_find_python_file(site_stack(thread->site),
								   "*/multiprocessing/pool.py");

		if (frame && matches_any(frame->function, NAMES("wait", "get", "next")) &&
		    wait_may_be_endless(thread) && thread->asleep.value >= WAIT_SETTLED_NS)
			return thread;
	}
	return NULL;
}

static bool is_idle(const struct waits *worker)
{
	const struct wait *wait = worker->items;

	return worker->count && wait->thread->asleep.value >= WAIT_SETTLED_NS &&
	       (!stack_find_python_file(site_stack(wait->thread->site), "*/multiprocessing/pool.py") ||
		stack_find_python_file(site_stack(wait->thread->site), "*/multiprocessing/queues.py"));
}

/* A pool replaces a worker that has died, but does not run its task again. */
void explain_lost_task(const struct across *across, const struct waits *parent)
{
	const struct snapshot *process = parent->count ? parent->items->process : NULL;
	const struct sample *thread = process ? thread_waiting_for_pool(process->threads) : NULL;
	const struct event *death = NULL;
	const struct wait *wait;
	json_t *finding;

	if (!thread)
		return;
	/* A pool ends its own workers with SIGTERM. */
	array_for_each(event, across->deaths)
		if (event->actor.ppid == process->actor->pid && event->actor.start_time > process->actor->start_time &&
		    !(event->signals.count && event->signals.items->pid == process->actor->pid))
			death = better_account(death, event);
	array_for_each(other, &across->waits)
		if (other->count && other->items->process->actor->ppid == process->actor->pid && !is_idle(other))
			return;
	if (!death)
		return;
	wait = &parent->items[thread - process->threads->items];
	finding = across_finding(across, wait, CAUSE_HANG_DEAD_PEER, SEVERITY_ERROR);
	finding_note(finding, "source_line", json_text(thread->source_line));
	finding_say(finding, "It waits for a result of its multiprocessing.Pool%s%s, and all the pool's workers "
			     "are idle.", thread->source_line ? ", at " : "", thread->source_line ?: "");
	say_death(finding, "One worker", death);
	finding_say(finding, "A pool does not run such a worker's task again. That this is the task that is "
			     "missing is inferred.");
	finding_fix(finding, NEEDS_NOBODY, "Use concurrent.futures.ProcessPoolExecutor, which raises "
		    "BrokenProcessPool when a worker dies. Then find out why this one died.");
}
