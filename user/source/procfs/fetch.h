/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the files of /proc/TID that can block for ever, on the mmap lock or behind an exec that
 * waits for the lock. Only a fatal signal ends such a wait, so a child process does the reading.
 */
#ifndef VMPIN_SOURCE_PROCFS_FETCH_H
#define VMPIN_SOURCE_PROCFS_FETCH_H

#include <sys/types.h>

#include "source/parse/span.h"

/* An exec that is not stuck ends well within this time. */
#define EXEC_PATIENCE_MS	200

struct fetch_file {
	const char *name;
	size_t limit;			/* the most bytes to read; 0 only opens the file */
};

struct fetch_result {
	int error;			/* -ETIMEDOUT if the fetcher slept for too long */
	unsigned int file;		/* the file that failed; later files were not tried */
	uint32_t waited_ms;
	bool unbroken;			/* most of the wait was one sleep, which never ended */
};

struct fetch {
	const pid_t *tids;
	size_t count;
	const struct fetch_file *files;
	unsigned int file_count;
	/* A fetcher may sleep this long on one tid. Time that it spends running does not count. */
	uint32_t patience_ms;
	void *context;
	/* Returns the number of bytes consumed. The rest is passed again with the next chunk. */
	size_t (*on_text)(void *context, size_t index, unsigned int file, struct span text,
			  bool last);
	/* If set, this is called when a fetcher has slept for a tenth of @patience_ms. */
	void (*on_wait)(void *context, size_t index);
	/* If set, this is the last call for each tid. -EAGAIN means that no fetcher could start. */
	void (*on_result)(void *context, size_t index, const struct fetch_result *result);
};

/* Fetchers sleep concurrently, so any number of blocked tids take about @patience_ms in all. */
void fetch_run(const struct fetch *fetch);

#endif
