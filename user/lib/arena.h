/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The model is a web of shared, read-only objects that all die together, so it lives in one
 * arena. A command that loops releases it after each answer.
 */
#ifndef VMPIN_LIB_ARENA_H
#define VMPIN_LIB_ARENA_H

#include "lib/util.h"

/* array_add() for an array in the arena. */
#define arena_add(array) \
	((typeof((array)->items))arena_grow(&(array)->items, &(array)->count, \
					    &(array)->capacity, sizeof(*(array)->items)))

void *arena_grow(void *items, size_t *count, size_t *capacity, size_t item_size);
/* Zeroed */
void *arena_alloc(size_t size);
void *arena_memdup(const void *data, size_t size);
/* NULL for NULL */
char *arena_strdup(const char *text);
char *arena_strndup(const char *text, size_t length);
void arena_release(void);

#endif
