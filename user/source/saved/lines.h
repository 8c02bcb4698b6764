/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a file by lines, and splits off the label that clush, pdsh or "srun -l" gave each line. */
#ifndef VMPIN_SOURCE_SAVED_LINES_H
#define VMPIN_SOURCE_SAVED_LINES_H

#include "lib/util.h"

#define LONGEST_LABEL 255

/* The caller sets @fd and the two limits, and zeroes the other members. */
struct lines {
	int fd;
	uint64_t longest_line, longest_file;
	uint64_t number, total;
	const char *format;		/* after -EILSEQ: what the file is, and how to convert it */
	FILE *stream;
	char *buffer;
	size_t capacity, pending;
};

struct line {
	char label[LONGEST_LABEL + 1];	/* "" if the line has none */
	const char *start;		/* the whole line, with its label */
	const char *text;		/* without the label and the line end */
	size_t length;
};

/*
 * Returns 1 for a line, 0 at the end, or a negative errno: -EMSGSIZE and -EFBIG past the two
 * limits, and -EILSEQ for a compressed or UTF-16 file. @line is valid until the next call.
 */
int lines_next(struct lines *lines, struct line *line);
void lines_free(struct lines *lines);

#endif
