// SPDX-License-Identifier: GPL-2.0
/* Decides whether a signal was a crash, and which rule explains it. The default is crash.fault. */
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "diagnose/aftermath.h"
#include "diagnose/crash/abort.h"
#include "diagnose/crash/advice.h"
#include "diagnose/hole.h"
#include "diagnose/rules.h"
#include "lib/system.h"
#include "model/call.h"

/* A fault this far above the stack pointer may still lie in a large stack frame. */
#define NEAR_STACK	(1ULL << 20)
#define MANY_ROUNDS	16
/* Ranks that die within this time of another rank are taken to have died because of that rank. */
#define FALLOUT_NS	(300 * NSEC_PER_SEC)

static struct death death_of(const struct event *event)
{
	struct death death = {
		.signal = event->signal,
		.code = event->signal_code,
		.site = event->site,
		.address = event->address,
		.mapping = event->maps.count ? event->maps.items : NULL,
	};

	if (!event->fault_signal)
		return death;
	if (!aftermath_died_in_handler(event))
		return (struct death){
			.signal = death.signal, .code = death.code, .site = death.site
		};
	death.signal = event->fault_signal;
	death.code = event->fault_code;
	death.site = event->fault_site;
	death.handled = true;
	return death;
}

/* A recursion can run out of stack in any function that it calls. */
static const char *where_it_died(const struct death *death)
{
	const struct stack *stack = site_stack(death->site);

	if (!death->loop.length)
		return words_in(death->site);
	return words_in(&(const struct site){
		.stack = { .items = stack->items + death->loop.first, .count = death->loop.length }
	});
}

json_t *crash_finding(const struct inquiry *inquiry, const struct death *death, enum cause cause,
		      enum severity severity)
{
	const struct stack *stack = site_stack(death->site);
	json_t *finding = finding_add(inquiry, cause, severity);
	struct loop loop = death->loop;

	if (!death->address.known)
		json_object_del(finding, "address");
	finding_note(finding, "signal", json_text(words_signal(death->signal)));
	finding_note(finding, "si_code", json_integer(death->code));
	finding_note(finding, "caught_by_handler", json_boolean(death->handled));
	finding_note(finding, "stack", loop.length ? evidence_frames(stack->items, loop.first) :
						     evidence_stack(death->site));
	if (loop.length)
		finding_note(finding, "loop",
			     evidence_frames(stack->items + loop.first, loop.length));
	else
		finding_sign(finding, death->site);
	finding_sign_text(finding, words_signal(death->signal));
	if (death->mapping)
		finding_note(finding, "mapping", evidence_mapping(death->mapping));
	finding_what(finding, "%s%s%s", words_signal(death->signal), !death->address.known ? "" :
		     scratch(" at %s", words_address(death->address.value)), where_it_died(death));
	return finding;
}

static bool was_sent(const struct death *death)
{
	return death->code <= 0;
}

static bool sent_itself(const struct event *event, const struct death *death)
{
	return event->flags &
	       (death->handled ? VMPIN_EVENT_FAULT_SELF_SENT : VMPIN_EVENT_SELF_SENT);
}

/* sudo puts a monitor between itself and the command, so only the timing links their deaths. */
static bool may_wrap(const struct event *wrapper, const struct event *earlier)
{
	if (earlier->actor.start_time < wrapper->actor.start_time)
		return false;
	return earlier->actor.ppid == wrapper->actor.pid ||
	       (!strcmp(wrapper->actor.comm ?: "", "sudo") &&
		wrapper->first_time <= earlier->last_time + FALLOUT_NS);
}

/* timeout, sudo, strace and vmpin itself pass on how their child died by dying the same way. */
static bool relays_child(const struct inquiry *inquiry, const struct death *death)
{
	array_for_each(earlier, inquiry->history)
		if (earlier->id < inquiry->event->id && earlier->kind == VMPIN_EVENT_KIND_CRASH &&
		    earlier->signal == death->signal && may_wrap(inquiry->event, earlier))
			return !stack_find_function(site_stack(death->site), "abort");
	return false;
}

