// SPDX-License-Identifier: GPL-2.0
/* A thread that is refused, tries again in another way and succeeds has made no error. */
#include "event/recorder.h"
#include "probe/retry.h"
#include "probe/thread.h"

void vmpin_retry_expect(const struct vmpin_failure *failure, unsigned long token)
{
	struct vmpin_thread *thread = vmpin_thread_make();

	if (!thread)
		return;
	if (thread->retry.failure.kind != failure->kind)
		thread->retry.count = 0;
	thread->retry.failure = *failure;
	thread->retry.tokens[thread->retry.count++ % ARRAY_SIZE(thread->retry.tokens)] = token;
}

static struct vmpin_thread *expecting(enum vmpin_event_kind kind)
{
	struct vmpin_thread *thread = vmpin_thread_find();

	return thread && thread->retry.count && thread->retry.failure.kind == kind ? thread : NULL;
}

void vmpin_retry_forget(enum vmpin_event_kind kind)
{
	struct vmpin_thread *thread = expecting(kind);

	if (thread)
		thread->retry.count = 0;
}

bool vmpin_retry_expected(enum vmpin_event_kind kind)
{
	return expecting(kind);
}

bool vmpin_retry_succeeded(enum vmpin_event_kind kind, unsigned long token)
{
	struct vmpin_thread *thread = expecting(kind);
	unsigned int i;

	for (i = 0; thread && i < thread->retry.count && i < ARRAY_SIZE(thread->retry.tokens); i++) {
		if (thread->retry.tokens[i] == token) {
			vmpin_recorder_set_recovered(&thread->retry.failure);
			thread->retry.count = 0;
			return true;
		}
	}
	return false;
}
