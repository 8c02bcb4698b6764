/* SPDX-License-Identifier: GPL-2.0 */
/* The lines of collected output, each with the label that clush, pdsh or "srun -l" gave it. */
#ifndef VMPIN_SOURCE_SAVED_LINES_H
#define VMPIN_SOURCE_SAVED_LINES_H

#include "lib/util.h"

#define LONGEST_LABEL 255

/* Set @fd and the limits, and zero the rest. */
struct lines {
	int fd;
	uint64_t longest_line, longest_file;
	uint64_t number, total;
	char *buffer;
	size_t start, end, capacity;
	bool ended;
};

struct line {
	char label[LONGEST_LABEL + 1];	/* "" for none */
	const char *start;		/* with the label */
	const char *text;		/* without the label and the line end */
	size_t length;
};

/*
 * Returns 1, 0 at the end, or a negative errno: -EMSGSIZE and -EFBIG past the two limits, and
 * -EILSEQ for a file that is compressed or in UTF-16. @line is good until the next call.
 */
int lines_next(struct lines *lines, struct line *line);
void lines_free(struct lines *lines);

#endif
