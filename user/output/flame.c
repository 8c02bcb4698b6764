// SPDX-License-Identifier: GPL-2.0
#include "output/flame.h"

#include <inttypes.h>

#include "lib/escape.h"

/* A semicolon separates the frames, and the format has no escape for one. */
static void print_step(FILE *to, const char *before, const char *step)
{
	fputs(before, to);
	for (step = escape(step ?: "??"); *step; step++)
		fputc(*step == ';' ? ':' : *step, to);
}

void flame_print_stack(FILE *to, const char *comm, const struct stack *stack, uint64_t weight)
{
	print_step(to, "", comm);
	for (size_t i = stack->count; i--;)
		if (frame_is_shown(&stack->items[i]))
			print_step(to, ";", frame_steady_label(&stack->items[i]));
	fprintf(to, " %" PRIu64 "\n", weight);
}

void flame_print_jobs(FILE *to, const struct jobs *jobs)
{
	jobs_for_each(job, jobs) {
		for (struct sightings run = {}; job_next_class(job, &run);) {
			const struct thread_class *class = run.items->class;

			print_step(to, "", class->comm);
			for (size_t i = class->frames.count; i--;)
				print_step(to, ";", class->frames.items[i]);
			fprintf(to, " %" PRIu64 "\n", sightings_count(&run, &(struct ranks){}, NULL));
		}
	}
}
