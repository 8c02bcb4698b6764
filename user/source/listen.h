/* SPDX-License-Identifier: GPL-2.0 */
/* Has the module watch a job, or say when there are new events. Errors are negative errnos. */
#ifndef VMPIN_SOURCE_LISTEN_H
#define VMPIN_SOURCE_LISTEN_H

#include "source/source.h"

/* Tags this process and its future descendants. The events of a @trial are listed only once. */
int source_begin_job(struct source *source, bool trial, uint64_t *tag);
/* Whether the process carries the tag now. This opens a socket of its own. */
bool source_is_tagged(pid_t pid, uint64_t tag);
/* How often others have sent that signal to the tagged process. This opens a socket of its own. */
struct vmpin_signal source_count_signal(pid_t pid, int number);

/* A socket that becomes readable when there are new events. */
struct bell {
	struct netlink link;
	int fd;
};

int bell_open(struct bell *bell);
/* Empties the socket, and returns whether the module is being unloaded. */
bool bell_drain(struct bell *bell);
void bell_close(struct bell *bell);

#endif
