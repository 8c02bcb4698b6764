/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sums the "history" members of many answers by job and call site. For each site, the sum keeps one
 * curve and the totals of each process's latest snapshot.
 */
#ifndef VMPIN_CMD_REPORT_HISTORY_H
#define VMPIN_CMD_REPORT_HISTORY_H

#include "lib/json.h"
#include "lib/util.h"

/* A zeroed struct is an empty sum. */
struct history_sum {
	ARRAY(struct site_sum) sites;
	json_t *index;
};

/* Adds the entries of one answer, whose times are normalized. Returns false if one is invalid. */
bool history_sum_add(struct history_sum *sum, const json_t *entries);
/* Frees @sum and returns a new array, highest peak first. @fingerprints is as for fold_finish(). */
json_t *history_sum_finish(struct history_sum *sum, bool fingerprints);

#endif
