// SPDX-License-Identifier: GPL-2.0
#include "job/collect.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "job/wait/wait.h"
#include "lib/arena.h"
#include "model/words.h"

static struct job *job_of(struct jobs *jobs, const struct actor *actor)
{
	struct job *job = jobs_find(jobs, job_id_of(actor));

	/* The steps of one job may differ in size, and so may a launcher and its daemons. */
	job->size = max64(job->size, rank_of(actor).size.value);
	return job;
}

void collect_rank(struct jobs *jobs, const struct actor *actor)
{
	struct rank rank = rank_of(actor);

	if (rank.number.known && !rank.is_script)
		ranks_add(&job_of(jobs, actor)->watched, rank.number);
}

static void add_frames(struct jobs *jobs, struct thread_class *class, const struct stack *stack, size_t first,
		       size_t end)
{
	bool folds = stack_has_own_code(stack);

	for (size_t i = first; i < end; i++) {
		if (!frame_is_shown(&stack->items[i]))
			continue;
		if (folds && frame_is_folded(stack, &stack->items[i]))
			class_fold(class, class->frames.count);
		*array_add(&class->frames) = jobs_text(jobs, frame_steady_label(&stack->items[i]));
	}
}

static void add_stack(struct jobs *jobs, struct thread_class *class, const struct sample *sample)
{
	const struct stack *stack = site_stack(sample->site), *fault = site_stack(sample->fault_site);
	const struct frame *call = stack_mpi_frame(stack);
	size_t inside = call ? call - stack->items : 0, end = inside;

	add_frames(jobs, class, stack, 0, inside);
	class->mpi_frames = class->frames.count;
	/* A handler may run on a stack of its own, and the rest of the frames are then the fault's. */
	while (end < stack->count && !(stack->items[end].interrupted && fault->count &&
				       stack->items[end].address == fault->items->address))
		end++;
	add_frames(jobs, class, stack, inside, end);
	if (end < stack->count)
		add_frames(jobs, class, fault, 0, fault->count);
	class->complete = end < stack->count ? fault->complete : stack->complete;
}

static const char *state_of(const struct sample *sample)
{
	if (sample_is_stopped(sample))
		return "stopped";
	switch (sample->state) {
	case 'R':
		return STATE_RUNNING;
	case 'X':
		return "dumped here";
	case 'D':
		return "blocked in the kernel";
	default:
		return "asleep";
	}
}

static const struct thread_class *class_of(struct jobs *jobs, const struct snapshot *process,
					   const struct sample *sample, const char *place)
{
	const struct stack *stack = site_stack(sample->site);
	const struct wait wait = wait_of(process, sample);
	struct thread_class class = {
		.comm = jobs_text(jobs, process->actor->comm),
		.state = jobs_text(jobs, state_of(sample)),
		.call = jobs_text(jobs, sample->syscall.known ? words_syscall(sample->syscall.value) : NULL),
		.waits_on = jobs_text(jobs, wait_object(&wait)),
		.stopped_by = jobs_text(jobs, sample->stopped_by),
		.python_problem = jobs_text(jobs, stack->python_problem),
		.place = jobs_text(jobs, place),
		.mpi_call = jobs_text(jobs, stack_mpi_call(stack)),
		.source = jobs_text(jobs, stack->source),
		.starts = stack->starts,
		.is_helper = sample->tid != process->actor->pid && stack->count && !stack_has_own_code(stack) &&
			     !stack_mpi_frame(stack),
		.killed = process->kill,
		.holds_gil = stack->holds_gil,
	};
	const struct thread_class *copy;

	add_stack(jobs, &class, sample);
	copy = jobs_class(jobs, &class);
	free(class.frames.items);
	return copy;
}

static const char *place_of(const struct sample *sample)
{
	return stack_place(site_stack(sample->site)) ?: sample->stopped_by ? "an unknown place" : NULL;
}

void collect_threads(struct jobs *jobs, const struct snapshots *snapshots, const char *host,
		     uint64_t look)
{
	json_t *mpi_programs = json_object();

	/* A static program shows that it uses MPI only while one of its ranks is in a call. */
	array_for_each(process, snapshots)
		if (rank_uses_mpi(process->actor, process->threads))
			json_put(mpi_programs, process->actor->comm ?: "", json_true());
	array_for_each(process, snapshots) {
		const struct actor *actor = process->actor;
		const struct sample *own = threads_main(process->threads, actor->pid);
		struct rank rank = rank_of(actor);
		bool has_place = rank.number.known && !actor->forked &&
				 json_object_get(mpi_programs, actor->comm ?: "");
		struct job *job = job_of(jobs, actor);

		array_for_each(sample, process->threads)
			*arena_add(&job->sightings) = (struct sighting){
				.class = class_of(jobs, process, sample,
						  has_place && sample == own ? place_of(sample) : NULL),
				.node = jobs_text(jobs, rank.node ?: host),
				.rank = rank.number, .asleep = sample->asleep,
				.look = look, .time = process->time, .start_time = actor->start_time,
				.pid = actor->pid, .tid = sample->tid, .threads = 1,
				.watch = sample == own ? process->threads->watch : (struct rank_watch){},
			};
	}
	json_decref(mpi_programs);
}

struct ending *collect_ending(struct job *job, const char *node, int wait_status)
{
	struct ending *ending = WIFSIGNALED(wait_status) ?
				job_ending(job, words_signal(WTERMSIG(wait_status)), 0) :
				job_ending(job, NULL, WEXITSTATUS(wait_status));

	hosts_add(&ending->nodes, node);
	return ending;
}

/* A rank's helpers have its number too. The rank's own process is the last of them to end. */
bool collect_endings(struct jobs *jobs, const struct events *events, const char *node)
{
	struct groups by_rank = {};
	bool any = false;

	array_for_each(event, events) {
		struct maybe rank = rank_of(&event->actor).number;
		const char *key = scratch("%s %" PRIu64, job_key(job_id_of(&event->actor)), rank.value);

		if (event->kind == VMPIN_EVENT_KIND_EXIT && rank.known)
			*(const struct event **)groups_get(&by_rank, key, sizeof(void *)) = event;
	}
	groups_close(&by_rank);
	array_for_each(item, &by_rank) {
		const struct event *last = *(const struct event **)*item;
		int status = W_EXITCODE(last->exit_status, last->signal);

		if (status)
			ranks_add(&collect_ending(job_of(jobs, &last->actor), node, status)->ranks,
				  rank_of(&last->actor).number);
		any |= status;
	}
	return any;
}
