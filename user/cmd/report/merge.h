/* SPDX-License-Identifier: GPL-2.0 */
/* Merges many saved answers into one, and keeps little but one whole finding of each class. */
#ifndef VMPIN_CMD_REPORT_MERGE_H
#define VMPIN_CMD_REPORT_MERGE_H

#include "cmd/report/history.h"
#include "diagnose/fold.h"
#include "diagnose/verdict.h"
#include "source/saved.h"

struct merge {
	struct fold fold;
	struct history_sum history;
	struct jobs jobs;
	struct hosts hosts;
	json_t *probes_off, *blind_spots, *jobs_traced;	/* sets */
	json_t *interposers;				/* by library */
	json_t *gaps, *notes;				/* see output/remarks.h */
	uint64_t answers;
	uint64_t first_time, last_time;			/* of the answers; 0 if none has a time */
	bool procfs;					/* some answer had no module */
	bool tree;					/* some answer came from 'vmpin stacks' */
	bool left_open;					/* some input could not answer */
	bool answered;					/* some input could */
};

void merge_start(struct merge *merge);
/* Returns NULL, or what is wrong with the answer. */
const char *merge_answer(struct merge *merge, const struct saved_answer *answer);
/* Records that part of the input could not be used, which leaves the question open. */
void merge_problem(struct merge *merge, const char *text);
/* Returns a visitor that calls those two. */
struct saved_visitor merge_visitor(struct merge *merge);
/* Records that these nodes were asked, and gave no answer. */
void merge_silence(struct merge *merge, const struct hosts *nodes);
/* Returns the report, without the members that job_json_put() adds. See fold_finish(). */
json_t *merge_finish(struct merge *merge, bool fingerprints, struct verdict *verdict);

#endif
