/* SPDX-License-Identifier: GPL-2.0 */
/* The child process behind fetch_run(), and the messages that it sends. */
#ifndef VMPIN_SOURCE_PROCFS_FETCHER_H
#define VMPIN_SOURCE_PROCFS_FETCHER_H

#include <sys/types.h>

#include "source/parse/span.h"

struct fetch_file {
	const char *name;
	size_t limit;			/* bytes; with 0 it is only opened */
};

struct fetch_result {
	int error;			/* -ETIMEDOUT if the fetcher slept for too long */
	unsigned int file;		/* that failed; the later ones were not tried */
	uint32_t waited_ms;
	bool unbroken;			/* most of that was one sleep, which never ended */
};

struct fetch {
	const pid_t *tids;
	size_t count;
	const struct fetch_file *files;
	unsigned int file_count;
	/* How long a fetcher may sleep. Time that it spends running does not count. */
	uint32_t patience_ms;
	void *context;
	/* Returns how much of @text it used. The rest comes again with the next piece. */
	size_t (*on_text)(void *context, size_t index, unsigned int file, struct span text,
			  bool last);
	/* Optional: the fetcher has slept for a tenth of the patience. */
	void (*on_wait)(void *context, size_t index);
	/* Optional: once for each tid, last. The error is -EAGAIN if no fetcher could be started. */
	void (*on_result)(void *context, size_t index, const struct fetch_result *result);
};

enum fetcher_news {
	FETCHER_TEXT,
	FETCHER_LAST_TEXT,
	FETCHER_WAIT,
	FETCHER_RESULT,
};

struct fetcher_header {
	size_t index;
	enum fetcher_news news;
	struct fetch_result result;	/* of text, only .file */
};

struct fetcher_message {
	struct fetcher_header header;
	char text[32768];
};

/* Exits when the other end of @socket is shut down, or when it can read no more. */
_Noreturn void fetcher_main(const struct fetch *fetch, int socket);

#endif
