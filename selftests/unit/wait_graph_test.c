// SPDX-License-Identifier: GPL-2.0
/* The search for waits that cannot end, against a plain simulation of random graphs. */
#include "job/wait/graph.h"
#include "lib/arena.h"
#include "lib/fuzz.h"
#include "lib/harness.h"
#include "lib/must.h"

#define MOST_NODES 24

static size_t index_of(const struct graph_node *node)
{
	return (uintptr_t)node->subject;
}

static bool can_go_on(const struct graph_node *node, const bool *has_run)
{
	size_t done = 0;

	array_for_each(awaited, &node->awaited)
		done += has_run[index_of(*awaited)];
	if (node->state == NODE_NEEDS_ANY)
		return done || !node->awaited.count;
	return node->state == NODE_NEEDS_ALL ? done == node->awaited.count : node->state == NODE_RUNS;
}

static bool waits_for(const struct graph_node *node, const struct graph_node *other)
{
	array_for_each(awaited, &node->awaited)
		if (*awaited == other)
			return true;
	return false;
}

/* The path to the culprit follows real waits, and a cycle comes back to where it began. */
static void check_blame(const struct graph_node *node)
{
	const struct graph_node *at = node, *culprit = node->culprit;
	bool returns = false;

	for (size_t steps = 0; at->state != NODE_NEVER_ACTS && steps < MOST_NODES; steps++) {
		must(waits_for(at, at->next) && at->next->stuck && at->next->culprit == culprit);
		at = at->next;
		returns |= at == node;
	}
	must(returns == node->on_cycle);
	must(at->state == NODE_NEVER_ACTS ? at == culprit : at->on_cycle && culprit->on_cycle);
}

static void search_a_random_graph(void)
{
	static const enum node_state states[] = {
		NODE_RUNS, NODE_NEVER_ACTS, NODE_NEEDS_ANY, NODE_NEEDS_ANY, NODE_NEEDS_ANY, NODE_NEEDS_ANY,
		NODE_NEEDS_ALL, NODE_NEEDS_ALL, NODE_NEEDS_ALL, NODE_NEEDS_ALL,
	};
	size_t count = 1 + fuzz_below(MOST_NODES);
	bool has_run[MOST_NODES] = {};
	struct graph graph = {};

	for (uintptr_t i = 0; i < count; i++)
		graph_add(&graph, fuzz_pick(states), (void *)i);
	for (size_t links = fuzz_below(3 * count); links; links--)
		graph_link(graph.items[fuzz_below(count)], graph.items[fuzz_below(count)]);
	graph_search(&graph);

	for (size_t round = 0; round < count; round++)
		for (size_t i = 0; i < count; i++)
			has_run[i] |= can_go_on(graph.items[i], has_run);
	for (size_t i = 0; i < count; i++) {
		must(graph.items[i]->stuck == !has_run[i]);
		if (!has_run[i])
			check_blame(graph.items[i]);
	}
	arena_release();
}

TEST(agrees_with_a_simulation)
{
	EXPECT_EQ(0, fuzz_failures(search_a_random_graph, 3000));
}

TEST_HARNESS_MAIN
