// SPDX-License-Identifier: GPL-2.0
#include "source/saved/lines.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/compression.h"

#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
/* "journalctl -o json-seq" starts each line with this byte. */
#define RECORD_SEPARATOR "\x1e"

/* Reads for getline(), which would otherwise fill the memory with an endless line. */
static ssize_t read_within_limits(void *cookie, char *buffer, size_t size)
{
	struct lines *lines = cookie;
	ssize_t got = read(lines->fd, buffer, size);

	if (got < 0)
		return got;
	lines->total += got;
	lines->pending += got;
	if (lines->total <= lines->longest_file && lines->pending <= lines->longest_line + size)
		return got;
	errno = lines->total > lines->longest_file ? EFBIG : EMSGSIZE;
	return -1;
}

static void drop(struct line *line, size_t count)
{
	line->text += count;
	line->length -= count;
}

static void drop_prefix(struct line *line, const char *prefix)
{
	drop(line, starts_with(line->text, prefix) ? strlen(prefix) : 0);
}

/* A label reads "node1: ", " 12: ", "node[1-4]: ", or "P0 3: " in a heterogeneous Slurm job. */
static void take_label(struct line *line)
{
	const char *label = line->text + strspn(line->text, " ");
	size_t length = 0;

	line->label[0] = '\0';
	while (length < LONGEST_LABEL && (isalnum((unsigned char)label[length]) ||
					  (length && strchr("._-@/[], ", label[length] ?: ':'))))
		length++;
	if (!length || label[length] != ':')
		return;
	*(char *)mempcpy(line->label, label, length) = '\0';
	drop(line, label + length + 1 - line->text);
	/* Drop only one space, since "srun -l" may have split a JSON string before another. */
	drop_prefix(line, " ");
}

static const char *unreadable_format(const char *first_line)
{
	const struct compression *compression = compression_of(first_line);

	if (compression)
		return scratch("compressed with %s: pipe it through %s", compression->name, compression->unpacker);
	if (starts_with(first_line, "\177ELF"))
		return "a program or a core file: for a core, use 'vmpin why --core'";
	return starts_with(first_line, "\xff\xfe") || starts_with(first_line, "\xfe\xff") ?
	       "in UTF-16: pipe it through 'iconv -f UTF-16'" : NULL;
}

int lines_next(struct lines *lines, struct line *line)
{
	ssize_t length;

	if (!lines->stream)
		lines->stream = fopencookie(lines, "r",
					    (cookie_io_functions_t){ .read = read_within_limits });
	if (!lines->stream)
		return -errno;
	lines->pending = 0;
	length = getline(&lines->buffer, &lines->capacity, lines->stream);
	if (length < 0 || ferror(lines->stream))
		return feof(lines->stream) ? 0 : -errno;
	line->text = lines->buffer;
	line->length = length - (line->text[length - 1] == '\n');
	while (line->length && line->text[line->length - 1] == '\r')
		line->length--;
	drop_prefix(line, BYTE_ORDER_MARK);
	drop_prefix(line, RECORD_SEPARATOR);
	line->start = line->text;
	take_label(line);
	lines->format = lines->number++ || *line->label ? NULL : unreadable_format(line->text);
	return lines->format ? -EILSEQ : 1;
}

void lines_free(struct lines *lines)
{
	if (lines->stream)
		fclose(lines->stream);
	free(lines->buffer);
}
