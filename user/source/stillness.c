// SPDX-License-Identifier: GPL-2.0
#include "source/stillness.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/arena.h"
#include "model/rank.h"
#include "source/enrich.h"

#define LOOKS		10
#define PAUSE_US	200000

/* A call that neither a clock nor a busy child will end. */
static bool sleeps_for_good(const struct sample *sample)
{
	return (sample->flags & (VMPIN_THREAD_ON_FUTEX | VMPIN_THREAD_TIMED)) == VMPIN_THREAD_ON_FUTEX ||
	       stack_find_function(site_stack(sample->site), "pause") ||
	       stack_find_function(site_stack(sample->site), "__libc_pause") ||
	       (sample->syscall.known && sample->syscall.value == SYS_rt_sigsuspend);
}

static bool is_mpi_program(const struct process *process)
{
	const struct sample *sample = threads_main(&process->threads, process->actor.pid);

	return sample && sample->site && rank_of(&process->actor).number.known &&
	       (image_has_mpi(sample->site->image) || stack_mpi_call(&sample->site->stack));
}

static bool is_at_work(const struct sample *sample)
{
	struct stack stack = stack_steady_part(site_stack(sample->site));

	return sample->state == 'R' && !stack_mpi_call(&stack) && !stack_transport_frame(&stack);
}

/* Where it waits, or NULL if any of its threads is at work. */
static const char *waiting_place(const struct process *process)
{
	const struct sample *leader = threads_main(&process->threads, process->actor.pid);
	struct stack stack = stack_steady_part(site_stack(leader ? leader->site : NULL));

	if (!leader || !(stack_mpi_call(&stack) || sleeps_for_good(leader)))
		return NULL;
	array_for_each(sample, &process->threads)
		if (is_at_work(sample))
			return NULL;
	return stack_label(&stack);
}

static bool stay(struct source *source, const struct pids *pids, const char *const *places)
{
	struct reading again;

	usleep(PAUSE_US);
	source_read(source, pids, PART_THREADS, &again);
	if (again.processes.count != pids->count)
		return false;
	enrich_threads(source, &again.processes);
	for (size_t i = 0; i < pids->count; i++)
		if (strcmp(waiting_place(&again.processes.items[i]) ?: "", places[i]) != 0)
			return false;
	return true;
}

void stillness_watch(struct source *source, struct processes *processes)
{
	ARRAY(const char *) places = {};
	struct pids pids = {};

	array_for_each(process, processes) {
		if (!is_mpi_program(process))
			continue;
		if (!waiting_place(process))
			return;
		*arena_add(&pids) = process->actor.pid;
		*arena_add(&places) = waiting_place(process);
	}
	for (int look = 0; pids.count && look < LOOKS; look++)
		if (!stay(source, &pids, places.items))
			return;
	array_for_each(process, processes)
		process->still = true;
}
