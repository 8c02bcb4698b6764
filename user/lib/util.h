/* SPDX-License-Identifier: GPL-2.0 */
/* Provides allocation that cannot fail, growing arrays, numbers that may be unknown, and clocks. */
#ifndef VMPIN_LIB_UTIL_H
#define VMPIN_LIB_UTIL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
/* A list of texts that ends with NULL, as matches_any() takes it. */
#define NAMES(...)		((const char *const[]){ __VA_ARGS__, NULL })
#define PRINTF_LIKE(at, first)	__attribute__((format(printf, at, first)))

#define EXIT_CLEAN	0
#define EXIT_FOUND	1
#define EXIT_NO_ANSWER	2

#define NSEC_PER_SEC	1000000000ULL
#define NSEC_PER_MSEC	1000000ULL

#define UNLIMITED UINT64_MAX

/* A fact that a source cannot supply is unknown, never zero. A zeroed struct means unknown. */
struct maybe {
	uint64_t value;
	bool known;
};

static inline struct maybe known(uint64_t value)
{
	return (struct maybe){ .value = value, .known = true };
}

static inline bool is_finite(struct maybe limit)
{
	return limit.known && limit.value != UNLIMITED;
}

/* Declares a growing array. A zeroed struct is an empty array. */
#define ARRAY(type)	struct { typeof(type *) items; size_t count, capacity; }

/* Appends a zeroed item and returns its address, which is valid until the next append. */
#define array_add(array) \
	((typeof((array)->items))array_grow(&(array)->items, &(array)->count, \
					    &(array)->capacity, sizeof(*(array)->items)))

/* The inner typeof() keeps gcc 8 from making @item const when the array is const. */
#define array_for_each(item, array) \
	for (typeof(typeof(*(array)->items) *) item = (array)->items; \
	     item && item < (array)->items + (array)->count; item++)

/* Finds the first @index below @count where @before is false, by binary search, or else @count. */
#define partition_point(index, count, before) ({			\
	size_t low_ = 0, high_ = (count);				\
									\
	while (low_ < high_) {						\
		size_t index = (low_ + high_) / 2;			\
									\
		if (before)						\
			low_ = index + 1;				\
		else							\
			high_ = index;					\
	}								\
	low_;								\
})

void *array_grow(void *items, size_t *count, size_t *capacity, size_t item_size);
void array_sort(void *items, size_t count, size_t item_size,
		int (*compare)(const void *, const void *));
/* Sorts a growing array, and keeps one of each run of equal items. */
#define array_sort_unique(array, compare) \
	((array)->count = sort_unique((array)->items, (array)->count, sizeof(*(array)->items), compare))
size_t sort_unique(void *items, size_t count, size_t item_size,
		   int (*compare)(const void *a, const void *b));

/* Returns @memory, or ends the program if it is NULL. */
void *allocated(void *memory);
void *xzalloc(size_t size);
void *xrealloc(void *memory, size_t size);
void *xcopy(const void *data, size_t size);
char *xstrdup(const char *text);
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);
FILE *xmemstream(char **text, size_t *size);

/* Formats a scratch string, which stays valid until the next scratch_release(). */
const char *scratch(const char *format, ...) PRINTF_LIKE(1, 2);
const char *vscratch(const char *format, va_list args) PRINTF_LIKE(1, 0);
/* Formats a scratch string from the variable arguments of the calling printf-like function. */
#define scratch_arguments(format) ({		\
	const char *text_;			\
	va_list args_;				\
						\
	va_start(args_, format);		\
	text_ = vscratch(format, args_);	\
	va_end(args_);				\
	text_;					\
})
void scratch_release(void);

/* Composes a scratch string piece by piece: print to the stream that text_open() returns. */
struct text {
	FILE *to;
	char *chars;
	size_t size;
};

FILE *text_open(struct text *text);
const char *text_close(struct text *text);

/* @pattern is a shell pattern. */
bool matches(const char *text, const char *pattern);
/* Both return false if @text is NULL. @patterns is a list that ends with NULL. */
bool starts_with(const char *text, const char *prefix);
bool matches_any(const char *text, const char *const *patterns);
/* Both take NULL, which comes first. Numbers in the texts count: node9 comes before node10. */
int compare_texts(const char *a, const char *b);
bool same_text(const char *a, const char *b);

uint64_t wall_ns(void);
uint64_t monotonic_ns(void);

static inline uint64_t min64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline int compare64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

#endif
