/* SPDX-License-Identifier: GPL-2.0 */
/* The one rule for which ranks stand out. It serves for places and for failures. */
#ifndef VMPIN_DIAGNOSE_JOB_ODD_ONE_OUT_H
#define VMPIN_DIAGNOSE_JOB_ODD_ONE_OUT_H

#include "lib/util.h"

/* The sizes of the groups that are compared. All zeroes is an empty one. */
struct tally {
	size_t total, largest;
};

static inline void tally_add(struct tally *tally, size_t ranks)
{
	tally->total += ranks;
	tally->largest = max64(tally->largest, ranks);
}

/* A group is odd if another group has more than half of all the ranks. */
static inline bool is_odd_one_out(const struct tally *tally, size_t ranks)
{
	return ranks && ranks < tally->largest && 2 * tally->largest > tally->total;
}

#endif
