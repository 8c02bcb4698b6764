/* SPDX-License-Identifier: GPL-2.0 */
/* A budget bounds a loop that cannot sleep, when a user can choose how much work the loop has. */
#ifndef _VMPIN_BASE_BUDGET_H
#define _VMPIN_BASE_BUDGET_H

#include <linux/sched/clock.h>
#include <linux/time64.h>

/*
 * Costs are estimates, in instructions. A loop always gets the first credit, so an ordinary process
 * gets the same answer on a slow or interrupted CPU. After that, the clock ends the loop.
 */
#define VMPIN_BUDGET_FIRST_CREDIT	200000
#define VMPIN_BUDGET_NEXT_CREDIT	10000
#define VMPIN_BUDGET_NS			(150 * NSEC_PER_USEC)

struct vmpin_budget {
	long credit;
	u64 deadline;			/* 0 while the first credit lasts */
	bool overran;			/* a step has taken far longer than its estimate */
};

#define VMPIN_BUDGET ((struct vmpin_budget){ .credit = VMPIN_BUDGET_FIRST_CREDIT })
/* A query's sender pays for the time, so a query gets more credit than a probe. */
#define VMPIN_QUERY_BUDGET ((struct vmpin_budget){ .credit = 16 * VMPIN_BUDGET_FIRST_CREDIT })

static inline bool vmpin_budget_renew(struct vmpin_budget *budget)
{
	u64 now = local_clock();

	if (!budget->deadline)
		budget->deadline = now + VMPIN_BUDGET_NS;
	if (now >= budget->deadline)
		return false;
	budget->credit = VMPIN_BUDGET_NEXT_CREDIT;
	return true;
}

/* Return false when the loop must end. */
static __always_inline bool vmpin_budget_spend(struct vmpin_budget *budget, long cost)
{
	budget->credit -= cost;
	return likely(budget->credit > 0) || vmpin_budget_renew(budget);
}

/*
 * Charge for a step whose cost is not known beforehand, and that began at @began by local_clock().
 * The step is charged for its time if the time was far above the estimate @cost.
 */
void vmpin_budget_spend_timed(struct vmpin_budget *budget, long cost, u64 began);

#endif
