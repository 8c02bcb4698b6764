// SPDX-License-Identifier: GPL-2.0
#include "lib/arena.h"

#include <obstack.h>
#include <stdlib.h>
#include <string.h>

#define obstack_chunk_alloc	malloc
#define obstack_chunk_free	free

/* Larger arrays grow by realloc, so that their old copies do not pile up. */
#define LARGE_ARRAY		16384

/* ASan sees only whole obstack chunks, so under ASan a poisoned gap follows each object. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define GAP			16
#else
#define GAP			0
#define ASAN_POISON_MEMORY_REGION(start, size)
#endif

static struct obstack arena;
static bool in_use;
static ARRAY(void *) large_arrays;

static void *take(size_t size)
{
	char *memory;

	if (!in_use) {
		obstack_exit_failure = EXIT_NO_ANSWER;
		obstack_begin(&arena, 65536);
		in_use = true;
	}
	memory = obstack_alloc(&arena, (int)size + GAP);
	ASAN_POISON_MEMORY_REGION(memory + size, GAP);
	return memory;
}

static void *grow_large(void *items, size_t *count, size_t *capacity, size_t item_size)
{
	void **slot = NULL, *memory, *item;

	memcpy(&memory, items, sizeof(memory));
	array_for_each(large, &large_arrays)
		if (*large == memory)
			slot = large;
	if (!slot) {
		slot = array_add(&large_arrays);
		memory = xcopy(memory, *count * item_size);
	}
	item = array_grow(&memory, count, capacity, item_size);
	*slot = memory;
	memcpy(items, &memory, sizeof(memory));
	return item;
}

void *arena_grow(void *items, size_t *count, size_t *capacity, size_t item_size)
{
	void *old, *memory;

	if (*count == *capacity) {
		if (*count * item_size >= LARGE_ARRAY)
			return grow_large(items, count, capacity, item_size);
		*capacity = *capacity ? 2 * *capacity : 2;
		memory = take(*capacity * item_size);
		memcpy(&old, items, sizeof(old));
		if (*count)
			memcpy(memory, old, *count * item_size);
		memcpy(items, &memory, sizeof(memory));
	}
	return array_grow(items, count, capacity, item_size);
}

void *arena_alloc(size_t size)
{
	return memset(take(size), 0, size);
}

void *arena_memdup(const void *data, size_t size)
{
	return size ? memcpy(take(size), data, size) : NULL;
}

char *arena_strndup(const char *text, size_t length)
{
	length = strnlen(text, length);
	return memcpy(arena_alloc(length + 1), text, length);
}

char *arena_strdup(const char *text)
{
	return text ? arena_memdup(text, strlen(text) + 1) : NULL;
}

void arena_release(void)
{
	array_for_each(large, &large_arrays)
		free(*large);
	large_arrays.count = 0;
	if (in_use)
		obstack_free(&arena, NULL);
	in_use = false;
	scratch_release();
}
