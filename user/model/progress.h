/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a rank moves, and the message that it waits for. */
#ifndef VMPIN_MODEL_PROGRESS_H
#define VMPIN_MODEL_PROGRESS_H

#include "lib/util.h"

/* Each proves a hang better than the one before. */
enum progress {
	PROGRESS_UNWATCHED,
	PROGRESS_MOVING,
	PROGRESS_STILL,			/* every look found the rank in one place */
	PROGRESS_STUCK,			/* and a breakpoint showed that its call did not return */
};

#define PROGRESS_NAMES { "unwatched", "moving", "still", "stuck" }

struct message_wait {
	struct maybe peer;		/* a rank of the whole job; unknown for MPI_ANY_SOURCE too */
	struct maybe tag;		/* unknown for MPI_ANY_TAG too */
	enum { MESSAGE_UNKNOWN, MESSAGE_RECEIVE, MESSAGE_SEND } direction;
};

struct rank_watch {
	enum progress progress;
	uint64_t duration;		/* how long the rank was seen not to move */
	struct message_wait message;
};

#endif
