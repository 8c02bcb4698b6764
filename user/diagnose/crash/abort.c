// SPDX-License-Identifier: GPL-2.0
/* job.aborted */
#include "diagnose/crash/abort.h"

#include "diagnose/aftermath.h"
#include "diagnose/rules.h"
#include "model/call.h"

/* A launcher ends the other ranks within seconds. */
#define CLEANUP_NS (30 * NSEC_PER_SEC)

/* After a fatal error, a rank's exit status is the error's class. The libraries number them apart. */
static const char *const open_mpi_errors[] = {
	NULL, "BUFFER", "COUNT", "TYPE", "TAG", "COMM", "RANK", "REQUEST", "ROOT", "GROUP", "OP", "TOPOLOGY",
	"DIMS", "ARG", "UNKNOWN", "TRUNCATE", "OTHER", "INTERN", "IN_STATUS", "PENDING",
};

static const char *const mpich_errors[ARRAY_SIZE(open_mpi_errors)] = {
	NULL, "BUFFER", "COUNT", "TYPE", "TAG", "COMM", "RANK", "ROOT", "GROUP", "OP", "TOPOLOGY", "DIMS",
	"ARG", "UNKNOWN", "TRUNCATE", "OTHER", "INTERN", "IN_STATUS", "PENDING", "REQUEST",
};

static bool is_open_mpi(const struct stack *stack)
{
	return stack_find_any(stack, NAMES("ompi_*"));
}

/* Only a fatal error ends a process from inside a call other than MPI_Abort(). */
static bool is_mpi_error(const struct stack *stack)
{
	return stack_find_any(stack, NAMES("ompi_mpi_errors_*", "ompi_errhandler_*")) ||
	       (stack_mpi_call(stack) && call_kind_of(stack_mpi_call(stack)) != CALL_ABORT);
}

/* The steps of a scheduler's job have its id in common, and differ in their launchers. */
static bool is_other_rank(const struct inquiry *inquiry, const struct event *other)
{
	const struct rank *ranks = inquiry->ranks, *rank = &ranks[other - inquiry->history->items];
	const struct rank *own = &ranks[inquiry->event - inquiry->history->items];

	return rank->number.known && rank->number.value != own->number.value && !other->actor.forked &&
	       other->actor.uid == inquiry->actor->uid && other->actor.launcher == inquiry->actor->launcher &&
	       same_text(rank->job, own->job) && same_text(rank->step, own->step);
}

static bool is_killed_after(const struct inquiry *inquiry, const struct event *later)
{
	const struct signal_note *sent = later->signals.items;

	return later->kind == VMPIN_EVENT_KIND_KILL && sent && sent->pid == later->actor.launcher &&
	       later->first_time >= inquiry->event->first_time &&
	       later->first_time <= inquiry->event->first_time + CLEANUP_NS && is_other_rank(inquiry, later);
}

struct ranks ranks_killed_after(const struct inquiry *inquiry)
{
	struct ranks ranks = {};

	array_for_each(later, inquiry->history)
		if (is_killed_after(inquiry, later))
			ranks_add(&ranks, rank_of(&later->actor).number);
	ranks_sort(&ranks);
	return ranks;
}

void say_ranks_killed_after(const struct inquiry *inquiry, json_t *finding)
{
	struct ranks ranks = ranks_killed_after(inquiry);

	if (!ranks.count)
		return;
	finding_note(finding, "then_killed", json_pack("{so}", "ranks", ranks_json(&ranks)));
	finding_say(finding, "The launcher then killed %s.", ranks_name(&ranks));
}

/* A rank that has finalized leaves no other rank waiting in a call, as MPI_Finalize() is collective. */
static bool left_others_waiting(const struct inquiry *inquiry)
{
	array_for_each(later, inquiry->history) {
		const struct sample *own = is_killed_after(inquiry, later) ?
					   threads_main(&later->threads, later->actor.pid) : NULL;

		if (own && stack_mpi_call(site_stack(own->site)))
			return true;
	}
	return false;
}

/* Returns the event of another rank that died before this one, and not of the launcher's signal. */
static const struct event *earlier_death(const struct inquiry *inquiry)
{
	array_for_each(earlier, inquiry->history) {
		bool failed = earlier->kind == VMPIN_EVENT_KIND_EXIT ?
			      earlier->exit_status && earlier->site && image_has_mpi(earlier->site->image) :
			      earlier->kind == VMPIN_EVENT_KIND_KILL || earlier->kind == VMPIN_EVENT_KIND_OOM;

		if (failed && earlier->id < inquiry->event->id && is_other_rank(inquiry, earlier) &&
		    earlier->first_time + CLEANUP_NS >= inquiry->event->first_time &&
		    !(earlier->signals.count && earlier->signals.items->pid == earlier->actor.launcher))
			return earlier;
	}
	return NULL;
}

static const char *mpi_error_of(const struct event *event, const struct stack *stack)
{
	const char *const *names = is_open_mpi(stack) ? open_mpi_errors : mpich_errors;

	/* A library that cannot start exits with 1, whatever the error. */
	if (starts_with(stack_mpi_call(stack), "MPI_Init"))
		return NULL;
	return event->exit_status && event->exit_status < ARRAY_SIZE(open_mpi_errors) &&
	       (is_open_mpi(stack) || stack_find_object(stack, "libmpi.so.12") ||
		stack_find_object(stack, "libmpich")) ?
	       scratch("MPI_ERR_%s", names[event->exit_status]) : NULL;
}

