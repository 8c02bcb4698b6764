/* SPDX-License-Identifier: GPL-2.0 */
/* A span is text that need not end with a NUL. The span_take functions consume its front. */
#ifndef VMPIN_SOURCE_PARSE_SPAN_H
#define VMPIN_SOURCE_PARSE_SPAN_H

#include "lib/util.h"

struct span {
	const char *at;
	size_t length;
};

struct span span_of(const char *text);
bool span_is(struct span span, const char *text);

/* Consumes and returns the text before @delimiter, or the whole span, and drops the delimiter. */
struct span span_take(struct span *span, char delimiter);
/* Consumes and returns the next word, and drops the white space around the word. */
struct span span_take_word(struct span *span);
/* Drops @prefix and returns true if the span starts with @prefix. */
bool span_skip(struct span *span, const char *prefix);

/* Returns unknown unless the span holds only digits and the number fits in 64 bits. */
struct maybe span_number(struct span span, unsigned int base);
struct maybe span_take_number(struct span *span);
/* Converts text such as "12 kB" to bytes. */
struct maybe span_kilobytes(struct span span);

/* Returns the rest of the first line that starts with @name, or an empty span. */
struct span span_field(struct span text, const char *name);
/* Returns whether the comma-separated @list contains @item. */
bool span_lists(struct span list, const char *item);

/* Returns a string in the arena. */
char *span_copy(struct span span);
/* Works like span_copy(), and decodes octal escapes ("\012") of the characters in @escaped. */
char *span_unescape(struct span span, const char *escaped);

#endif
