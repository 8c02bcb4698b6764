/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the answers in a file that somebody collected, among whatever else it holds. */
#ifndef VMPIN_SOURCE_SAVED_H
#define VMPIN_SOURCE_SAVED_H

#include "source/saved/scan.h"

#define SAVED_ANSWER_MIB	256
#define SAVED_FILE_GIB		64

struct saved_answer {
	json_t *value;		/* as scan_parse() gives it */
	const char *label;	/* the prefix of its lines, or "" */
};

struct saved_visitor {
	/* Returns NULL, or what is wrong with the answer. */
	const char *(*answer)(void *context, const struct saved_answer *answer);
	/* A sentence that names the file and the line. */
	void (*problem)(void *context, const char *text);
	void *context;
};

/* "-" is standard input. Releases the scratch strings as it goes. */
void saved_read(const struct saved_visitor *visitor, const char *path);

#endif