static bool aborted_by_transport(const struct death *death)
{
	static const char *const transports[] = {
		"libuc*", "libmpi*", "libopen-*", "mca_*", "libfabric*", "libpsm*", "libpmix*",
		"libnccl*", NULL
	};

	array_for_each(frame, site_stack(death->site))
		if (!frame_in_c_library(frame) && !frame_in(frame, "libstdc++") &&
		    !frame_in(frame, "libgcc_s"))
			return death->signal == SIGABRT && frame_in_any(frame, transports);
	return false;
}

static const struct event *rank_that_died_first(const struct inquiry *inquiry)
{
	struct rank own = rank_of(inquiry->actor);

	array_for_each(earlier, inquiry->history) {
		const struct rank *other = &inquiry->ranks[earlier - inquiry->history->items];

		if (earlier->id >= inquiry->event->id ||
		    earlier->last_time + FALLOUT_NS < inquiry->event->first_time ||
		    (earlier->kind != VMPIN_EVENT_KIND_CRASH &&
		     earlier->kind != VMPIN_EVENT_KIND_OOM))
			continue;
		if (other->number.known && ranks_share_launch(&own, other) && other->number.value != own.number.value)
			return earlier;
	}
	return NULL;
}

static bool explain_not_a_cause(const struct inquiry *inquiry, const struct death *death)
{
	const struct event *first = aborted_by_transport(death) ? rank_that_died_first(inquiry) :
								  NULL;
	json_t *finding;

	if (!was_sent(death))
		return false;
	if (!sent_itself(inquiry->event, death)) {
		finding = crash_finding(inquiry, death, CAUSE_CRASH_FAULT, SEVERITY_INFO);
		finding_say(finding, "Another process sent the signal, so this is no crash. The "
				     "stack shows where the process was.");
		finding_fix(finding, NEEDS_NOBODY,
			    "Look at the launcher or watchdog that sent it.");
		return true;
	}
	if (relays_child(inquiry, death))
		return true;
	if (!first)
		return false;
	finding = crash_finding(inquiry, death, CAUSE_CRASH_FAULT, SEVERITY_INFO);
	finding_say(finding, "The MPI library gave up after rank %s (pid %d) had died.",
		    words_number(rank_of(&first->actor).number.value), first->actor.pid);
	finding_fix(finding, NEEDS_NOBODY, "Fix the failure of that rank.");
	return true;
}

static bool explain_regrown_stack(const struct inquiry *inquiry, const struct death *death)
{
	const struct event *event = inquiry->event;
	json_t *finding;

	if (!event->hole || !(event->flags & VMPIN_EVENT_REGROWN))
		return false;
	finding = crash_finding(inquiry, death, CAUSE_FORK_DONTCOPY, SEVERITY_ERROR);
	explain_hole(inquiry, finding, event->hole);
	finding_say(finding, "That range was part of the stack. The child touched it and got "
			     "zeroes in place of its frames and variables, without a fault; that "
			     "the crash follows from this is inferred.");
	return true;
}

static bool explain_filtered_ptrace(const struct inquiry *inquiry, const struct death *death)
{
	const struct event *event = inquiry->event;
	json_t *finding;

	if (event->call != VMPIN_CALL_SYSCALL ||
	    (event->request != SYS_ptrace && event->request != SYS_process_vm_readv &&
	     event->request != SYS_process_vm_writev && event->request != CALL_PIDFD_GETFD))
		return false;
	finding = crash_finding(inquiry, death, CAUSE_PTRACE_SECCOMP, SEVERITY_ERROR);
	finding_what(finding, "killed by SIGSYS for calling %s%s", words_call(event),
		     words_in(death->site));
	explain_seccomp(inquiry, finding);
	return true;
}

static bool in_main_thread(const struct actor *actor)
{
	return !actor->tid || actor->tid == actor->pid;
}

/* Only the arguments and the environment lie above the main stack. */
static bool ran_off_stack_top(const struct event *event, const struct death *death)
{
	uint64_t top = event->usage.stack_start.value, address = death->address.value;

	return death->signal == SIGSEGV && death->site && !death->mapping &&
	       death->site->sp <= top && top < address && address - death->site->sp <= NEAR_STACK;
}

static bool overflowed_stack(const struct death *death)
{
	uint64_t address = death->address.value;

	if (death->signal != SIGSEGV || !death->address.known || !death->site ||
	    address + 65536 < death->site->sp || address > death->site->sp + NEAR_STACK)
		return false;
	return !death->mapping || !(death->mapping->flags & (VMPIN_VM(READ) | VMPIN_VM(WRITE)));
}

