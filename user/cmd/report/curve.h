/* SPDX-License-Identifier: GPL-2.0 */
/* A curve sums step functions of time. It loses resolution rather than grow past a fixed size. */
#ifndef VMPIN_CMD_REPORT_CURVE_H
#define VMPIN_CMD_REPORT_CURVE_H

#include "lib/json.h"
#include "lib/util.h"

/* The rate is a power of two, so that a JSON number holds each tick's time exactly. */
#define CURVE_TICKS_PER_SEC 16

struct curve_step {
	uint64_t tick;
	double change;
};

/* A zeroed struct is a curve that stays at zero. */
struct curve {
	ARRAY(struct curve_step) steps;
	unsigned int coarseness;	/* how many low bits of a tick are dropped */
};

/* Raises the curve by @change from @tick on. */
void curve_add(struct curve *curve, uint64_t tick, double change);
void curve_clear(struct curve *curve);
/* Returns a new array of points [seconds before @now, bytes], which ends with [0, @bytes]. */
json_t *curve_line(const struct curve *curve, uint64_t now, uint64_t bytes);

#endif
