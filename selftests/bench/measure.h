/* SPDX-License-Identifier: GPL-2.0 */
/* In a guest whose clock counts instructions, a nanosecond is one instruction. */
#ifndef SELFTESTS_BENCH_MEASURE_H
#define SELFTESTS_BENCH_MEASURE_H

#include <stdio.h>

#include "lib/util.h"

#define MIB (1UL << 20)
#define GIB (1UL << 30)

static inline void figure(const char *name, uint64_t value)
{
	printf("%s %llu\n", name, (unsigned long long)value);
	fflush(stdout);
}

/* The cost of one call of @work, in the best of three rounds. */
static inline void measure(const char *name, unsigned int calls, void (*work)(void))
{
	uint64_t best = UINT64_MAX;

	for (int round = 0; round < 3; round++) {
		uint64_t began = monotonic_ns();

		for (unsigned int i = 0; i < calls; i++)
			work();
		best = min64(best, monotonic_ns() - began);
	}
	figure(name, best / calls);
}

#endif
