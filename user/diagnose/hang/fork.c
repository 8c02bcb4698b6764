// SPDX-License-Identifier: GPL-2.0
/* fork.inherited-lock and fork.lost-threads */
#include "diagnose/evidence.h"
#include "diagnose/fork/python.h"
#include "diagnose/hang/hang.h"
#include "model/python.h"

static const struct pool {
	const char *name, *objects[3], *fix;
} pools[] = {
	{ "libgomp", { "libgomp*" },
	  "Call omp_pause_resource_all(omp_pause_hard) before the fork, which ends libgomp's threads "
	  "(GCC 9 and later); or fork before the first parallel region. OMP_NUM_THREADS=1 also does "
	  "unless the code sets a number, at the price of all parallelism." },
	{ "OpenBLAS", .objects = { "lib*openblas*" } },
	{ "TBB", .objects = { "libtbb*" } },
	{}
};

static json_t *fork_finding(const struct hang *hang, const struct wait *wait, enum cause cause,
			    enum severity severity)
{
	const struct threads *threads = hang->threads;
	json_t *finding = hang_finding(hang, wait, cause,
				       threads->fork_unseen ? SEVERITY_WARNING : severity);

	finding_note(finding, "fork_stack", evidence_stack(threads->fork_site));
	finding_note(finding, "threads_at_fork",
		     threads->at_fork && !threads->fork_unseen ? json_count(threads->at_fork) : json_null());
	if (threads->fork_unseen)
		finding_say(finding, "It was forked, which copies no other thread, and its parent now has %s. "
				     "Without the module, the fork itself was not seen.",
			    words_count(threads->at_fork, "thread"));
	else if (threads->at_fork)
		finding_say(finding, "It was forked%s while its parent had %s, which a fork does not copy.",
			    words_in(threads->fork_site),
			    words_count(threads->at_fork - 1, "other thread"));
	fix_start_method(finding, wait->thread->site);
	return finding;
}

static bool holder_was_left_behind(const struct hang *hang, const struct wait *wait)
{
	const struct threads *threads = hang->threads;
	bool by_forker = !threads->at_fork || wait->holder == threads->forker;

	if (!wait_holder_is_gone(wait))
		return false;
	/* Ids grow, so a higher one belonged to a thread of the child's own. */
	if ((threads->some_exited || !threads->at_fork) &&
	    wait->holder > hang_main_wait(hang)->thread->own_tid)
		return false;
	/* The thread that forked lives on under a new id, and can release what it held. */
	return !by_forker || wait->thread->tid == hang->inquiry->actor->pid;
}

/* A second thread could be the holder, except of a C library's lock: no thread sleeps with one. */
static bool nobody_else_can_hold(const struct hang *hang, const struct wait *wait)
{
	const struct threads *threads = hang->threads;

	return threads->at_fork &&
	       ((threads->total == 1 && !threads->some_exited) ||
		(hang->all_blocked && wait->kind == &wait_libc_lock));
}

static void explain_lock(const struct hang *hang, const struct wait *wait)
{
	const struct wait_kind *kind = wait->kind;
	const char *lock = wait_object(wait);
	const struct frame *in_python = stack_python_frame(site_stack(wait->thread->site));
	bool may_be_event = kind == &wait_python_lock && (!in_python || in_python->problem);
	json_t *finding = fork_finding(hang, wait, CAUSE_FORK_INHERITED_LOCK,
				       may_be_event ? SEVERITY_WARNING : SEVERITY_ERROR);

	if (wait->holder)
		finding_say(finding, "It waits for %s, which thread %d held at the fork. It has no such "
				     "thread, and the lock is private to it.", lock, wait->holder);
	else
		finding_say(finding, "It waits for %s, which is private to it, and has no thread that could "
				     "release it. That the lock was held at the fork is inferred: %s.", lock,
			    may_be_event ?
			    "the same wait serves an Event or a Queue, which a signal's handler could end" :
			    kind == &wait_semaphore ? "a semaphore that a lost thread was to post looks the same" :
			    kind == &wait_libc_lock ? "such a lock records no holder" :
			    "a thread that takes a lock twice looks the same");
	finding_fix(finding, NEEDS_NOBODY, "%s", in_python ? "Or fork before any thread starts." :
		    "Fork before any thread starts, or let the child only call exec, as posix_spawn does.");
	if (kind == &wait_python_lock)
		finding_fix(finding, NEEDS_NOBODY, "If the lock is yours, give each child a new one with "
						   "os.register_at_fork(after_in_child=...).");
	if (kind == &wait_mutex || kind == &wait_rwlock)
		finding_fix(finding, NEEDS_NOBODY,
			    "If the lock is yours, take it before each fork with pthread_atfork; then "
			    "release it in the parent, and initialise it anew in the child.");
}