static const char *describe_fault(const struct inquiry *inquiry, const struct death *death)
{
	const struct mapping *mapping = death->mapping;

	if (!death->address.known)
		return "The processor gave no address. That means one far outside all memory, or a misaligned vector.";
	if (death->site && death->address.value == death->site->ip)
		return "The process jumped to an address that holds no code, through a bad "
		       "function pointer or return address.";
	if (death->address.value < 16 * inquiry->node->page_size)
		return "The address is a null pointer, or a small offset from one.";
	if (!mapping)
		return death->code == SEGV_MAPERR ? "Nothing is mapped at the address." :
						    "The mapping's protection forbids the access.";
	return scratch("The address is in %s, which is %s.", mapping_label(mapping),
		       !(mapping->flags & VMPIN_VM(READ)) ? "mapped without access" :
		       !(mapping->flags & VMPIN_VM(WRITE)) ? "read-only" : "mapped now");
}

static void say_overflow(const struct event *event, const struct death *death, json_t *finding)
{
	bool recursion = death->loop.length;
	const char *how = recursion ? " in a recursion" : "";

	finding_note(finding, "RLIMIT_STACK", json_limit(event->usage.stack_limit));
	finding_fix(finding, NEEDS_NOBODY, "%s,",
		    recursion ? "End the recursion" : "Move large arrays off the stack");
	if (in_main_thread(&event->actor)) {
		finding_say(finding, "The stack overflowed%s.%s", how, !event->usage.stack_limit.known ? "" :
			    scratch(" RLIMIT_STACK is %s.", words_size_limit(event->usage.stack_limit)));
		finding_fix(finding, NEEDS_NOBODY, "or raise 'ulimit -s'.");
		return;
	}
	finding_say(finding,
		    "A thread's stack overflowed%s. Its size was set when the thread was made.",
		    how);
	finding_fix(finding, NEEDS_NOBODY,
		    "or give threads more: OMP_STACKSIZE, or pthread_attr_setstacksize.");
}

static void say_fault(const struct inquiry *inquiry, const struct death *death, json_t *finding)
{
	const struct event *event = inquiry->event;

	if (ran_off_stack_top(event, death)) {
		finding_say(finding, "The address lies above the top of the stack, where an access "
				     "that runs past the end of a local array arrives.");
		advise_on_local_array(death, finding);
	} else if (overflowed_stack(death)) {
		say_overflow(event, death, finding);
	} else if (event->call == VMPIN_CALL_SYSCALL) {
		finding_say(finding, "A seccomp filter kills the process for calling %s.",
			    words_call(event));
		finding_fix(finding, NEEDS_NOBODY,
			    "Allow the call in the container's or service's seccomp profile.");
	} else if (was_sent(death)) {
		finding_say(finding, "The process sent itself the signal%s.",
			    death->signal == SIGABRT ? ", as abort and a failed assertion do" : "");
		finding_fix(finding, NEEDS_NOBODY,
			    "Read what it printed last, and the code at the top of the stack.");
	} else if (death->signal == SIGSEGV && stack_allocator(site_stack(death->site))) {
		finding_say(finding,
			    "%s The fault came inside %s, which suggests a bad pointer passed to "
			    "it, or earlier damage to the heap.",
			    describe_fault(inquiry, death),
			    stack_allocator(site_stack(death->site))->function);
		advise_on_damaged_heap(death, finding);
	} else if (death->signal == SIGILL) {
		advise_on_instruction(inquiry, death, finding);
	} else if (death->signal == SIGFPE) {
		advise_on_arithmetic(death, finding);
	} else {
		finding_say(finding, "%s", death->signal == SIGSEGV ? describe_fault(inquiry, death) :
								      "The processor trapped.");
		advise_on_bad_access(death, finding);
	}
}

static bool lacks_stack(const struct death *death)
{
	array_for_each(frame, site_stack(death->site))
		if (frame->object)
			return false;
	return true;
}

static bool survived_hole(const struct inquiry *inquiry)
{
	array_for_each(other, inquiry->history)
		if (other->kind == VMPIN_EVENT_KIND_HOLE_FAULT && actor_same(&other->actor, inquiry->actor) &&
		    !aftermath_is_of_handler(inquiry->history, other))
			return true;
	return false;
}

