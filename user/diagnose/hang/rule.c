// SPDX-License-Identifier: GPL-2.0
/* Which cause a hang has, and job.killed for a process that showed none. */
#include <signal.h>

#include "diagnose/crash/abort.h"
#include "diagnose/hang/hang.h"
#include "diagnose/rules.h"
#include "model/call.h"

#define KILL_WAIT_NS (120 * NSEC_PER_SEC)

/* A fork is blamed only after what the child can have done to itself. */
static bool explain_hang(const struct hang *hang)
{
	return explain_stuck_handler(hang) || explain_lock_cycle(hang) ||
	       explain_inherited_lock(hang) || explain_lost_threads(hang) || explain_dead_end(hang) ||
	       explain_python_locks(hang);
}

static bool has_other_death(const struct inquiry *inquiry)
{
	array_for_each(other, inquiry->history)
		if ((other->kind == VMPIN_EVENT_KIND_CRASH || other->kind == VMPIN_EVENT_KIND_OOM) &&
		    actor_same(&other->actor, inquiry->actor))
			return true;
	return false;
}

/* With proctrack/cgroup, Slurm sends SIGTERM to a step's first processes, and SIGKILL to their children. */
static bool job_was_told_to_end(const struct inquiry *inquiry)
{
	array_for_each(other, inquiry->history)
		if (other->signals.count && other->signals.items->signal == SIGTERM &&
		    other->signals.items->pid == inquiry->event->signals.items->pid &&
		    other->first_time + KILL_WAIT_NS > inquiry->event->first_time)
			return true;
	return false;
}

/* Programs end their own helpers all day. The end of a job is what a user comes to ask about. */
static bool ends_a_job(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const struct signal_note *first = event->signals.items;

	if (rank_uses_mpi(&event->actor, &event->threads))
		return true;
	/* A scheduler sends SIGKILL alone to whatever a finished job has left behind. */
	return rank_of(&event->actor).number.known && !event->actor.forked && first && first->uid.known &&
	       first->uid.value != event->actor.uid && (first->signal != SIGKILL || job_was_told_to_end(inquiry));
}

/* A launcher may kill the rank that has asked it to end the job, before that rank has exited. */
static bool explain_killed_abort(const struct inquiry *inquiry)
{
	array_for_each(thread, &inquiry->event->threads) {
		if (stack_is_aborting(site_stack(thread->site))) {
			explain_abort(inquiry, thread->site);
			return true;
		}
	}
	return false;
}

/* Whoever signals all of a job's processes may be overtaken by the launcher, which passes the signal on. */
static bool launcher_was_told_too(const struct inquiry *inquiry, const struct signal_note *sent)
{
	array_for_each(other, inquiry->history)
		if (other->actor.pid == inquiry->actor->launcher && other->signals.count &&
		    other->signals.items->pid == sent->pid && other->first_time >= sent->time &&
		    other->signals.items->time < sent->time + NSEC_PER_SEC)
			return true;
	return false;
}

/* Somebody else killed this rank, and so the launcher ended the job. */
static bool is_first_to_be_killed(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const struct signal_note *first = event->signals.items;

	return first && first->pid != event->actor.launcher && ends_a_job(inquiry) &&
	       ranks_killed_after(inquiry).count && !launcher_was_told_too(inquiry, first);
}

static void explain_kill(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const struct hang hang = hang_of(inquiry, &event->threads);
	const struct wait *wait = hang_main_wait(&hang);
	const struct signal_note *first = event->signals.items;
	enum severity severity;
	json_t *finding;

	if (has_other_death(inquiry) || explain_killed_abort(inquiry) || explain_hang(&hang))
		return;
	severity = is_first_to_be_killed(inquiry) ? SEVERITY_ERROR : SEVERITY_INFO;
	finding = wait ? hang_finding(&hang, wait, CAUSE_JOB_KILLED, severity) :
			 finding_add(inquiry, CAUSE_JOB_KILLED, severity);
	if (severity == SEVERITY_ERROR) {
		say_ranks_killed_after(inquiry, finding);
		finding_fix(finding, NEEDS_NOBODY, "Find out why that signal was sent to this rank.");
	}
	finding_note(finding, "ending", json_text(hang_tell_kill(event, finding)));
	if (!wait)
		finding_what(finding, "it %s", hang_tell_kill(event, finding));
	/* Ranks that one program's one signal ended are one finding, wherever each of them was. */
	json_put(finding, "signature",
		 json_text(scratch("%s|%s|%d|%s", cause_name(CAUSE_JOB_KILLED), event->actor.comm ?: "",
				   first ? first->signal : 0, first && first->comm ? first->comm : "")));
	json_put(finding, "notable", json_boolean(ends_a_job(inquiry)));
	if (first && first->signal == SIGKILL && first->pid == event->actor.launcher &&
	    starts_with(first->comm, "hydra_pmi_proxy")) {
		finding_note(finding, "after_a_failure", json_true());
		finding_say(finding, "This launcher sends SIGKILL once a rank on any node has failed or has called "
				     "MPI_Abort. In MPICH 5 that call returns, and so may be in no stack.");
		finding_fix(finding, NEEDS_NOBODY, "Ask the job's other nodes, and look for \"Abort\" in its output.");
	}
	if (!hang.waits.all_seen)
		finding_say(finding, "Only %zu of its %s left a stack.", event->threads.count,
			    words_count(event->threads.total, "thread"));
}

static void predict_hang(const struct inquiry *inquiry, const struct process *process)
{
	const struct hang hang = hang_of(inquiry, &process->threads);

	explain_hang(&hang);
}

const struct rule rule_hang = {
	.kind = VMPIN_EVENT_KIND_KILL, .explain = explain_kill, .predict = predict_hang
};
