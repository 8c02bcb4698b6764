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
	{ "OpenBLAS", { "lib*openblas*" },
	  "Set OPENBLAS_NUM_THREADS=1, which makes BLAS serial; or fork before the first BLAS call, "
	  "and never while another thread is in one." },
	{ "the OpenMP runtime", { "libomp*", "libiomp*" },
	  "Fork before the first parallel region, or set OMP_NUM_THREADS=1, which makes it serial." },
	{ "TBB", { "libtbb*" },
	  "Call tbb::finalize before the fork, or fork before the first parallel algorithm." },
	{}
};

static json_t *fork_finding(const struct hang *hang, const struct sample *sample, enum cause cause,
			    enum severity severity)
{
	const struct threads *threads = hang->threads;
	json_t *finding = hang_finding(hang, sample, cause,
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
	fix_start_method(finding, sample->site);
	return finding;
}

static bool holder_was_left_behind(const struct hang *hang, const struct sample *sample, pid_t holder)
{
	const struct threads *threads = hang->threads;
	bool by_forker = !threads->at_fork || holder == threads->forker;

	if (!hang->all_seen || threads_find(threads, holder))
		return false;
	/* Ids grow, so this was a thread of the child's own. */
	if ((threads->some_exited || !threads->at_fork) &&
	    holder > threads_main(threads, hang->inquiry->actor->pid)->own_tid)
		return false;
	/* The thread that forked lives on under a new id, and can release what it held. */
	return !by_forker || sample->tid == hang->inquiry->actor->pid;
}

/* With a second thread it may as well be a deadlock, but nobody sleeps with a lock of the C library. */
static bool nobody_else_can_hold(const struct hang *hang, const struct sample *sample)
{
	const struct threads *threads = hang->threads;

	return threads->at_fork &&
	       ((threads->total == 1 && !threads->some_exited) ||
		(hang->all_blocked && sample_wait(threads, sample) == WAIT_LIBC_LOCK));
}

static void explain_lock(const struct hang *hang, const struct sample *sample, pid_t holder)
{
	enum wait_kind kind = sample_wait(hang->threads, sample);
	const char *lock = sample_waits_on(hang->threads, sample);
	const struct frame *in_python = stack_python_frame(site_stack(sample->site));
	bool may_be_event = kind == WAIT_PYTHON_LOCK && (!in_python || in_python->problem);
	json_t *finding = fork_finding(hang, sample, CAUSE_FORK_INHERITED_LOCK,
				       may_be_event ? SEVERITY_WARNING : SEVERITY_ERROR);

	if (holder)
		finding_say(finding, "It waits for %s, which thread %d held at the fork. It has no such "
				     "thread, and the lock is private to it.", lock, holder);
	else
		finding_say(finding, "It waits for %s, which is private to it, and has no thread that could "
				     "release it. That the lock was held at the fork is inferred: %s.", lock,
			    may_be_event ?
			    "the same wait serves an Event or a Queue, which a signal's handler could end" :
			    kind == WAIT_LIBC_LOCK ? "such a lock records no holder" :
			    "a thread that takes a lock twice looks the same");
	finding_fix(finding, NEEDS_NOBODY, "%s", in_python ? "Or fork before any thread starts." :
		    "Fork before any thread starts, or let the child only call exec, as posix_spawn does.");
	if (kind == WAIT_PYTHON_LOCK)
		finding_fix(finding, NEEDS_NOBODY, "If the lock is yours, give each child a new one with "
						   "os.register_at_fork(after_in_child=...).");
	if (kind == WAIT_MUTEX || kind == WAIT_RWLOCK)
		finding_fix(finding, NEEDS_NOBODY,
			    "If the lock is yours, take it before each fork with pthread_atfork; then "
			    "release it in the parent, and initialise it anew in the child.");
}

bool explain_inherited_lock(const struct hang *hang)
{
	if (!hang->inquiry->actor->forked)
		return false;
	array_for_each(sample, hang->threads) {
		pid_t holder = sample_waits_for(hang->threads, sample);

		if (!hang_waits_for_lock(hang, sample) &&
		    !(hang_is_blocked(hang, sample) &&
		      sample_wait(hang->threads, sample) == WAIT_PYTHON_LOCK))
			continue;
		if (holder ? holder_was_left_behind(hang, sample, holder) :
			     nobody_else_can_hold(hang, sample)) {
			explain_lock(hang, sample, holder);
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
static const struct pool *lost_pool(const struct hang *hang, const struct sample *sample)
{
	const struct frame *frame = first_frame_above_libc(sample);

	/* OpenBLAS does not sleep for its threads. */
	if (!frame || !(hang_is_blocked(hang, sample) ||
			frame_is(frame, "exec_blas_async_wait")))
		return NULL;
	for (const struct pool *pool = pools; pool->name; pool++)
		if (frame_in_any(frame, pool->objects))
			return has_worker(hang, sample, pool) ? NULL : pool;
	return NULL;
}

bool explain_lost_threads(const struct hang *hang)
{
	const struct sample *sample = threads_main(hang->threads, hang->inquiry->actor->pid);
	const struct pool *pool;
	json_t *finding;
	bool on_event;

	if (!hang->threads->at_fork || !hang->all_seen || hang_waits_for_lock(hang, sample) ||
	    sample->tid != hang->inquiry->actor->pid || site_stack(sample->site)->count < 2)
		return false;
	pool = lost_pool(hang, sample);
	/* Python always has a handler, which seldom sets an event. */
	on_event = hang_is_blocked(hang, sample) && sample_wait(hang->threads, sample) == WAIT_PYTHON_EVENT;
	if (!pool && (hang->threads->total > 1 || hang->threads->some_exited ||
		      !(hang->all_blocked || on_event)))
		return false;
	finding = fork_finding(hang, sample, CAUSE_FORK_LOST_THREADS,
			       on_event ? SEVERITY_WARNING : SEVERITY_ERROR);
	finding_note(finding, "runtime", json_text(pool ? pool->name : NULL));
	if (pool)
		finding_say(finding, "It waits inside %s for the threads of its pool, and has none of them.",
			    pool->name);
	else
		finding_say(finding, "It waits on %s that is private to it, and has no thread that could "
				     "end the wait. That one of its parent's was meant to is inferred.",
			    sample_waits_on(hang->threads, sample));
	if (on_event)
		finding_say(finding, "A signal's handler still could.");
	finding_fix(finding, NEEDS_NOBODY, "%s", pool ? pool->fix : on_event ?
		    "Or make the threads, or their executor, in the child." :
		    "Fork before the pool starts, or start a new pool in the child, from a handler that "
		    "pthread_atfork registers.");
	return true;
}
