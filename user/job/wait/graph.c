// SPDX-License-Identifier: GPL-2.0
#include "job/wait/graph.h"

#include "lib/arena.h"

struct graph_node *graph_add(struct graph *graph, enum node_state state, const void *subject)
{
	struct graph_node *node = arena_alloc(sizeof(*node));

	node->state = state;
	node->subject = subject;
	return *arena_add(graph) = node;
}

void graph_link(struct graph_node *waiter, struct graph_node *awaited)
{
	*arena_add(&waiter->awaited) = awaited;
	*arena_add(&awaited->waiters) = waiter;
}

static void strike_out(const struct graph *graph)
{
	struct graph released = {};

	array_for_each(item, graph) {
		struct graph_node *node = *item;

		node->pending = node->state == NODE_NEEDS_ALL ? node->awaited.count :
				node->state == NODE_NEEDS_ANY && node->awaited.count;
		node->stuck = node->pending || node->state == NODE_NEVER_ACTS;
		if (!node->stuck)
			*arena_add(&released) = node;
	}
	while (released.count) {
		const struct graph_node *node = released.items[--released.count];

		array_for_each(waiter, &node->waiters) {
			if ((*waiter)->pending && !--(*waiter)->pending) {
				(*waiter)->stuck = false;
				*arena_add(&released) = *waiter;
			}
		}
	}
}

/* Gives the culprit of each node in @queue to the stuck nodes that wait for it, nearest first. */
static void spread_blame(struct graph *queue)
{
	for (size_t i = 0; i < queue->count; i++) {
		struct graph_node *node = queue->items[i];

		array_for_each(waiter, &node->waiters) {
			if ((*waiter)->stuck && !(*waiter)->culprit) {
				(*waiter)->culprit = node->culprit;
				(*waiter)->next = node;
				*arena_add(queue) = *waiter;
			}
		}
	}
	queue->count = 0;
}

/* Returns the first node that is met twice, on a walk among stuck nodes that have no culprit yet. */
static struct graph_node *find_cycle(struct graph_node *node)
{
	for (; !node->next; node = node->next)
		for (size_t i = 0; !node->next; i++)
			if (node->awaited.items[i]->stuck)
				node->next = node->awaited.items[i];
	return node;
}

void graph_search(const struct graph *graph)
{
	struct graph queue = {};

	strike_out(graph);
	array_for_each(node, graph)
		if ((*node)->state == NODE_NEVER_ACTS)
			*arena_add(&queue) = (*node)->culprit = *node;
	spread_blame(&queue);
	array_for_each(node, graph) {
		struct graph_node *start = (*node)->stuck && !(*node)->culprit ? find_cycle(*node) : NULL;

		for (struct graph_node *at = start; at && !at->on_cycle; at = at->next) {
			at->on_cycle = true;
			at->culprit = start;
			*arena_add(&queue) = at;
		}
		spread_blame(&queue);
	}
}
