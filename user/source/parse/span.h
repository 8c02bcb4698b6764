/* SPDX-License-Identifier: GPL-2.0 */
/* A piece of text that need not end with a NUL, and ways to take it apart from the front. */
#ifndef VMPIN_SOURCE_PARSE_SPAN_H
#define VMPIN_SOURCE_PARSE_SPAN_H

#include "lib/util.h"

struct span {
	const char *at;
	size_t length;
};

struct span span_of(const char *text);
bool span_is(struct span span, const char *text);

/* Takes what comes before @delimiter, or all of it, and drops the delimiter. */
struct span span_take(struct span *span, char delimiter);
/* Takes the next word, and drops the white space around it. */
struct span span_take_word(struct span *span);
/* Drops @prefix, if the span starts with it. */
bool span_skip(struct span *span, const char *prefix);

/* Unknown unless it is all digits, and fits. */
struct maybe span_number(struct span span, unsigned int base);
/* The next word, in decimal. */
struct maybe span_take_number(struct span *span);
/* The bytes in "12 kB". */
struct maybe span_kilobytes(struct span span);

/* What follows @name on the first line that starts with it. Empty without such a line. */
struct span span_field(struct span text, const char *name);
/* Whether it is an item of a list with commas. */
bool span_lists(struct span list, const char *item);

/* A string in the arena. */
char *span_copy(struct span span);
/* Likewise, with the kernel's octal escapes ("\012") undone for the characters in @escaped. */
char *span_unescape(struct span span, const char *escaped);

#endif
