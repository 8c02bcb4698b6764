/* SPDX-License-Identifier: GPL-2.0 */
/* A sum of step functions of time, which grows coarser and never longer. */
#ifndef VMPIN_CMD_REPORT_CURVE_H
#define VMPIN_CMD_REPORT_CURVE_H

#include "lib/json.h"
#include "lib/util.h"

/* A power of two, so that seconds are exact in JSON. */
#define CURVE_TICKS_PER_SEC 16

struct curve_step {
	uint64_t tick;
	double change;
};

/* All zeroes is a curve that stays at zero. */
struct curve {
	ARRAY(struct curve_step) steps;
	unsigned int coarseness;	/* the low bits of a tick that are dropped */
};

/* The curve is higher by @change from @tick on. */
void curve_add(struct curve *curve, uint64_t tick, double change);
void curve_clear(struct curve *curve);
/* A new array of [seconds before @now, bytes], which ends at [0, @bytes]. */
json_t *curve_line(const struct curve *curve, uint64_t now, uint64_t bytes);

#endif
