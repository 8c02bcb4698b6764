// SPDX-License-Identifier: GPL-2.0
#include "lib/util.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static ARRAY(char *) scratches;

void *allocated(void *memory)
{
	if (!memory) {
		fputs("vmpin: out of memory\n", stderr);
		exit(EXIT_NO_ANSWER);
	}
	return memory;
}

void *array_grow(void *items, size_t *count, size_t *capacity, size_t item_size)
{
	char *memory;

	memcpy(&memory, items, sizeof(memory));
	if (*count == *capacity) {
		*capacity = *capacity ? 2 * *capacity : 4;
		memory = allocated(reallocarray(memory, *capacity, item_size));
		memcpy(items, &memory, sizeof(memory));
	}
	return memset(memory + (*count)++ * item_size, 0, item_size);
}

void array_sort(void *items, size_t count, size_t item_size,
		int (*compare)(const void *, const void *))
{
	const char *bytes = items;
	size_t sorted = 1;

	/* Most arrays are in order already, and qsort() does not notice that. */
	while (sorted < count && compare(bytes + (sorted - 1) * item_size, bytes + sorted * item_size) <= 0)
		sorted++;
	if (sorted < count)
		qsort(items, count, item_size, compare);
}

size_t sort_unique(void *items, size_t count, size_t item_size,
		   int (*compare)(const void *, const void *))
{
	char *bytes = items;
	size_t kept = 0;

	array_sort(items, count, item_size, compare);
	for (size_t i = 0; i < count; i++)
		if (!kept || compare(bytes + (kept - 1) * item_size, bytes + i * item_size))
			memmove(bytes + kept++ * item_size, bytes + i * item_size, item_size);
	return kept;
}

void *xzalloc(size_t size)
{
	return allocated(calloc(1, size ?: 1));
}

void *xrealloc(void *memory, size_t size)
{
	return allocated(realloc(memory, size));
}

void *xcopy(const void *data, size_t size)
{
	return size ? memcpy(allocated(malloc(size)), data, size) : NULL;
}

char *xstrdup(const char *text)
{
	return allocated(strdup(text));
}

FILE *xmemstream(char **text, size_t *size)
{
	return allocated(open_memstream(text, size));
}

PRINTF_LIKE(1, 0) static char *compose(const char *format, va_list args)
{
	char *text;

	return allocated(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = compose(format, args);
	va_end(args);
	return text;
}

const char *vscratch(const char *format, va_list args)
{
	char *text = compose(format, args);

	*array_add(&scratches) = text;
	return text;
}

const char *scratch(const char *format, ...)
{
	return scratch_arguments(format);
}

void scratch_release(void)
{
	array_for_each(text, &scratches)
		free(*text);
	scratches.count = 0;
}

FILE *text_open(struct text *text)
{
	return text->to = xmemstream(&text->chars, &text->size);
}

const char *text_close(struct text *text)
{
	fclose(text->to);
	return *array_add(&scratches) = text->chars;
}

bool starts_with(const char *text, const char *prefix)
{
	return text && !strncmp(text, prefix, strlen(prefix));
}

/* fnmatch() is slow, and most texts lack even the first plain part of a pattern. */
bool matches(const char *text, const char *pattern)
{
	const char *plain = pattern + (*pattern == '*');
	size_t length = strcspn(plain, "*?[\\");

	return (plain == pattern ? !strncmp(text, plain, length) : !!memmem(text, strlen(text), plain, length)) &&
	       !fnmatch(pattern, text, 0);
}

bool matches_any(const char *text, const char *const *patterns)
{
	for (; text && *patterns; patterns++)
		if (matches(text, *patterns))
			return true;
	return false;
}

int compare_texts(const char *a, const char *b)
{
	return a == b ? 0 : a && b ? strverscmp(a, b) : !b - !a;
}

bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

uint64_t wall_ns(void)
{
	return clock_ns(CLOCK_REALTIME);
}

uint64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}