bool explain_inherited_lock(const struct hang *hang)
{
	if (!hang->inquiry->actor->forked)
		return false;
	array_for_each(wait, &hang->waits) {
		if (!wait->blocked || !(wait->kind->is_lock || wait->kind == &wait_python_lock ||
					(wait->kind == &wait_semaphore && hang->all_blocked)))
			continue;
		if (wait->holder ? holder_was_left_behind(hang, wait) : nobody_else_can_hold(hang, wait)) {
			explain_lock(hang, wait);
			return true;
		}
	}
	return false;
}

static const struct frame *first_frame_above_libc(const struct sample *sample)
{
	array_for_each(frame, site_stack(sample->site))
		if (!frame_in_c_library(frame))
			return frame;
	return NULL;
}

static bool has_worker(const struct hang *hang, const struct sample *waiter, const struct pool *pool)
{
	array_for_each(sample, hang->threads) {
		if (sample != waiter && !site_stack(sample->site)->complete)
			return true;
		array_for_each(frame, site_stack(sample->site))
			if (sample != waiter && frame_in_any(frame, pool->objects))
				return true;
	}
	return false;
}

/* The pool that the thread waits in, if the process has none of its threads. */
static const struct pool *lost_pool(const struct hang *hang, const struct wait *wait)
{
	const struct frame *frame = first_frame_above_libc(wait->thread);

	/* OpenBLAS does not sleep for its threads. */
	if (!frame || !(wait->blocked || frame_is(frame, "exec_blas_async_wait")))
		return NULL;
	for (const struct pool *pool = pools; pool->name; pool++)
		if (frame_in_any(frame, pool->objects))
			return has_worker(hang, wait->thread, pool) ? NULL : pool;
	return NULL;
}

bool explain_lost_threads(const struct hang *hang)
{
	const struct wait *wait = hang_main_wait(hang);
	const struct pool *pool;
	json_t *finding;
	bool on_event;

	if (!hang->threads->at_fork || !hang->waits.all_seen || is_blocked_on_lock(wait) ||
	    wait->thread->tid != hang->inquiry->actor->pid || site_stack(wait->thread->site)->count < 2)
		return false;
	pool = lost_pool(hang, wait);
	on_event = wait->blocked && (wait->kind == &wait_python_event || wait->kind == &wait_python_join);
	/* Python's own handler sets no event, but one that the program has added may well. */
	if (wait->kind == &wait_python_event && (hang->threads->caught & ~CAUGHT_SIGINT))
		return false;
	if (!pool && (hang->threads->total > 1 || hang->threads->some_exited ||
		      !(hang->all_blocked || on_event)))
		return false;
	finding = fork_finding(hang, wait, CAUSE_FORK_LOST_THREADS,
			       on_event ? SEVERITY_WARNING : SEVERITY_ERROR);
	finding_note(finding, "runtime", json_text(pool ? pool->name : NULL));
	if (pool)
		finding_say(finding, "It waits inside %s for the threads of its pool, and has none of them.",
			    pool->name);
	else
		finding_say(finding, "It waits on %s that is private to it, and has no thread that could "
				     "end the wait. That one of its parent's was meant to is inferred.",
			    wait_object(wait));
	if (on_event)
		finding_say(finding, "A signal's handler still could.");
	finding_fix(finding, NEEDS_NOBODY, "%s", pool && pool->fix ? pool->fix : on_event ?
		    "Or make the threads, or their executor, in the child." :
		    "Fork before the pool starts, or start a new pool in the child, from a handler that "
		    "pthread_atfork registers.");
	return true;
}
