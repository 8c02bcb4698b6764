/* SPDX-License-Identifier: GPL-2.0 */
/* Many saved answers become one. It keeps one whole finding of each class, and little else. */
#ifndef VMPIN_CMD_REPORT_MERGE_H
#define VMPIN_CMD_REPORT_MERGE_H

#include "cmd/report/history.h"
#include "output/fold.h"
#include "source/saved.h"

struct merge {
	struct fold fold;
	struct history_sum history;
	json_t *hosts, *probes_off, *blind_spots, *jobs_traced;	/* sets */
	json_t *jobs, *endings, *interposers, *stacks;	/* by key */
	json_t *placement;				/* by key, or NULL if it is not wanted */
	json_t *gaps, *notes;				/* remarks */
	uint64_t answers;
	bool procfs;					/* some answer had no module */
	bool tree;					/* some answer was that of stacks */
	bool left_open;					/* some input could not answer */
};

/* Text has no use for @placement. */
void merge_start(struct merge *merge, bool placement);
/* Returns NULL, or what is wrong with the answer. */
const char *merge_answer(struct merge *merge, const struct saved_answer *answer);
/* Something in the input could not be used. */
void merge_problem(struct merge *merge, const char *text);
/* Frees @merge and returns the report. @fingerprints is as for fold_finish(). */
json_t *merge_finish(struct merge *merge, bool fingerprints);

#endif
