/* SPDX-License-Identifier: GPL-2.0 */
/* Finds vmpin's JSON answers in a collected file, and skips the other text around them. */
#ifndef VMPIN_SOURCE_SAVED_H
#define VMPIN_SOURCE_SAVED_H

#include "source/saved/scan.h"

#define SAVED_ANSWER_MIB	256
#define SAVED_FILE_GIB		64

struct saved_answer {
	json_t *value;		/* as scan_parse() returns it */
	const char *label;	/* the label on the answer's lines, or "" */
};

struct saved_visitor {
	/* Returns NULL, or what is wrong with the answer. */
	const char *(*answer)(void *context, const struct saved_answer *answer);
	/* @text is a sentence that names the file and the line. */
	void (*problem)(void *context, const char *text);
	void *context;
};

/* The @path "-" means standard input. Calls scratch_release() after each answer. */
void saved_read(const struct saved_visitor *visitor, const char *path);
/* The same for an open file. */
void saved_read_descriptor(const struct saved_visitor *visitor, int fd, const char *name);

#endif
