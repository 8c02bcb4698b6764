/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a job's first error while it runs, because a job that has lost a worker may never end. */
#ifndef VMPIN_CMD_RUN_HERALD_H
#define VMPIN_CMD_RUN_HERALD_H

#include "lib/json.h"
#include "source/source.h"

/* How often to look. An event is also left alone this long, in case the job recovers from it. */
#define HERALD_PAUSE_NS NSEC_PER_SEC

/* Set @verbose, and zero the rest. */
struct herald {
	bool verbose;
	json_t *told;			/* the error; NULL until there is one */
	uint64_t stamp;			/* every event up to this one has been judged */
	json_t *judged;			/* event ids */
};

/* Judges the job's new events. It releases the arena. */
void herald_look(struct herald *herald, struct source *source, uint64_t tag);
/* Tells the first error among @findings, unless one has been told. */
void herald_tell(struct herald *herald, const json_t *findings);
/* Opens the last answer, and marks what the reader has seen among its @folded findings. */
void herald_conclude(const struct herald *herald, json_t *folded);

#endif
