// SPDX-License-Identifier: GPL-2.0
#include "cmd/report/curve.h"

#include <stdlib.h>
#include <string.h>

#define MOST_STEPS 200

static uint64_t round_down(const struct curve *curve, uint64_t tick)
{
	return tick >> curve->coarseness << curve->coarseness;
}

/* Halves the time resolution. All curves use one grid, so the order of additions is irrelevant. */
static void coarsen(struct curve *curve)
{
	struct curve_step *steps = curve->steps.items;
	size_t kept = 0;

	curve->coarseness++;
	array_for_each(step, &curve->steps) {
		step->tick = round_down(curve, step->tick);
		if (kept && steps[kept - 1].tick == step->tick)
			steps[kept - 1].change += step->change;
		else
			steps[kept++] = *step;
	}
	curve->steps.count = kept;
}

void curve_add(struct curve *curve, uint64_t tick, double change)
{
	size_t count = curve->steps.count, at;

	tick = round_down(curve, tick);
	at = partition_point(i, count, curve->steps.items[i].tick < tick);
	if (at == count || curve->steps.items[at].tick != tick) {
		array_add(&curve->steps);
		memmove(curve->steps.items + at + 1, curve->steps.items + at,
			(count - at) * sizeof(struct curve_step));
		curve->steps.items[at] = (struct curve_step){ .tick = tick };
	}
	curve->steps.items[at].change += change;
	while (curve->steps.count > MOST_STEPS)
		coarsen(curve);
}

void curve_clear(struct curve *curve)
{
	free(curve->steps.items);
	*curve = (struct curve){};
}

static json_t *point(uint64_t ticks, uint64_t bytes)
{
	return json_pack("[o,o]",
			 ticks % CURVE_TICKS_PER_SEC ? json_real((double)ticks / CURVE_TICKS_PER_SEC) :
						       json_count(ticks / CURVE_TICKS_PER_SEC),
			 json_count(bytes));
}

json_t *curve_line(const struct curve *curve, uint64_t now, uint64_t bytes)
{
	json_t *line = json_array();
	double level = 0;

	array_for_each(step, &curve->steps) {
		level += step->change;
		if (step->tick < now && (step->change != 0 || step == curve->steps.items))
			json_array_append_new(line, point(now - step->tick,
							  level < 0	 ? 0 :
							  level < 0x1p63 ? (uint64_t)level : INT64_MAX));
	}
	json_array_append_new(line, point(0, bytes));
	return line;
}
