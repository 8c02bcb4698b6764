// SPDX-License-Identifier: GPL-2.0
/* A library to preload or to open, with a function and a variable to look up. */
#include <pthread.h>

int solver_grid[1024] = { 1 };

int solver_step(const int *cell)
{
	return *cell + solver_grid[0];
}

void *solver_wait(void *lock)
{
	pthread_mutex_lock(lock);
	return NULL;
}
