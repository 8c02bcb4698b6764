// SPDX-License-Identifier: GPL-2.0
/* Waits for Python's locks, and for what Python builds on them. */
#include "model/python.h"
#include "job/wait/wait.h"

/* The interpreter's own frames are folded away or have no names, so the C library's caller tells. */
static bool is_python_lock(const struct wait *wait)
{
	if ((wait->kind && wait->kind != &wait_semaphore) || !(wait->thread->flags & VMPIN_THREAD_ON_FUTEX))
		return wait->kind == &wait_python_lock;
	array_for_each(frame, site_stack(wait->thread->site))
		if (frame->interrupted || !frame_in_c_library(frame))
			return !frame->interrupted && (frame->python || python_is_interpreter(frame->object));
	return false;
}

/* Without Python's frames, an event cannot be told from a lock. */
const struct wait_kind wait_python_lock = {
	"Python lock", NAMES("PyThread_acquire_lock*", "_PyParkingLot_Park"), is_python_lock,
	.handler_may_end = true
};

/* Events, queues, futures and joins are all built on a lock that their waiter takes twice. */
static bool is_in_threading(const struct wait *wait, const char *const *functions)
{
	const struct stack *stack = site_stack(wait->thread->site);
	const struct frame *caller = stack_python_frame(stack);

	return is_python_lock(wait) && caller && caller == stack_find_python_file(stack, "*/threading.py") &&
	       matches_any(caller->function, functions);
}

static bool is_python_event(const struct wait *wait)
{
	return is_in_threading(wait, NAMES("wait"));
}

static bool is_python_join(const struct wait *wait)
{
	return is_in_threading(wait, NAMES("join", "_wait_for_tstate_lock", "_shutdown"));
}

const struct wait_kind wait_python_join = { "Python thread's end", .fits = is_python_join };

const struct wait_kind wait_python_event = {
	"Python event or queue", .fits = is_python_event, .handler_may_end = true
};

/* Event.wait() calls Condition.wait(), which queues and futures call directly. A pool's result is an Event too. */
bool wait_is_python_idling(const struct wait *wait)
{
	const struct stack *stack = site_stack(wait->thread->site);
	const struct actor *actor = wait->process->actor;
	unsigned int waits = 0;

	if (wait->kind != &wait_python_event || wait->thread->tid != actor->pid || actor->forked)
		return false;
	array_for_each(frame, stack)
		waits += frame->python && same_text(frame->function, "wait") &&
			 matches_any(frame->file, NAMES("*/threading.py"));
	return waits == 2 && !stack_find_python_file(stack, "*/multiprocessing/pool.py");
}
