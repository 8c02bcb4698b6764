// SPDX-License-Identifier: GPL-2.0
#include "lib/group.h"

#include "lib/arena.h"

void *groups_get(struct groups *groups, const char *key, size_t size)
{
	void *object = (void *)json_get_number(groups->index, key);

	if (object)
		return object;
	object = arena_alloc(size);
	*arena_add(groups) = object;
	groups->index = groups->index ?: json_object();
	json_put(groups->index, key, json_integer((intptr_t)object));
	return object;
}

void groups_sort(struct groups *groups, int (*compare)(const void *, const void *))
{
	array_sort(groups->items, groups->count, sizeof(*groups->items), compare);
}

void groups_close(struct groups *groups)
{
	json_decref(groups->index);
	groups->index = NULL;
}
