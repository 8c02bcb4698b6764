// SPDX-License-Identifier: GPL-2.0
#include "job/wait/wait.h"

#include "lib/arena.h"

/* The first kind that fits is taken. */
static const struct wait_kind *const kinds[] = {
	&wait_pipe, &wait_poll, &wait_child, &wait_file_lock, &wait_shared_mutex, &wait_shared_futex,
	&wait_file_system, &wait_join, &wait_python_join, &wait_python_event, &wait_python_lock,
	&wait_libc_lock, &wait_mutex, &wait_rwlock, &wait_other_lock, &wait_condition, &wait_semaphore,
	&wait_futex, NULL
};

/* None of the kinds' functions calls back, so the innermost one in the stack is the wait. */
static const struct wait_kind *kind_by_function(const struct sample *thread)
{
	array_for_each(frame, site_stack(thread->site)) {
		if (frame->interrupted || frame->python || !(thread->flags & VMPIN_THREAD_ON_FUTEX))
			break;
		for (const struct wait_kind *const *kind = kinds; *kind; kind++)
			if ((*kind)->functions && matches_any(frame_symbol(frame), (*kind)->functions))
				return *kind;
	}
	return NULL;
}

/* A thread that has woken since its target was read may wait for something else by now. */
static const struct target *target_of(const struct snapshot *process, const struct sample *thread)
{
	for (size_t i = 0; process->targets && i < process->targets->count; i++) {
		const struct target *target = &process->targets->items[i];

		if (target->tid == thread->tid && thread->asleep.value >= target->asleep)
			return target;
	}
	return NULL;
}

struct wait wait_of(const struct snapshot *process, const struct sample *thread)
{
	struct wait wait = { process, thread, kind_by_function(thread), .target = target_of(process, thread) };

	/* A kind's fits() sees the kind that the stack suggests, and may overrule it. */
	for (const struct wait_kind *const *kind = kinds; *kind; kind++) {
		if (wait.target ? (*kind)->target == wait.target->kind : (*kind)->fits && (*kind)->fits(&wait)) {
			wait.kind = *kind;
			break;
		}
	}
	if (wait.kind && wait.kind->holder)
		wait.holder = wait.kind->holder(&wait);
	return wait;
}

const char *wait_object(const struct wait *wait)
{
	const char *variable = wait->thread->variable.function;

	if (!wait->kind)
		return wait->thread->child ? "a child" : wait->thread->file;
	if (wait->kind->describe)
		return wait->kind->describe(wait);
	return variable ? scratch("the %s %s", wait->kind->noun, variable) :
			  scratch("a %s", wait->kind->noun);
}

bool wait_may_be_endless(const struct sample *thread)
{
	return (thread->flags & (VMPIN_THREAD_ON_FUTEX | VMPIN_THREAD_TIMED)) == VMPIN_THREAD_ON_FUTEX;
}

bool wait_needs_sibling(const struct threads *threads, const struct sample *thread)
{
	return thread->state == 'S' && wait_may_be_endless(thread) && !(thread->flags & VMPIN_THREAD_WENT_ON) &&
	       ((thread->flags & VMPIN_THREAD_PRIVATE) || threads_joined_by(threads, thread));
}

static bool is_blocked(const struct wait *wait)
{
	const struct threads *threads = wait->process->threads;
	struct maybe asleep = wait->thread->asleep;

	return wait_needs_sibling(threads, wait->thread) &&
	       (threads->total == 1 || (asleep.known ? asleep.value >= WAIT_SETTLED_NS : !!wait->process->kill));
}

static void link_wait(struct graph *graph, const struct waits *waits, const struct wait *wait)
{
	const struct threads *threads = wait->process->threads;
	const struct sample *holder = wait->holder ? threads_find(threads, wait->holder) : NULL;

	if (!wait->blocked || (wait->kind->handler_may_end && threads->handlers))
		return;
	if (wait_is_python_idling(wait))
		return;
	wait->node->state = NODE_NEEDS_ANY;
	if (holder)
		graph_link(wait->node, waits->items[holder - threads->items].node);
	else if (wait->holder && waits->all_seen)
		graph_link(wait->node, graph_add(graph, NODE_NEVER_ACTS, NULL));
	else
		graph_link(wait->node, waits->node);
}

struct waits waits_of(struct graph *graph, const struct snapshot *process)
{
	const struct threads *threads = process->threads;
	struct waits waits = { .all_seen = threads->count && threads->count == threads->total };

	waits.stopped = waits.all_seen;
	waits.node = graph_add(graph, waits.all_seen ? NODE_NEEDS_ANY : NODE_RUNS, NULL);
	array_for_each(thread, threads)
		*arena_add(&waits) = wait_of(process, thread);
	array_for_each(wait, &waits) {
		wait->blocked = is_blocked(wait);
		wait->node = graph_add(graph, NODE_RUNS, wait);
		waits.stopped &= sample_is_stopped(wait->thread) && wait->thread->asleep.value >= WAIT_SETTLED_NS;
	}
	/* The search follows the first link that it can, and a wait for any sibling tells least. */
	for (int pass = 0; pass < 2; pass++)
		array_for_each(wait, &waits)
			if (pass ? !wait->target : !!wait->target)
				graph_link(waits.node, wait->node);
	array_for_each(wait, &waits)
		link_wait(graph, &waits, wait);
	return waits;
}

const struct wait *wait_awaited(const struct wait *wait)
{
	return wait->node->awaited.count ? wait->node->awaited.items[0]->subject : NULL;
}

bool wait_holder_is_gone(const struct wait *wait)
{
	return wait->node->next && wait->node->next->state == NODE_NEVER_ACTS;
}