static const char *describe_fork_flags(const struct usage *usage, bool survived, bool cleared)
{
	if (survived)
		return "Before this, the process touched memory that it was forked without, so fork flags cannot be "
		       "ruled out.";
	if (!cleared)
		return "vmpin did not see all that this process was forked without, so fork flags cannot be ruled out.";
	return scratch("Fork flags were not the cause: the process lacked %s.", !usage->holes.value ?
		       "none of its parent's memory" :
		       scratch("%s, and did not fault there", words_count(usage->holes.value, "VM_DONTCOPY range")));
}

static void explain_fault(const struct inquiry *inquiry, const struct death *death)
{
	json_t *finding = crash_finding(inquiry, death, CAUSE_CRASH_FAULT, SEVERITY_ERROR);
	const struct usage *usage = &inquiry->event->usage;
	bool survived = inquiry->actor->forked && survived_hole(inquiry);
	bool cleared = !survived && (usage->holes_complete || !inquiry->actor->forked);
	const char *flags = describe_fork_flags(usage, survived, cleared);

	say_fault(inquiry, death, finding);
	if (death->signal == SIGSEGV && lacks_stack(death)) {
		finding_say(finding, "vmpin has no stack for it, so it cannot rule out a preloaded "
				     "library or a damaged heap.");
		json_put(finding, "fix",
			 json_text("Get the stack first: run it again, under 'vmpin run' or a debugger."));
	}
	finding_note(finding, "holes", json_maybe(usage->holes));
	finding_note(finding, "fork_flags_ruled_out", json_boolean(cleared));
	finding_note(finding, "fork_flags", json_text(flags));
	/* Only a bad access by a forked child that lacked something can be due to them. */
	if (survived || (inquiry->actor->forked && death->signal == SIGSEGV && (!cleared || usage->holes.value)))
		finding_say(finding, "%s", flags);
}

/* An unchecked failure leads to a bad pointer, and a checked failure to an abort. */
static bool explain_fallout(const struct inquiry *inquiry, const struct death *death)
{
	json_t *finding;

	if (!inquiry->failed_call || overflowed_stack(death) ||
	    inquiry->event->call == VMPIN_CALL_SYSCALL ||
	    !(was_sent(death) || death->signal == SIGSEGV || death->signal == SIGTRAP))
		return false;
	finding = crash_finding(inquiry, death, CAUSE_CRASH_FAULT, SEVERITY_INFO);
	aftermath_yield(inquiry, finding);
	return true;
}

/* Interpreters repeat their frames too, so a few rounds count only if the stack ran out. */
static struct loop runaway_loop(const struct death *death)
{
	const struct stack *stack = site_stack(death->site);
	struct loop loop = stack_find_loop(stack);

	if (overflowed_stack(death) || stack->count - loop.first >= MANY_ROUNDS * loop.length)
		return loop;
	return (struct loop){};
}

static void explain_crash(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	struct death death = death_of(event);

	if (aftermath_is_of_handler(inquiry->history, event) ||
	    ((event->flags & VMPIN_EVENT_EARLIER_FAULT) && !death.handled))
		return;
	/* Skip an exit long after a handler returned. A fault in a hole has its own event. */
	if (!death.signal ||
	    (event->hole && death.address.known && !(event->flags & VMPIN_EVENT_REGROWN)))
		return;
	/* MPICH 5 goes on after it has asked its launcher to end the job, and can then fault. */
	if (death.signal == SIGSEGV && stack_is_aborting(site_stack(death.site)) &&
	    stack_transport_frame(site_stack(death.site)))
		return explain_abort(inquiry, death.site);
	death.loop = runaway_loop(&death);
	if (explain_not_a_cause(inquiry, &death) || explain_regrown_stack(inquiry, &death) ||
	    explain_filtered_ptrace(inquiry, &death))
		return;
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (inquiry->rules[cause]->crash && inquiry->rules[cause]->crash(inquiry, &death))
			return;
	if (!explain_fallout(inquiry, &death))
		explain_fault(inquiry, &death);
}

const struct rule rule_crash = { .kind = VMPIN_EVENT_KIND_CRASH, .explain = explain_crash };
