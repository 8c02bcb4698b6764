// SPDX-License-Identifier: GPL-2.0
#include "model/threads.h"

const struct sample *threads_joined_by(const struct threads *threads, const struct sample *joiner)
{
	array_for_each(other, threads)
		if (joiner->futex.known && other != joiner && other->exit_futex == joiner->futex.value)
			return other;
	return NULL;
}

const struct sample *threads_find(const struct threads *threads, pid_t own_tid)
{
	array_for_each(sample, threads)
		if (sample->own_tid == own_tid)
			return sample;
	return NULL;
}

const struct sample *threads_main(const struct threads *threads, pid_t pid)
{
	const struct sample *first = threads->count ? threads->items : NULL, *in_mpi = NULL;

	array_for_each(sample, threads) {
		if (sample->tid == pid)
			first = sample;
		if ((!in_mpi || sample->tid == pid) && stack_mpi_call(site_stack(sample->site)))
			in_mpi = sample;
	}
	return in_mpi ?: first;
}
