// SPDX-License-Identifier: GPL-2.0
#include "model/node.h"

#include <string.h>

static bool equals(const char *text, const char *expected)
{
	return text && !strcmp(text, expected);
}

bool port_waits_for_manager(const struct rdma_port *port)
{
	return equals(port->link_layer, "InfiniBand") &&
	       (equals(port->state, "INIT") || equals(port->state, "ARMED"));
}

const struct huge_pool *node_huge_pool(const struct node *node, uint64_t page_size)
{
	array_for_each(pool, &node->huge_pools)
		if (pool->page_size == page_size)
			return pool;
	return NULL;
}

bool node_watches(const struct node *node, const char *feature)
{
	if (!node->module)
		return false;
	array_for_each(candidate, &node->module->features)
		if (equals(candidate->name, feature))
			return candidate->state != VMPIN_FEATURE_OFF;
	return false;
}
