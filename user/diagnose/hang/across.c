// SPDX-License-Identifier: GPL-2.0
/* hang.deadlock across processes, hang.stopped for any process, and hang.io */
#include "diagnose/hang/across.h"

#include "diagnose/evidence.h"
#include "diagnose/hang/hang.h"
#include "diagnose/hang/stop.h"
#include "job/job.h"
#include "lib/arena.h"

#define WAITS_TOLD 8

/* A culprit, and the waits with a target that hang on it. */
struct knot {
	const struct graph_node *culprit;
	ARRAY(const struct wait *) waits;
	bool is_asked, is_explained;
};

json_t *across_finding(const struct across *across, const struct wait *wait, enum cause cause,
		       enum severity severity)
{
	const struct inquiry inquiry = {
		.node = across->node, .actor = wait->process->actor, .event = wait->process->kill,
		.findings = across->findings
	};
	json_t *finding = hang_finding(&(struct hang){ &inquiry, .threads = wait->process->threads }, wait,
				       cause, severity);

	finding_note(finding, "waits", json_array());
	return finding;
}

void across_add_wait(json_t *finding, const struct wait *wait)
{
	json_t *waits = json_object_get(json_object_get(finding, "evidence"), "waits"), *entry;
	const struct sample *thread = wait->thread;
	const struct actor *actor = wait->process->actor;

	if (json_array_size(waits) == WAITS_TOLD)
		return;
	entry = hang_evidence(wait);
	json_object_update_new(entry, json_pack("{si,so,so,so,so,so}", "pid", actor->pid,
			"comm", json_text(actor->comm),
			"call", json_text(thread->syscall.known ? words_syscall(thread->syscall.value) : NULL),
			"place", json_text(stack_label(site_stack(thread->site))),
			"object", json_text(wait->target ? wait->target->name : wait_object(wait)),
			"what", json_text(scratch("waits%s for %s", words_in(thread->site),
						  wait_object(wait) ?: "something unknown"))));
	json_array_append_new(waits, entry);
}

/* A pipe can be had only from a parent, so a forked holder that does not use it may not know of it. */
static void say_inherited(json_t *finding, const struct wait *wait, const struct wait *holder)
{
	const struct actor *actor = holder->process->actor;
	const struct site *fork = holder->process->threads->fork_site;

	array_for_each(held, &wait->target->holders) {
		if (held->pid != actor->pid || held->fd < 0 || !actor->forked)
			continue;
		finding_say(finding, "Process %d holds it as descriptor %d. It was forked from process %d%s, "
				     "and a fork copies every descriptor.", actor->pid, held->fd, actor->ppid,
			    words_in(fork));
		finding_note(finding, "fork_stack", evidence_stack(fork));
	}
}

static const struct wait *next_on_path(const struct wait *wait)
{
	const struct graph_node *node = wait->node->next;

	while (node && !node->subject && node->next)
		node = node->next;
	return node ? node->subject : NULL;
}

/* A worker that idles on its one semaphore, under a parent that waits for it, is how servers rest. */
static bool is_idle_worker(const struct knot *knot)
{
	struct maybe semaphore = {};

	array_for_each(item, &knot->waits) {
		const struct wait *wait = *item;

		if (wait->kind == &wait_child)
			continue;
		if (wait->kind != &wait_shared_futex ||
		    (semaphore.known && semaphore.value != wait->thread->futex.value))
			return false;
		semaphore = wait->thread->futex;
	}
	return true;
}

/* The fix is that of a full pipe if there is one, or else of the first wait that has a fix. */
static int blame_of(const struct wait *wait)
{
	return !wait->kind->fix ? 0 : wait->target->writes ? 2 : 1;
}

/*
 * Outside a job, a holder that was killed first may have left no record. A reader's wait is doubtful
 * anywhere, since programs that never hang often keep a write end too.
 */
static bool may_have_missed_holder(const struct knot *knot)
{
	array_for_each(item, &knot->waits) {
		const struct wait *wait = *item;
		const struct actor *actor = wait->process->actor;

		if (wait->process->kill && wait->kind == &wait_pipe &&
		    (!wait->target->writes || !(actor->tags.count || job_name(job_id_of(actor)))))
			return true;
	}
	return false;
}

