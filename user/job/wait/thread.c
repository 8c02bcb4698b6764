// SPDX-License-Identifier: GPL-2.0
/* Waits for another thread's end or signal. */
#include "job/wait/wait.h"

static bool is_join(const struct wait *wait)
{
	return threads_joined_by(wait->process->threads, wait->thread);
}

static pid_t joined_thread(const struct wait *wait)
{
	return threads_joined_by(wait->process->threads, wait->thread)->own_tid;
}

static const char *describe_join(const struct wait *wait)
{
	(void)wait;
	return "the end of a thread";
}

const struct wait_kind wait_join = { .fits = is_join, .holder = joined_thread, .describe = describe_join };

static const char *const condition_waits[] = { "*pthread_cond_*wait*", "*pthread_barrier_wait", NULL };

const struct wait_kind wait_condition = { "condition", .functions = condition_waits };

const struct wait_kind wait_semaphore = {
	"semaphore", NAMES("*sem_wait*"), .handler_may_end = true
};

static bool is_other_futex(const struct wait *wait)
{
	return !wait->kind && (wait->thread->flags & VMPIN_THREAD_ON_FUTEX);
}

/* This is a library's own use of a futex. */
const struct wait_kind wait_futex = { "futex", .fits = is_other_futex, .handler_may_end = true };
