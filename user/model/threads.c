// SPDX-License-Identifier: GPL-2.0
#include "model/threads.h"

#include <linux/futex.h>
#include <string.h>

#include "model/python.h"

/* Where glibc keeps a holder's id, from the futex. A read-write lock has two futexes. */
#define MUTEX_OWNER		8
#define RWLOCK_WRITER		16

static const struct sample *joined(const struct threads *threads, const struct sample *sample)
{
	if (!sample->futex.known)
		return NULL;
	array_for_each(other, threads)
		if (other != sample && other->exit_futex == sample->futex.value)
			return other;
	return NULL;
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static enum wait_kind wait_in(const char *function)
{
	if (matches_any(function, NAMES("*lll_lock_wait_private")))
		return WAIT_LIBC_LOCK;
	if (matches_any(function, NAMES("*lll_lock_wait", "*pthread_mutex_*lock*")))
		return WAIT_MUTEX;
	if (matches_any(function, NAMES("*pthread_rwlock_*lock*")))
		return WAIT_RWLOCK;
	if (matches_any(function, NAMES("__cxa_guard_acquire", "GOMP_critical*", "omp_set_*lock*",
					"gomp_mutex_lock_slow", "*Mutex*lock_contended*")))
		return WAIT_OTHER_LOCK;
	if (matches_any(function, NAMES("PyThread_acquire_lock*", "_PyParkingLot_Park")))
		return WAIT_PYTHON_LOCK;
	if (matches_any(function, NAMES("*pthread_cond_*wait*", "*pthread_barrier_wait")))
		return WAIT_CONDITION;
	return WAIT_FUTEX;
}

/* Events, queues, futures and joins are all built on a lock that their waiter takes twice. */
static enum wait_kind python_wait(const struct stack *stack)
{
	const struct frame *caller = stack_python_frame(stack);

	if (caller && caller == stack_find_python_file(stack, "*/threading.py") &&
	    matches_any(caller->function, NAMES("wait", "join", "_wait_for_tstate_lock", "_shutdown")))
		return WAIT_PYTHON_EVENT;
	return WAIT_PYTHON_LOCK;
}

/* 0 if the reader was not shown it. */
static uint32_t word_after_futex(const struct sample *sample, size_t offset)
{
	uint32_t word = 0;

	if (offset + sizeof(word) <= sample->futex_bytes.size)
		memcpy(&word, (const char *)sample->futex_bytes.data + offset, sizeof(word));
	return word;
}

/* Robust and priority-inheriting mutexes wait in a function that only debug information names. */
static bool has_owner_in_futex(const struct sample *sample)
{
	uint32_t owner = word_after_futex(sample, MUTEX_OWNER);

	return owner && word_after_futex(sample, 0) == (owner | FUTEX_WAITERS);
}

enum wait_kind sample_wait(const struct threads *threads, const struct sample *sample)
{
	const struct stack *stack = site_stack(sample->site);
	bool only_c_library = true;

	if (!(sample->flags & VMPIN_THREAD_ON_FUTEX))
		return WAIT_NO_FUTEX;
	if (joined(threads, sample))
		return WAIT_JOIN;
	/* None of these functions calls back, so the innermost that is known is the wait. */
	array_for_each(frame, stack) {
		enum wait_kind kind = wait_in(frame_symbol(frame));

		if (frame->interrupted)
			break;
		/* The interpreter's own frames are folded away, or have no names. */
		if (kind == WAIT_PYTHON_LOCK ||
		    (only_c_library && (frame->python || python_is_interpreter(frame->object))))
			return python_wait(stack);
		if (kind != WAIT_FUTEX)
			return kind;
		only_c_library &= frame_in_c_library(frame);
	}
	return has_owner_in_futex(sample) ? WAIT_MUTEX : WAIT_FUTEX;
}

/* The function that the program called. */
static const char *c_library_call(const struct stack *stack)
{
	const char *function = NULL;

	array_for_each(frame, stack) {
		if (!frame_in_c_library(frame) || frame->interrupted)
			break;
		function = frame->function;
	}
	return function;
}

const char *sample_waits_on(const struct threads *threads, const struct sample *sample)
{
	static const char *const nouns[] = {
		[WAIT_MUTEX] = "mutex", [WAIT_RWLOCK] = "read-write lock",
		[WAIT_LIBC_LOCK] = "C library's lock", [WAIT_OTHER_LOCK] = "lock",
		[WAIT_PYTHON_LOCK] = "Python lock", [WAIT_PYTHON_EVENT] = "Python event, queue or thread",
		[WAIT_CONDITION] = "condition", [WAIT_FUTEX] = "futex",
	};
	enum wait_kind kind = sample_wait(threads, sample);
	const char *name = sample->variable.function, *call;

	if (kind == WAIT_NO_FUTEX)
		return sample->child ? "a child" : sample->file;
	if (kind == WAIT_JOIN)
		return "the end of a thread";
	call = kind == WAIT_LIBC_LOCK ? c_library_call(site_stack(sample->site)) : NULL;
	if (call && name && !strcmp(name, "lock"))
		name = NULL;
	return scratch("%s %s%s%s%s%s", name || call ? "the" : "a", nouns[kind], name ? " " : "",
		       name ?: "", call ? " in " : "", call ?: "");
}

pid_t sample_waits_for(const struct threads *threads, const struct sample *sample)
{
	enum wait_kind kind = sample_wait(threads, sample);
	size_t offset = kind == WAIT_MUTEX ? MUTEX_OWNER : RWLOCK_WRITER - sample->futex.value % 8;
	pid_t owner = (pid_t)word_after_futex(sample, offset);

	if (kind == WAIT_JOIN)
		return joined(threads, sample)->own_tid;
	return (kind == WAIT_MUTEX || kind == WAIT_RWLOCK) && owner > 0 ? owner : 0;
}

bool sample_needs_sibling(const struct threads *threads, const struct sample *sample)
{
	return sample->state == 'S' && (sample->flags & VMPIN_THREAD_ON_FUTEX) &&
	       !(sample->flags & (VMPIN_THREAD_TIMED | VMPIN_THREAD_WENT_ON)) &&
	       ((sample->flags & VMPIN_THREAD_PRIVATE) || joined(threads, sample));
}

const struct sample *threads_find(const struct threads *threads, pid_t own_tid)
{
	array_for_each(sample, threads)
		if (sample->own_tid == own_tid)
			return sample;
	return NULL;
}

const struct sample *threads_main(const struct threads *threads, pid_t pid)
{
	const struct sample *first = threads->count ? threads->items : NULL, *in_mpi = NULL;

	array_for_each(sample, threads) {
		if (sample->tid == pid)
			first = sample;
		if ((!in_mpi || sample->tid == pid) && stack_mpi_call(site_stack(sample->site)))
			in_mpi = sample;
	}
	return in_mpi ?: first;
}
