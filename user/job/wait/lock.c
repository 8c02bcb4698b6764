// SPDX-License-Identifier: GPL-2.0
/* Waits for the locks of the C library and of language runtimes. */
#include <linux/futex.h>
#include <string.h>

#include "job/wait/wait.h"

/* glibc keeps the holder's id at these offsets from the futex. A read-write lock has two futexes. */
#define MUTEX_OWNER	8
#define RWLOCK_WRITER	16

/* Returns 0 if the reader was not shown the word. */
static int32_t word_after_futex(const struct sample *thread, size_t offset)
{
	int32_t word = 0;

	if (offset + sizeof(word) <= thread->futex_bytes.size)
		memcpy(&word, (const char *)thread->futex_bytes.data + offset, sizeof(word));
	return word;
}

static pid_t holder_at(const struct wait *wait, size_t offset)
{
	return word_after_futex(wait->thread, offset) > 0 ? word_after_futex(wait->thread, offset) : 0;
}

static pid_t mutex_holder(const struct wait *wait)
{
	return holder_at(wait, MUTEX_OWNER);
}

/* Robust and priority-inheriting mutexes wait in a function that only debug information names. */
static bool has_holder_in_futex(const struct wait *wait)
{
	return !wait->kind && mutex_holder(wait) &&
	       (uint32_t)word_after_futex(wait->thread, 0) == (mutex_holder(wait) | FUTEX_WAITERS);
}

const struct wait_kind wait_mutex = {
	"mutex", NAMES("*lll_lock_wait", "*pthread_mutex_*lock*"), has_holder_in_futex, mutex_holder,
	.is_lock = true
};

static pid_t rwlock_writer(const struct wait *wait)
{
	return holder_at(wait, RWLOCK_WRITER - wait->thread->futex.value % 8);
}

const struct wait_kind wait_rwlock = {
	"read-write lock", NAMES("*pthread_rwlock_*lock*"), .holder = rwlock_writer, .is_lock = true
};

/* Many of these variables are just called "lock", so the function that the program called is named. */
static const char *describe_libc_lock(const struct wait *wait)
{
	const char *name = wait->thread->variable.function, *call = NULL;

	array_for_each(frame, site_stack(wait->thread->site)) {
		if (!frame_in_c_library(frame) || frame->interrupted)
			break;
		call = frame->function;
	}
	if (call && same_text(name, "lock"))
		name = NULL;
	return scratch("%s C library's lock%s%s%s%s", name || call ? "the" : "a", name ? " " : "",
		       name ?: "", call ? " in " : "", call ?: "");
}

const struct wait_kind wait_libc_lock = {
	.functions = NAMES("*lll_lock_wait_private"), .describe = describe_libc_lock, .is_lock = true
};

const struct wait_kind wait_other_lock = {
	"lock", NAMES("__cxa_guard_acquire", "GOMP_critical*", "omp_set_*lock*", "gomp_mutex_lock_slow",
		      "*Mutex*lock_contended*"), .is_lock = true
};
