/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who waits for whom, and which waits can never end.
 *
 * A node is a thread, a process, a rank, or a set of those. The search strikes out every node that
 * can run, then every node that those can release, and so on. A node that remains is stuck: its
 * wait leads into a cycle, or to a node that will never act.
 */
#ifndef VMPIN_JOB_WAIT_GRAPH_H
#define VMPIN_JOB_WAIT_GRAPH_H

#include "lib/util.h"

enum node_state {
	NODE_RUNS,		/* also a node of which too little is known */
	NODE_NEEDS_ANY,		/* one of the nodes that it waits for can release it */
	NODE_NEEDS_ALL,
	NODE_NEVER_ACTS,	/* it is dead, is stopped, or was never forked */
};

struct graph_node {
	enum node_state state;
	const void *subject;			/* for the caller */
	ARRAY(struct graph_node *) awaited, waiters;

	/* The results of graph_search(). */
	bool stuck, on_cycle;
	struct graph_node *next;		/* the awaited node that leads to the culprit */
	struct graph_node *culprit;		/* a node that never acts, or one node of the cycle */
	size_t pending;
};

/* All zeroes is an empty one. It lives in the arena. */
struct graph {
	struct graph_node **items;
	size_t count, capacity;
};

struct graph_node *graph_add(struct graph *graph, enum node_state state, const void *subject);
void graph_link(struct graph_node *waiter, struct graph_node *awaited);
/* Takes time in proportion to the nodes and links. A node that waits for nobody counts as running. */
void graph_search(const struct graph *graph);

#endif
