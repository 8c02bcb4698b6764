// SPDX-License-Identifier: GPL-2.0
/* Turn the time of a step into a cost, whatever the speed of the CPU. */
#include <linux/cache.h>
#include <linux/math64.h>
#include <linux/kernel.h>

#include "base/budget.h"

/* A pace is the number of nanoseconds that this much cost takes. */
#define PACE_UNIT	1024
#define FASTEST_PACE	128
/* Cold caches can make a step this many times slower than the best. */
#define TOLERANCE	8

static u64 best_pace __read_mostly = U32_MAX;

void vmpin_budget_spend_timed(struct vmpin_budget *budget, long cost, u64 began)
{
	u64 now = local_clock(), best = READ_ONCE(best_pace);
	u64 pace = max_t(u64, div64_u64((now - began) * PACE_UNIT, cost), FASTEST_PACE);

	if (pace < best)
		WRITE_ONCE(best_pace, pace);
	budget->credit -= cost;
	if (pace <= TOLERANCE * best)
		return;
	/* An interrupt may explain the first slow step, so only later ones are charged. */
	if (budget->overran)
		budget->credit -= div64_u64(cost * pace, TOLERANCE * best);
	budget->overran = true;
	if (budget->credit <= 0 && !budget->deadline)
		budget->deadline = now;
}
