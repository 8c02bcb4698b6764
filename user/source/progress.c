// SPDX-License-Identifier: GPL-2.0
#include "source/progress.h"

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

static bool is_at_work(const struct sample *sample)
{
	struct stack stack = stack_steady_part(site_stack(sample->site));

	return sample->state == 'R' && !stack_mpi_call(&stack) && !stack_transport_frame(&stack);
}

/* Returns where the rank waits, or NULL if any of its threads is at work. */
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

void progress_watch(struct source *source, struct processes *processes)
{
	ARRAY(struct process *) waiting = {};

	array_for_each(process, processes)
		if (rank_uses_mpi(&process->actor, &process->threads) && waiting_place(process))
			*arena_add(&waiting) = process;
	for (int look = 0; waiting.count && look < LOOKS; look++) {
		size_t kept = 0;

		usleep(PAUSE_US);
		array_for_each(rank, &waiting) {
			struct reading again;

			source_read(source, &(struct pids){ &(*rank)->actor.pid, 1, 1 }, PART_THREADS, &again);
			enrich_threads(source, &again.processes);
			if (again.processes.count &&
			    same_text(waiting_place(again.processes.items), waiting_place(*rank)))
				waiting.items[kept++] = *rank;
		}
		waiting.count = kept;
	}
	array_for_each(rank, &waiting)
		(*rank)->threads.still = true;
}
