// SPDX-License-Identifier: GPL-2.0
#include "job/wait/node.h"

#include "lib/arena.h"
#include "lib/group.h"

static const struct waits **slot_of(struct groups *by_pid, pid_t pid)
{
	char key[16];

	snprintf(key, sizeof(key), "%d", pid);
	return groups_get(by_pid, key, sizeof(struct waits *));
}

static struct graph_node *node_of_holder(const struct waits *holder, const struct target *target)
{
	array_for_each(wait, holder)
		if (wait->thread->tid == target->owner && !holder->stopped)
			return wait->node;
	return holder->node;
}

static void link_target(struct graph *graph, struct groups *by_pid, const struct waits *own, struct wait *wait)
{
	const struct target *target = wait->target;
	bool holds_it_itself = false;

	if (target->is_open)
		return;
	/* A holder that could not be read counts as able to run. */
	array_for_each(holder, &target->holders)
		if (!*slot_of(by_pid, holder->pid))
			return;
	wait->node->state = NODE_NEEDS_ANY;
	if (!target->holders.count)
		graph_link(wait->node, graph_add(graph, NODE_NEVER_ACTS, NULL));
	/* The search follows the first link that it can, and a cycle through another process tells more. */
	array_for_each(holder, &target->holders) {
		const struct waits *other = *slot_of(by_pid, holder->pid);

		holds_it_itself |= other == own;
		if (other != own)
			graph_link(wait->node, node_of_holder(other, target));
	}
	if (holds_it_itself)
		graph_link(wait->node, node_of_holder(own, target));
}

struct node_waits node_waits_of(const struct snapshots *processes)
{
	struct node_waits all = {};
	struct groups by_pid = {};
	struct graph graph = {};

	array_for_each(process, processes)
		*arena_add(&all) = waits_of(&graph, process);
	for (size_t i = 0; i < all.count; i++)
		*slot_of(&by_pid, processes->items[i].actor->pid) = &all.items[i];
	array_for_each(waits, &all) {
		if (waits->stopped) {
			waits->node->state = NODE_NEVER_ACTS;
			waits->node->subject = waits->items;
		}
		array_for_each(wait, waits)
			if (wait->target)
				link_target(&graph, &by_pid, waits, wait);
	}
	groups_close(&by_pid);
	graph_search(&graph);
	return all;
}
