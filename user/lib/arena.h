/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The model's objects point to each other and are all freed together, so they live in one arena. A
 * command that loops releases the arena after each answer.
 */
#ifndef VMPIN_LIB_ARENA_H
#define VMPIN_LIB_ARENA_H

#include "lib/util.h"

/* Works like array_add(), for an array in the arena. */
#define arena_add(array) \
	((typeof((array)->items))arena_grow(&(array)->items, &(array)->count, \
					    &(array)->capacity, sizeof(*(array)->items)))

void *arena_grow(void *items, size_t *count, size_t *capacity, size_t item_size);
/* Returns zeroed memory. */
void *arena_alloc(size_t size);
void *arena_memdup(const void *data, size_t size);
/* Returns NULL if @text is NULL. */
char *arena_strdup(const char *text);
char *arena_strndup(const char *text, size_t length);
void arena_release(void);

#endif