static void explain_cycle(const struct across *across, const struct knot *knot)
{
	const struct wait *first = NULL, *at;
	json_t *finding;
	bool alone, is_doubtful;

	array_for_each(wait, &knot->waits)
		if ((*wait)->node->on_cycle && (!first || blame_of(*wait) > blame_of(first)))
			first = *wait;
	/* A cycle among the threads of one process is told by the rules for that process. */
	if (!first || !blame_of(first) || is_idle_worker(knot))
		return;
	alone = next_on_path(first) == first;
	is_doubtful = may_have_missed_holder(knot) || (alone && first->process->threads->caught & ~CAUGHT_SIGINT);
	finding = across_finding(across, first, CAUSE_HANG_DEADLOCK, is_doubtful ? SEVERITY_WARNING : SEVERITY_ERROR);
	json_put(finding, "summary", json_text(alone ? "a process waits for itself" : "processes wait for each other"));
	at = first;
	do {
		across_add_wait(finding, at);
		at = next_on_path(at);
	} while (at != first);
	finding_note(finding, "cycle", json_incref(json_object_get(json_object_get(finding, "evidence"), "waits")));
	if (!first->target->writes)
		say_inherited(finding, first, first->kind == &wait_file_lock ? first : next_on_path(first));
	if (first->process->kill)
		finding_say(finding, "This is inferred from who held the pipe at the kill.");
	finding_fix(finding, NEEDS_NOBODY, "%s", first->target->writes ? wait_pipe.fix_when_full : first->kind->fix);
}

static void explain_stopped(const struct across *across, const struct knot *knot, const struct wait *waiter)
{
	const struct wait *stopped = knot->culprit->subject;
	const struct sample *thread = stopped->thread;
	const char *by = thread->stopped_by ?: "a signal";
	pid_t pid = stopped->process->actor->pid;
	json_t *finding = across_finding(across, waiter, CAUSE_HANG_STOPPED,
					 is_by_tracer(by) ? SEVERITY_WARNING : SEVERITY_ERROR);
	const char *waiting = scratch("%s", json_get_text(finding, "what"));

	explain_stop(finding, by, pid, thread->asleep, words_in(thread->site));
	finding_say(finding, "Process %d (%s) was %s.", pid, stopped->process->actor->comm ?: "",
		    json_get_text(finding, "what"));
	finding_what(finding, "%s", waiting);
	finding_note(finding, "stopped", evidence_process(pid, stopped->process->actor));
	across_add_wait(finding, waiter);
}

static void explain_io(const struct across *across, const struct wait *wait)
{
	json_t *finding = across_finding(across, wait, CAUSE_HANG_IO, SEVERITY_WARNING);
	const struct target *target = wait->target;

	finding_sign_text(finding, target->mount);
	finding_note(finding, "file", json_text(target->file));
	finding_note(finding, "mount", json_text(target->mount));
	finding_note(finding, "type", json_text(target->mount_type));
	finding_say(finding, "Its %s of %s has not been answered. The file's name lies under the %s mount %s.",
		    words_syscall(wait->thread->syscall.value), target->file, target->mount_type, target->mount);
	finding_fix(finding, NEEDS_ADMINISTRATOR, "Check the %s of that mount, and look in dmesg. The thread goes "
		    "on by itself once the file system answers.",
		    starts_with(target->mount_type, "fuse") ? "FUSE server" : "server or device");
}

static void explain_knot(const struct across *across, const struct knot *knot)
{
	const struct wait *nearest = NULL;

	if (knot->culprit->on_cycle)
		return explain_cycle(across, knot);
	array_for_each(wait, &knot->waits)
		if (!nearest && (*wait)->node->next == knot->culprit)
			nearest = *wait;
	if (!nearest)
		return;
	if (knot->culprit->subject)
		explain_stopped(across, knot, nearest);
	else if (nearest->kind == &wait_file_system)
		explain_io(across, nearest);
	else
		explain_dead_holder(across, nearest);
}

void diagnose_across(const struct across *across)
{
	struct groups knots = {};

	array_for_each(waits, &across->waits) {
		bool is_asked = (size_t)(waits - across->waits.items) < across->asked;
		/* The pool's threads and workers then all wait for each other, which is only the symptom. */
		bool lost_task = is_asked && explain_lost_task(across, waits);

		array_for_each(wait, waits) {
			struct knot *knot;

			if (!wait->target || !wait->node->stuck)
				continue;
			knot = groups_get(&knots, scratch("%p", wait->node->culprit), sizeof(*knot));
			knot->culprit = wait->node->culprit;
			knot->is_asked |= is_asked;
			knot->is_explained |= lost_task;
			*arena_add(&knot->waits) = wait;
		}
	}
	groups_close(&knots);
	array_for_each(knot, &knots)
		if (((const struct knot *)*knot)->is_asked && !((const struct knot *)*knot)->is_explained)
			explain_knot(across, *knot);
}