static void explain_mpi_error(const struct event *event, const struct stack *stack, json_t *finding)
{
	const char *error = mpi_error_of(event, stack);

	finding_note(finding, "mpi_error", json_text(error));
	finding_say(finding, "The call failed%s%s, and MPI's errors are fatal unless the program says "
			     "otherwise.", error ? " with " : "", error ?: "");
	if (starts_with(stack_mpi_call(stack), "MPI_Init"))
		finding_fix(finding, NEEDS_NOBODY, "Read the MPI library's own message in the job's output. It often "
			    "names a transport or a setting that cannot be used.");
	else if (same_text(error, "MPI_ERR_TRUNCATE"))
		finding_fix(finding, NEEDS_NOBODY, "The message is longer than the receive's buffer. Make the "
			    "count and the datatype agree on both sides.");
	else
		finding_fix(finding, NEEDS_NOBODY, "Check the arguments of that call. The MPI library has "
			    "printed its own message in the job's output.");
}

/* Returns how the rank ended, as evidence.ended_by has it. */
static const char *explain_choice(const struct event *event, const struct stack *stack, json_t *finding)
{
	if (is_mpi_error(stack)) {
		explain_mpi_error(event, stack, finding);
		return "MPI error";
	}
	if (stack_is_aborting(stack)) {
		finding_say(finding, "The program, or a library that it called, chose to stop. vmpin saw no "
				     "call fail in that thread just before it.");
		finding_fix(finding, NEEDS_NOBODY,
			    "Read what this rank printed last, and the code that calls MPI_Abort.");
		return "MPI_Abort";
	}
	if (!event->exit_status) {
		finding_say(finding, "Other ranks were still in MPI calls, so that this rank had not called "
				     "MPI_Finalize is inferred.");
		finding_fix(finding, NEEDS_NOBODY, "Call MPI_Finalize on every way out of the program, or "
						   "MPI_Abort after an error.");
		return "exit without MPI_Finalize";
	}
	finding_fix(finding, NEEDS_NOBODY, "Read what this rank printed last%s.",
		    stack->python ? ", such as a traceback" : ", and the code that exits");
	return stack_find_any(stack, NAMES("_gfortran_error_stop*")) ? "error stop" : "exit status";
}

void explain_abort(const struct inquiry *inquiry, const struct site *site)
{
	const struct event *event = inquiry->event, *first = earlier_death(inquiry);
	const struct stack *stack = site_stack(site);
	/* Some libraries take a peer's death for an error of their own. */
	bool follows = first && is_mpi_error(stack) &&
		       (first->kind != VMPIN_EVENT_KIND_EXIT || first->exit_status != event->exit_status);
	json_t *finding = finding_add(inquiry, CAUSE_JOB_ABORTED,
				      inquiry->failed_call || follows ? SEVERITY_INFO : SEVERITY_ERROR);
	const char *how = event->kind == VMPIN_EVENT_KIND_KILL ? "asked its launcher to end the job" :
			  event->signal ? scratch("killed by %s", words_signal(event->signal)) :
			  scratch("exited with status %u", event->exit_status);

	if (site != event->site || event->kind == VMPIN_EVENT_KIND_CRASH) {
		finding_note(finding, "stack", evidence_stack(site));
		json_object_del(json_object_get(finding, "evidence"), "source");
		finding_sign(finding, site);
	}
	finding_what(finding, "%s%s%s", how, words_in(site), words_after(&stack->starts));
	finding_note(finding, "exit_status", event->signal ? json_null() : json_count(event->exit_status));
	if (inquiry->failed_call) {
		aftermath_yield(inquiry, finding);
	} else if (follows) {
		finding_say(finding, "The MPI library gave up after rank %s (pid %d) had died.",
			    words_number(rank_of(&first->actor).number.value), first->actor.pid);
		finding_fix(finding, NEEDS_NOBODY, "Fix the failure of that rank.");
	} else {
		finding_note(finding, "ended_by", json_text(explain_choice(event, stack, finding)));
		say_ranks_killed_after(inquiry, finding);
	}
}

/* Each thread that exits is an event, and the first one decides. A kill or a crash is told as that. */
static bool has_other_end(const struct inquiry *inquiry)
{
	array_for_each(other, inquiry->history)
		if (other != inquiry->event && actor_same(&other->actor, inquiry->actor) &&
		    (other->kind == VMPIN_EVENT_KIND_KILL || other->kind == VMPIN_EVENT_KIND_CRASH ||
		     (other->kind == VMPIN_EVENT_KIND_EXIT && other->id < inquiry->event->id)))
			return true;
	return false;
}

static void explain_exit(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const struct stack *stack = site_stack(event->site);
	bool is_rank = stack->count && !event->actor.forked && rank_of(&event->actor).number.known &&
		       (image_has_mpi(event->site->image) || stack_mpi_call(stack));

	if (!stack_is_aborting(stack) &&
	    !(is_rank && !event->signal && (event->exit_status || left_others_waiting(inquiry))))
		return;
	if (!has_other_end(inquiry))
		explain_abort(inquiry, event->site);
}

const struct rule rule_abort = { .kind = VMPIN_EVENT_KIND_EXIT, .explain = explain_exit };
