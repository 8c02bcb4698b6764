/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a job's first error while it runs, because a job that has lost a worker may never end. */
#ifndef VMPIN_CMD_RUN_FIRST_ERROR_H
#define VMPIN_CMD_RUN_FIRST_ERROR_H

#include "lib/json.h"
#include "source/source.h"

/* How often to look. An event is also left alone this long, in case the job recovers from it. */
#define FIRST_ERROR_PAUSE_NS NSEC_PER_SEC

/* Set @verbose, and zero the rest. */
struct first_error {
	bool verbose;
	json_t *told;			/* the error; NULL until there is one */
	json_t *hang;			/* likewise, the hang */
	uint64_t stamp;			/* every event up to this one has been judged */
	json_t *judged;			/* event ids */
};

/* Judges the job's new events. It releases the arena. */
void first_error_look(struct first_error *first_error, struct source *source, uint64_t tag);
/* Tells the first error among @findings, unless one has been told. */
void first_error_tell(struct first_error *first_error, const json_t *findings);
/* The same for a hang, which may be a warning. */
void first_error_tell_hang(struct first_error *first_error, const json_t *findings);
/* Opens the last answer, and marks what the reader has seen among its @folded findings. */
void first_error_conclude(const struct first_error *first_error, json_t *folded);

#endif
