/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads those files of /proc/TID that can block for ever: on the mmap lock, or behind an exec
 * that waits for it. Only a fatal signal ends such a wait, so a child process does the reading.
 */
#ifndef VMPIN_SOURCE_PROCFS_FETCH_H
#define VMPIN_SOURCE_PROCFS_FETCH_H

#include <sys/types.h>

#include "source/parse/span.h"

/* An exec that is not stuck is over long before. */
#define EXEC_PATIENCE_MS	200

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
	/* Optional: once for each tid, last. The error is -EAGAIN if no fetcher could start. */
	void (*on_result)(void *context, size_t index, const struct fetch_result *result);
};

/* Fetchers sleep side by side, so all the tids that block cost one patience together. */
void fetch_run(const struct fetch *fetch);

#endif
