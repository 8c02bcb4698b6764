/* SPDX-License-Identifier: GPL-2.0 */
/* Objects that are found by a text key, and listed in the order in which they were made. */
#ifndef VMPIN_LIB_GROUP_H
#define VMPIN_LIB_GROUP_H

#include "lib/json.h"

/* All zeroes is an empty one. The objects are in the arena. */
struct groups {
	void **items;
	size_t count, capacity;
	json_t *index;
};

/* Returns the object with this key. The first call for a key makes it, as @size zeroes. */
void *groups_get(struct groups *groups, const char *key, size_t size);
/* @compare gets pointers to the objects' addresses. */
void groups_sort(struct groups *groups, int (*compare)(const void *, const void *));
/* Frees the index. The objects can still be listed. */
void groups_close(struct groups *groups);

#endif
