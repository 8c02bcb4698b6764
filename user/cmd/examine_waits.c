// SPDX-License-Identifier: GPL-2.0
#include "cmd/examine_waits.h"

#include "diagnose/hang/across.h"
#include "job/wait/killed.h"
#include "lib/arena.h"
#include "source/enrich.h"
#include "source/waits.h"

static bool is_awaited_by_target(const struct graph_node *node)
{
	array_for_each(waiter, &node->waiters)
		if ((*waiter)->stuck && (*waiter)->subject && ((const struct wait *)(*waiter)->subject)->target)
			return true;
	return false;
}

static bool is_involved(const struct waits *waits)
{
	array_for_each(wait, waits)
		if (wait->node->stuck && (wait->target || is_awaited_by_target(wait->node)))
			return true;
	return waits->node->stuck && is_awaited_by_target(waits->node);
}

/*
 * The processes were read one after another, so one may have woken another in between. Those that seem
 * stuck are read again, with their stacks. A target counts only while its thread has slept on.
 */
static bool confirm(struct source *source, struct processes *all, size_t asked, const struct node_waits *first)
{
	ARRAY(struct process *) involved = {};
	struct processes again = {};
	struct pids pools = {};

	for (size_t i = 0; i < asked; i++)
		if (thread_waiting_for_pool(&all->items[i].threads))
			*arena_add(&pools) = all->items[i].actor.pid;
	array_for_each(process, all) {
		bool in_pool = false;

		array_for_each(pool, &pools)
			in_pool |= process->actor.pid == *pool || process->actor.ppid == *pool;
		if (!in_pool && !is_involved(&first->items[process - all->items]))
			continue;
		process->threads = (struct threads){};
		source_read_threads_of(source, process);
		*arena_add(&involved) = process;
		*arena_add(&again) = *process;
	}
	enrich_threads(source, &again);
	for (size_t i = 0; i < involved.count; i++)
		*involved.items[i] = again.items[i];
	return again.count;
}

static bool may_be_awaited(const struct event *event, const struct processes *all)
{
	array_for_each(process, all) {
		array_for_each(target, &process->targets)
			if (target->owner && !target->holders.count && event_has_thread(event, target->owner))
				return true;
		if (event->actor.ppid == process->actor.pid && thread_waiting_for_pool(&process->threads))
			return true;
	}
	return false;
}

static struct events read_deaths(struct source *source, const struct processes *all)
{
	struct events events;
	size_t kept = 0;

	source_read_events(source, &(struct event_filter){ .kills = true }, &events);
	array_for_each(event, &events) {
		event->wanted = (event->kind == VMPIN_EVENT_KIND_KILL || event->kind == VMPIN_EVENT_KIND_OOM ||
				 event->kind == VMPIN_EVENT_KIND_CRASH) && may_be_awaited(event, all);
		if (event->wanted)
			events.items[kept++] = *event;
	}
	events.count = kept;
	enrich_events(&events);
	return events;
}

static struct node_waits search(const struct processes *all)
{
	struct snapshots snapshots = snapshots_of_processes(all, 0);

	return node_waits_of(&snapshots);
}

void examine_waits(struct source *source, struct processes *processes, json_t *findings)
{
	struct processes all;
	struct node_waits first;
	struct events deaths;

	all = waits_follow(source, processes);
	first = search(&all);
	if (!confirm(source, &all, processes->count, &first))
		return;
	deaths = read_deaths(source, &all);
	diagnose_across(&(struct across){ &source->node, search(&all), processes->count, &deaths, findings });
}

void examine_killed_waits(const struct node *node, const struct events *events, json_t *findings)
{
	struct snapshots kills = snapshots_of_wanted_kills(events);
	size_t asked = kills.count;
	struct events others = {};

	if (!kills_follow(&kills, events))
		return;
	/* A copy shares its threads with its event, and so both get the stacks. */
	for (size_t i = asked; i < kills.count; i++) {
		struct event *copy = arena_add(&others);

		*copy = *kills.items[i].kill;
		copy->wanted = true;
	}
	enrich_events(&others);
	diagnose_across(&(struct across){ node, node_waits_of(&kills), asked, &(struct events){}, findings });
}
