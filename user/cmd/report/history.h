/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The "history" of many answers, summed by job and site. A site keeps one curve, and of each process
 * only the totals of its latest snapshot.
 */
#ifndef VMPIN_CMD_REPORT_HISTORY_H
#define VMPIN_CMD_REPORT_HISTORY_H

#include "lib/json.h"
#include "lib/util.h"

/* All zeroes is an empty one. */
struct history_sum {
	ARRAY(struct site_sum) sites;
	json_t *index;
};

/* Takes the entries of one answer or report, with times in vmpin's form. False if it left one out. */
bool history_sum_add(struct history_sum *sum, const json_t *entries);
/* Frees @sum and returns a new array, highest peak first. @fingerprints is as for fold_finish(). */
json_t *history_sum_finish(struct history_sum *sum, bool fingerprints);

#endif
