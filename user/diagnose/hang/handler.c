// SPDX-License-Identifier: GPL-2.0
/* hang.in-handler */
#include "diagnose/evidence.h"
#include "diagnose/hang/hang.h"

/* A handler that prints a backtrace is done long before. */
#define LONG_HANDLER_NS (5 * NSEC_PER_SEC)

static bool handles_fault(const struct sample *sample)
{
	const struct stack *stack = site_stack(sample->site);

	/* A stack that unwinds to its end without a signal frame has left the handler. */
	return sample->fault_site && stack->count &&
	       (stack_interrupted_at(stack, sample->fault_site->ip) ||
		((sample->flags & VMPIN_THREAD_IN_HANDLER) && !stack->complete));
}

/* Returns the stack that the handler interrupted, which is empty if the thread is in no handler. */
static struct site interrupted_by_handler(const struct sample *sample)
{
	const struct stack *stack = site_stack(sample->site);

	if (handles_fault(sample))
		return *sample->fault_site;
	array_for_each(frame, stack)
		if (frame->interrupted)
			return (struct site){
				.stack = { .items = frame, .count = stack->count - (frame - stack->items) }
			};
	return (struct site){};
}

/* Returns why the wait cannot end, or NULL. */
static const char *prove(const struct hang *hang, const struct wait *wait, const struct stack *interrupted)
{
	const struct frame *allocator = stack_allocator(interrupted);

	if (!is_blocked_on_lock(wait))
		return NULL;
	if (wait->holder)
		return wait_awaited(wait) == wait ? "The same thread holds it." : NULL;
	if (wait->kind == &wait_libc_lock && allocator && (handles_fault(wait->thread) || hang->all_blocked))
		return scratch("That lock records no holder, but the signal came inside %s: that this "
			       "thread holds it is inferred.", allocator->function);
	return hang->all_blocked ? "No thread is left to release it. That the interrupted code holds "
				   "it is inferred." : NULL;
}

static void explain(const struct hang *hang, const struct wait *wait,
		    const struct site *interrupted, const char *proof)
{
	const struct sample *sample = wait->thread;
	bool fault = handles_fault(sample);
	const char *signal = fault ? words_signal(sample->fault_signal) : "A signal";
	json_t *finding = hang_finding(hang, wait, CAUSE_HANG_IN_HANDLER,
				       proof || hang->inquiry->event ? SEVERITY_ERROR : SEVERITY_WARNING);

	finding_note(finding, "handled_signal", json_text(fault ? signal : NULL));
	finding_note(finding, "interrupted_stack", evidence_stack(interrupted));
	finding_sign(finding, interrupted);
	if (fault && sample->fault_address.known)
		finding_set_address(finding, sample->fault_address.value);
	finding_say(finding, "%s came%s%s, and its handler has not returned%s.", signal,
		    fault && sample->fault_address.known ?
		    scratch(" at %s", words_address(sample->fault_address.value)) : "",
		    words_in(interrupted),
		    fault ? scratch(" in %s", words_duration(sample->fault_age)) : "");
	if (proof)
		finding_say(finding, "The handler waits for %s. %s", wait_object(wait), proof);
	else
		finding_say(finding, "It may be waiting on purpose, as UCX_HANDLE_ERRORS=freeze makes it.");
	if (fault)
		finding_fix(finding, NEEDS_NOBODY, "Fix the fault, starting from the interrupted stack%s.",
			    stack_allocator(&interrupted->stack) ?
			    "; one inside the allocator comes from earlier damage to the heap, which "
			    "-fsanitize=address finds" : "");
	finding_fix(finding, NEEDS_NOBODY,
		    "Let the handler call only what signal-safety(7) lists, and backtrace_symbols_fd in "
		    "place of backtrace_symbols; or remove it.");
}

bool explain_stuck_handler(const struct hang *hang)
{
	array_for_each(wait, &hang->waits) {
		const struct sample *sample = wait->thread;
		struct site interrupted = interrupted_by_handler(sample);
		const char *proof;

		if (!interrupted.stack.count)
			continue;
		proof = prove(hang, wait, &interrupted.stack);
		if (proof || (handles_fault(sample) && sample->fault_age >= LONG_HANDLER_NS)) {
			explain(hang, wait, &interrupted, proof);
			return true;
		}
	}
	return false;
}
