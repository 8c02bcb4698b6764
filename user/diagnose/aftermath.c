// SPDX-License-Identifier: GPL-2.0
#include "diagnose/aftermath.h"

#include <sys/wait.h>

#include "model/call.h"

/* A library may print a backtrace, and try to reach its launcher, before the process dies. */
#define DYING_NS (30 * NSEC_PER_SEC)

bool aftermath_is_death(const struct event *event)
{
	if (event->kind == VMPIN_EVENT_KIND_EXIT)
		return stack_is_aborting(site_stack(event->site));
	return event->kind == VMPIN_EVENT_KIND_CRASH;
}

bool aftermath_follows(const struct event *death, const struct event *call)
{
	return call->call && call->id < death->id && call->kind != VMPIN_EVENT_KIND_CRASH &&
	       actor_same(&call->actor, &death->actor) && call->actor.tid == death->actor.tid &&
	       death->first_time <= call->last_time + DYING_NS;
}

bool aftermath_died_in_handler(const struct event *crash)
{
	const struct stack *stack = site_stack(crash->site);

	if ((crash->flags & VMPIN_EVENT_AT_FAULT) ||
	    (crash->fault_site && stack_interrupted_at(stack, crash->fault_site->ip)))
		return true;
	/* A stack that unwinds to its end without a signal frame has left the handler. */
	return (crash->flags & VMPIN_EVENT_IN_HANDLER) && !stack->complete;
}

bool aftermath_is_of_handler(const struct events *history, const struct event *event)
{
	array_for_each(first, history) {
		if (!(first->flags & VMPIN_EVENT_EARLIER_FAULT) || first->actor.tid != event->actor.tid ||
		    !actor_same(&first->actor, &event->actor) || !aftermath_died_in_handler(first))
			continue;
		if (event->kind == VMPIN_EVENT_KIND_CRASH)
			return first->id < event->id;
		return first->fault_site && stack_interrupted_at(site_stack(event->site), first->fault_site->ip);
	}
	return false;
}

static bool exited_with_error(const struct event *event)
{
	return event->ending_time && event->ending_time <= event->last_time + GIVING_UP_NS &&
	       WIFEXITED(event->ending) && WEXITSTATUS(event->ending);
}

/* A signal from outside does not count, because a healthy job can be cancelled at any moment. */
bool aftermath_gave_up(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;

	if (exited_with_error(event))
		return true;
	array_for_each(later, inquiry->history)
		if (aftermath_follows(later, event) && aftermath_is_death(later) &&
		    later->first_time <= event->last_time + GIVING_UP_NS &&
		    (later->kind == VMPIN_EVENT_KIND_EXIT || later->signal_code > 0 ||
		     (later->flags & VMPIN_EVENT_SELF_SENT)))
			return true;
	return false;
}

void aftermath_say_exit(const struct inquiry *inquiry, json_t *finding)
{
	if (!exited_with_error(inquiry->event))
		return;
	finding_note(finding, "exit_status", json_count(WEXITSTATUS(inquiry->event->ending)));
	/* aftermath_yield() tells of an abort. */
	array_for_each(later, inquiry->history)
		if (aftermath_follows(later, inquiry->event) && aftermath_is_death(later))
			return;
	finding_say(finding, "Right after it the process exited with status %d. That this is why "
			     "is inferred.", WEXITSTATUS(inquiry->event->ending));
}

void aftermath_yield(const struct inquiry *inquiry, json_t *death)
{
	json_t *cause = inquiry->failed_call, *told = json_copy(json_object_get(death, "evidence"));
	static const char *const members[] = { "cause", "time", "address", "what" };

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		json_object_set(told, members[i], json_object_get(death, members[i]));
	finding_note(cause, "followed_by", told);
	finding_say(cause, "The same thread then ended the process: %s. That this follows from "
			   "the failed call is inferred.", json_get_text(death, "what"));

	json_put(death, "follows", json_text(json_get_text(cause, "cause")));
	finding_say(death, "It came right after an error in the same thread: %s.",
		    json_get_text(cause, "what"));
	finding_fix(death, NEEDS_NOBODY, "Fix that error first [%s].", json_get_text(cause, "cause"));
}
