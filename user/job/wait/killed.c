// SPDX-License-Identifier: GPL-2.0
#include "job/wait/killed.h"

#include <fcntl.h>

#include "job/wait/wait.h"
#include "lib/arena.h"
#include "lib/group.h"
#include "model/words.h"

/* Forked workers may each hold both ends of a pipe, and following all of them would take quadratic time. */
#define MOST_HOLDERS 256

/* A killed process, with its end of a pipe unless it was looked up by its pid. */
struct candidate {
	const struct event *kill;
	const struct vmpin_pipe_end *end;
};

struct candidates {
	struct candidate *items;
	size_t count, capacity;
};

struct search {
	const struct events *events;
	struct snapshots *kills;
	bool *is_listed;		/* by the index of an event */
	struct groups candidates;
};

#define for_each_end(end, kill) \
	for (const struct vmpin_pipe_end *end = (kill)->pipe_ends.data; \
	     end && end < (const struct vmpin_pipe_end *)(kill)->pipe_ends.data + (kill)->pipe_ends.size / sizeof(*end); end++)

static bool is_write_end(const struct vmpin_pipe_end *end)
{
	return (end->flags & O_ACCMODE) == O_WRONLY;
}

static struct candidates *with_end(struct search *search, uint32_t inode, bool writes)
{
	return groups_get(&search->candidates, scratch("%c%u", writes ? 'w' : 'r', inode), sizeof(struct candidates));
}

static struct candidates *with_pid(struct search *search, pid_t pid)
{
	return groups_get(&search->candidates, scratch("%d", pid), sizeof(struct candidates));
}

static struct candidates *tidy_children_of(struct search *search, pid_t pid)
{
	return groups_get(&search->candidates, scratch("c%d", pid), sizeof(struct candidates));
}

/* Such a process ran code of its own after the signal, and so may have closed descriptors. */
static bool is_tidy(const struct event *kill)
{
	return !kill->signal || (kill->threads.caught >> (kill->signal - 1) & 1);
}

static bool has_end(const struct event *kill, uint32_t inode)
{
	for_each_end(end, kill)
		if (end->inode == inode)
			return true;
	return false;
}

/* Each process was seen at its own end. If the ends lie this close, the sleeps in a cycle overlap. */
static bool ended_together(const struct event *a, const struct event *b, const struct target *target)
{
	return max64(a->first_time, b->first_time) - min64(a->first_time, b->first_time) <= target->asleep / 2;
}

/* A pipe passes from parent to child, so only a holder's relatives can have had it until the signal. */
static bool may_have_closed(const struct candidates *relatives, const struct candidate *holder,
			    const struct target *target)
{
	if (relatives->count > MOST_HOLDERS)
		return true;
	array_for_each(relative, relatives)
		if (is_tidy(relative->kill) && ended_together(holder->kill, relative->kill, target) &&
		    !has_end(relative->kill, holder->end->inode))
			return true;
	return false;
}

static void add_holder(struct search *search, struct target *target, const struct event *kill, int fd)
{
	bool *is_listed = &search->is_listed[kill - search->events->items];

	target_add_holder(target, kill->actor.pid, fd, kill->actor.comm);
	if (!*is_listed)
		*arena_add(search->kills) = snapshot_of_kill(kill);
	*is_listed = true;
}

/* The first holder to die has counted all the descriptors, so one that is on no record shows. */
static bool follow_pipe(struct search *search, const struct event *kill, const struct vmpin_pipe_end *own,
			struct target *target)
{
	const struct candidates *others = with_end(search, own->inode, !is_write_end(own));
	uint64_t found = 0, counted = 0;

	if (others->count > MOST_HOLDERS)
		return false;
	target->kind = TARGET_PIPE;
	target->writes = is_write_end(own);
	target->name = target_pipe_name("a pipe", target->writes);
	array_for_each(other, others) {
		const struct actor *actor = &other->kill->actor;

		/* A signal's handler writes to such a pipe. */
		if (other->kill == kill && kill->threads.handlers && (other->end->flags & O_NONBLOCK))
			return false;
		if (!other->end->descriptors || !ended_together(kill, other->kill, target) ||
		    may_have_closed(tidy_children_of(search, actor->pid), other, target) ||
		    (actor->forked && may_have_closed(with_pid(search, actor->ppid), other, target)))
			return false;
		add_holder(search, target, other->kill, (int)other->end->fd);
		counted = max64(counted, other->end->descriptors);
		found++;
	}
	return found && found >= counted;
}

static bool follow_child(struct search *search, const struct event *kill, pid_t pid, struct target *target)
{
	target->kind = TARGET_CHILD;
	target->name = "the end of a child";
	array_for_each(child, with_pid(search, pid))
		if (ended_together(kill, child->kill, target))
			add_holder(search, target, child->kill, -1);
	return target->holders.count;
}

static bool follow(struct search *search, const struct event *kill, const struct sample *thread,
		   struct target *target)
{
	if (thread->asleep.value < WAIT_SETTLED_NS || (thread->flags & VMPIN_THREAD_WENT_ON))
		return false;
	/* In a container the child has another pid than vmpin sees. */
	if (thread->child)
		return thread->own_tid == thread->tid && follow_child(search, kill, thread->child, target);
	for_each_end(end, kill)
		if (thread->fd.known && end->fd == thread->fd.value &&
		    matches_any(words_syscall(thread->syscall.value), NAMES("read*", "write*")))
			return follow_pipe(search, kill, end, target);
	return false;
}

bool kills_follow(struct snapshots *kills, const struct events *events)
{
	struct search search = { events, kills, .is_listed = arena_alloc(events->count * sizeof(bool)) };
	bool any = false;

	array_for_each(event, events) {
		if (event->kind != VMPIN_EVENT_KIND_KILL)
			continue;
		*arena_add(with_pid(&search, event->actor.pid)) = (struct candidate){ event, NULL };
		if (is_tidy(event))
			*arena_add(tidy_children_of(&search, event->actor.ppid)) = (struct candidate){ event, NULL };
		for_each_end(end, event)
			*arena_add(with_end(&search, end->inode, is_write_end(end))) = (struct candidate){ event, end };
	}
	array_for_each(snapshot, kills)
		search.is_listed[snapshot->kill - events->items] = true;
	for (size_t i = 0; i < kills->count; i++) {
		const struct event *kill = kills->items[i].kill;
		struct targets *targets = arena_alloc(sizeof(*targets));

		array_for_each(thread, &kill->threads) {
			struct target target = { thread->tid, .asleep = thread->asleep.value };

			if (follow(&search, kill, thread, &target))
				*arena_add(targets) = target;
		}
		kills->items[i].targets = targets;
		any |= targets->count;
	}
	groups_close(&search.candidates);
	return any;
}
