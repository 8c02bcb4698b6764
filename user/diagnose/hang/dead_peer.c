// SPDX-License-Identifier: GPL-2.0
/* hang.dead-peer */
#include "diagnose/evidence.h"
#include "diagnose/hang/across.h"
#include "diagnose/hang/hang.h"
#include "model/python.h"

#define POOL_FILE "*/multiprocessing/pool.py"

/* A process that the OOM killer ends is killed too, and that says less. */
static const struct event *better_account(const struct event *known, const struct event *death)
{
	return known && actor_same(&known->actor, &death->actor) && death->kind == VMPIN_EVENT_KIND_KILL ?
	       known : death;
}

static const struct site *last_site(const struct event *death)
{
	const struct sample *last = threads_main(&death->threads, death->actor.pid);

	return last ? last->site : death->fault_site ?: death->site;
}

static void say_death(json_t *finding, const char *who, const struct event *death)
{
	const struct site *site = last_site(death);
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
		const struct frame *frame = stack_find_python_file(site_stack(thread->site), POOL_FILE);

		if (frame && matches_any(frame->function, NAMES("wait", "get", "next")) &&
		    wait_may_be_endless(thread) && thread->asleep.value >= WAIT_SETTLED_NS)
			return thread;
	}
	return NULL;
}

/* Tells whether the process has workers, and each of them waits for a task. */
static bool workers_are_idle(const struct across *across, const struct actor *parent)
{
	bool any = false;

	array_for_each(child, &across->waits) {
		const struct sample *thread = child->count ? child->items->thread : NULL;
		const struct stack *stack = site_stack(thread ? thread->site : NULL);
		bool is_worker = stack_find_python_file(stack, POOL_FILE);

		if (!thread || child->items->process->actor->ppid != parent->pid)
			continue;
		if (thread->asleep.value < WAIT_SETTLED_NS ||
		    (is_worker && !stack_find_python_file(stack, "*/multiprocessing/queues.py")))
			return false;
		any |= is_worker;
	}
	return any;
}

/* A death may have been recorded without Python's lines. A child that ran no other program will do then. */
static bool was_worker(const struct event *death, const struct actor *parent)
{
	const struct stack *stack = site_stack(last_site(death));
	const struct frame *python = stack_python_frame(stack);

	return death->actor.ppid == parent->pid && death->actor.start_time > parent->start_time &&
	       (python && python->line ? !!stack_find_python_file(stack, POOL_FILE) : death->actor.forked);
}

/* A pool replaces a worker that has died, but does not run its task again. */
bool explain_lost_task(const struct across *across, const struct waits *parent)
{
	const struct snapshot *process = parent->count ? parent->items->process : NULL;
	const struct sample *thread = process ? thread_waiting_for_pool(process->threads) : NULL;
	const struct event *death = NULL;
	const struct wait *wait;
	json_t *finding;

	if (!thread || !workers_are_idle(across, process->actor))
		return false;
	/* A pool ends its own workers with SIGTERM. */
	array_for_each(event, across->deaths)
		if (was_worker(event, process->actor) &&
		    !(event->signals.count && event->signals.items->pid == process->actor->pid))
			death = better_account(death, event);
	if (!death)
		return false;
	wait = &parent->items[thread - process->threads->items];
	finding = across_finding(across, wait, CAUSE_HANG_DEAD_PEER, SEVERITY_ERROR);
	finding_say(finding, "It waits for a result of its multiprocessing.Pool, and all the pool's workers are idle.");
	say_death(finding, "One worker", death);
	finding_say(finding, "A pool does not run such a worker's task again. That this is the task that is "
			     "missing is inferred.");
	finding_fix(finding, NEEDS_NOBODY, "Use concurrent.futures.ProcessPoolExecutor, which raises "
		    "BrokenProcessPool when a worker dies. Then find out why this one died.");
	return true;
}
