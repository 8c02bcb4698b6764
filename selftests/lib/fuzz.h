/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded mutation tests. A round's number is its seed, so every run makes the same inputs. */
#ifndef SELFTESTS_FUZZ_H
#define SELFTESTS_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* On the heap and of exactly this size, so that ASan sees a read past the end. */
struct fuzz_input {
	char *data;
	size_t size;
};

/*
 * Calls @round so many times, or 20 times as many in a slow run, in a child. Returns how many
 * rounds crashed, hung or failed a must(), and names each. VMPIN_FUZZ_ROUND=N runs only that one.
 */
unsigned int fuzz_failures(void (*round)(void), unsigned int rounds);

uint64_t fuzz_below(uint64_t limit);
/* Mostly small, or at the edge of a page or a type. */
uint64_t fuzz_number(void);

#define fuzz_one_in(n)		(!fuzz_below(n))
#define fuzz_pick(array)	((array)[fuzz_below(sizeof(array) / sizeof((array)[0]))])

/* A copy with a few edits. */
struct fuzz_input fuzz_mutate(const void *data, size_t size);
/* The same of a string. The caller frees it. */
char *fuzz_mutate_string(const char *text);

/* Whether it is valid UTF-8, with no control character but newline and tab. */
bool fuzz_is_plain_text(const char *text, size_t size);

#endif
