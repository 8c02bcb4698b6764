// SPDX-License-Identifier: GPL-2.0
/* Preloaded, it keeps a waiting rank in a library that MPI calls, as libevent or libcuda can. */
#include <sched.h>

int sched_yield(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
	return 0;
}
