// SPDX-License-Identifier: GPL-2.0
#include "source/saved/lines.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST_CAPACITY	(64 << 10)
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
/* It starts each line of "journalctl -o json-seq". */
#define RECORD_SEPARATOR "\x1e"

static int refill(struct lines *lines)
{
	size_t held = lines->end - lines->start;
	ssize_t size;

	if (held > lines->longest_line)
		return -EMSGSIZE;
	if (held == lines->capacity) {
		lines->capacity = min64(2 * held ?: FIRST_CAPACITY, lines->longest_line + 1);
		lines->buffer = xrealloc(lines->buffer, lines->capacity);
	}
	if (lines->start)
		memmove(lines->buffer, lines->buffer + lines->start, held);
	lines->start = 0;
	lines->end = held;
	size = read(lines->fd, lines->buffer + held, lines->capacity - held);
	if (size < 0)
		return -errno;
	lines->ended = !size;
	lines->end += size;
	lines->total += size;
	return lines->total > lines->longest_file ? -EFBIG : 0;
}

static bool line_starts(const struct line *line, const char *text)
{
	return line->length >= strlen(text) && !memcmp(line->text, text, strlen(text));
}

static void drop(struct line *line, size_t count)
{
	line->text += count;
	line->length -= count;
}

/* "node1: ", " 12: ", "node[1-4]: ", or "P0 3: " in a heterogeneous job. */
static void take_label(struct line *line)
{
	const char *text = line->text;
	size_t start = 0, end;

	line->label[0] = '\0';
	while (start < line->length && text[start] == ' ')
		start++;
	if (start == line->length || !isalnum((unsigned char)text[start]))
		return;
	for (end = start; end < line->length && end - start < LONGEST_LABEL; end++)
		if (!isalnum((unsigned char)text[end]) && !strchr("._-@/[], ", text[end] ?: ':'))
			break;
	if (end == line->length || text[end] != ':')
		return;
	*(char *)mempcpy(line->label, text + start, end - start) = '\0';
	drop(line, end + 1);
	/* Any further space may be part of a broken string. */
	drop(line, line_starts(line, " "));
}

int lines_next(struct lines *lines, struct line *line)
{
	const char *newline = NULL;
	size_t length = 0;
	int err;

	for (;;) {
		size_t held = lines->end - lines->start;

		if (held > length)
			newline = memchr(lines->buffer + lines->start + length, '\n',
					 held - length);
		length = newline ? (size_t)(newline - lines->buffer) - lines->start : held;
		if (newline || lines->ended)
			break;
		err = refill(lines);
		if (err)
			return err;
	}
	if (!newline && !length)
		return 0;
	line->text = lines->buffer + lines->start;
	line->length = length;
	lines->start += length + !!newline;
	if (!lines->number && (line_starts(line, "\xff\xfe") || line_starts(line, "\xfe\xff") ||
			       line_starts(line, "\x1f\x8b")))
		return -EILSEQ;
	lines->number++;
	while (line->length && line->text[line->length - 1] == '\r')
		line->length--;
	if (line_starts(line, BYTE_ORDER_MARK))
		drop(line, strlen(BYTE_ORDER_MARK));
	if (line_starts(line, RECORD_SEPARATOR))
		drop(line, strlen(RECORD_SEPARATOR));
	line->start = line->text;
	take_label(line);
	return 1;
}

void lines_free(struct lines *lines)
{
	free(lines->buffer);
}
