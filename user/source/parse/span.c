// SPDX-License-Identifier: GPL-2.0
#include "source/parse/span.h"

#include <string.h>

#include "lib/arena.h"

static void drop(struct span *span, size_t length)
{
	if (length) {
		span->at += length;
		span->length -= length;
	}
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\n';
}

static void drop_blanks(struct span *span)
{
	while (span->length && is_blank(*span->at))
		drop(span, 1);
}

struct span span_of(const char *text)
{
	return (struct span){ text, strlen(text) };
}

bool span_is(struct span span, const char *text)
{
	return span_skip(&span, text) && !span.length;
}

struct span span_take(struct span *span, char delimiter)
{
	const char *end = span->length ? memchr(span->at, delimiter, span->length) : NULL;
	struct span taken = { span->at, end ? (size_t)(end - span->at) : span->length };

	drop(span, taken.length + !!end);
	return taken;
}

struct span span_take_word(struct span *span)
{
	struct span word;

	drop_blanks(span);
	word = (struct span){ span->at, 0 };
	while (word.length < span->length && !is_blank(word.at[word.length]))
		word.length++;
	drop(span, word.length);
	drop_blanks(span);
	return word;
}

bool span_skip(struct span *span, const char *prefix)
{
	size_t length;

	for (length = 0; prefix[length]; length++)
		if (length == span->length || span->at[length] != prefix[length])
			return false;
	drop(span, length);
	return true;
}

static unsigned int digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : 16;
}

struct maybe span_number(struct span span, unsigned int base)
{
	uint64_t value = 0;

	for (size_t i = 0; i < span.length; i++) {
		unsigned int digit = digit_value(span.at[i]);

		if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return (struct maybe){};
	}
	return (struct maybe){ .value = value, .known = span.length };
}

struct maybe span_take_number(struct span *span)
{
	return span_number(span_take_word(span), 10);
}

struct maybe span_kilobytes(struct span span)
{
	struct maybe size = span_take_number(&span);

	if (!size.known || size.value > UINT64_MAX / 1024 || !span_skip(&span, "kB"))
		return (struct maybe){};
	return known(size.value * 1024);
}

struct span span_field(struct span text, const char *name)
{
	while (text.length) {
		struct span line = span_take(&text, '\n');

		if (span_skip(&line, name)) {
			drop_blanks(&line);
			return line;
		}
	}
	return text;
}

bool span_lists(struct span list, const char *item)
{
	while (list.length)
		if (span_is(span_take(&list, ','), item))
			return true;
	return false;
}

char *span_copy(struct span span)
{
	return arena_strndup(span.length ? span.at : "", span.length);
}

char *span_unescape(struct span span, const char *escaped)
{
	char *text = arena_alloc(span.length + 1), *to = text;

	while (span.length) {
		uint64_t code = 0;

		if (span.length >= 4 && *span.at == '\\')
			code = span_number((struct span){ span.at + 1, 3 }, 8).value;
		if (code && code < 128 && strchr(escaped, code)) {
			*to++ = code;
			drop(&span, 4);
		} else {
			*to++ = *span.at;
			drop(&span, 1);
		}
	}
	return text;
}
