/* SPDX-License-Identifier: GPL-2.0 */
/* The child process behind fetch_run(), and the messages that it sends. */
#ifndef VMPIN_SOURCE_PROCFS_FETCHER_H
#define VMPIN_SOURCE_PROCFS_FETCHER_H

#include "source/procfs/fetch.h"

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
