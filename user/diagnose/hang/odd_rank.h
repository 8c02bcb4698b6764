/* SPDX-License-Identifier: GPL-2.0 */
/* hang.odd-rank. It is drawn from JSON, because only a report has the ranks of all nodes. */
#ifndef VMPIN_DIAGNOSE_HANG_ODD_RANK_H
#define VMPIN_DIAGNOSE_HANG_ODD_RANK_H

#include "lib/json.h"

/* @places are one job's, from places_of(). */
void diagnose_odd_ranks(const json_t *places, json_t *findings);

#endif
