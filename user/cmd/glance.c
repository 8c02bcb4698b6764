// SPDX-License-Identifier: GPL-2.0
#include "cmd/glance.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <zlib.h>

#include "job/wait/wait.h"
#include "model/call.h"
#include "model/rank.h"

/* While a job runs and no rank of it waits, its other processes are read only this often. */
#define SEARCH_PAUSE_NS	(5 * NSEC_PER_SEC)
/* A helper is at work if it uses more than this part of a CPU. One that a timer wakes uses less. */
#define WORK_PERCENT	10

/* What the threads of one process do. */
struct activity {
	bool waits;			/* a thread is in MPI or another transport */
	bool works;			/* a thread is surely at work */
	bool may_work;			/* a thread is runnable outside MPI, if only because a timer woke it */
};

static struct frame code_at(const struct site *site, uint64_t address)
{
	const struct mapping *mapping = mappings_find(&site->image->code, address);

	return (struct frame){ .object = mapping ? mapping->name : NULL };
}

/* A stale word may point there too, which costs no more than a look. */
static bool may_be_in_transport(const struct site *site)
{
	const struct vmpin_stack_word *words = site->words.data;
	struct frame frame = code_at(site, site->ip);

	for (size_t i = 0; !frame_in_transport(&frame) && i < site->words.size / sizeof(*words); i++)
		frame = code_at(site, (uint64_t)words[i].high << 32 | words[i].low);
	return frame_in_transport(&frame);
}

/* A running thread is known by the library that it is in, and a sleeping one by its whole stack. */
static uint32_t digest_of(const struct sample *thread)
{
	struct frame frame = code_at(thread->site, thread->site->ip);

	if (thread->state != 'R')
		return crc32(thread->tid, thread->site->words.data, thread->site->words.size);
	return !frame.object || frame_in_c_library(&frame) ? 0 :
	       crc32(0, (const Bytef *)frame.object, strlen(frame.object));
}

static bool is_harmless(const struct glance_memory *memory, const struct sample *thread)
{
	uint32_t digest = memory->harmless.count ? digest_of(thread) : 0;

	array_for_each(known, &memory->harmless)
		if (digest && *known == digest)
			return true;
	return false;
}

static bool has_transport(const struct image *image)
{
	array_for_each(mapping, &image->code) {
		struct frame frame = { .object = mapping->name };

		if (frame_in_transport(&frame))
			return true;
	}
	return false;
}

static void glance_at_thread(const struct glance_memory *memory, const struct sample *thread, bool is_first,
			     struct activity *activity)
{
	struct frame frame = code_at(thread->site, thread->site->ip);
	bool runs = thread->state == 'R';
	/* The library's own threads sleep in it all the time. */
	bool waits = (runs || is_first) && may_be_in_transport(thread->site);

	activity->waits |= waits;
	activity->may_work |= runs && !waits;
	/* A thread that runs in the C library may only be waking for a timer. It takes a look to tell. */
	activity->works |= runs && (is_harmless(memory, thread) || !(waits || frame_in_c_library(&frame)));
}

/* Returns whether the process is a rank. */
static bool glance_at(const struct glance_memory *memory, const struct process *process, struct glance *glance)
{
	const struct sample *first = threads_main(&process->threads, process->actor.pid);
	const struct image *image = &process->image;
	struct activity activity = {};

	array_for_each(thread, &process->threads) {
		/* Without the module, a thread that runs is stopped for its site only in an MPI rank. */
		activity.works |= thread->state == 'R' && !thread->site;
		if (!thread->site || !thread->site->image)
			continue;
		image = thread->site->image;
		glance_at_thread(memory, thread, thread == first, &activity);
		if (thread == first && thread->state != 'R')
			glance->rank_is_busy_elsewhere |= is_harmless(memory, thread);
		if (thread->asleep.value >= WAIT_LONG_NS && (thread == first || wait_may_be_endless(thread) || thread->fd.known))
			glance->sleepers += crc32(thread->tid, (const Bytef *)&thread->site->ip, sizeof(uint64_t));
	}
	glance->any_may_work |= activity.works || activity.may_work;
	if (!first || process->actor.forked || !rank_of(&process->actor).number.known ||
	    !(activity.waits || has_transport(image))) {
		glance->helper_works |= activity.works;
		return false;
	}
	glance->rank_waits |= activity.waits;
	glance->rank_sleeps |= !activity.waits && !sample_is_stopped(first);
	/* If no thread of a rank waits, then its first one works wherever it runs. */
	glance->rank_works |= activity.works || (!activity.waits && first->state == 'R');
	return true;
}

/* A thread's place does not show work that is done in system calls, such as a copy of files. */
static bool has_used_cpu(const struct glance_memory *memory, pid_t pid, struct cpu_times *times)
{
	uint64_t used, elapsed = monotonic_ns() - memory->time;
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return false;
	used = time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
	*array_add(times) = (struct cpu_time){ pid, used };
	array_for_each(before, &memory->helpers)
		if (before->pid == pid)
			used -= before->used;
	return used > elapsed / 100 * WORK_PERCENT;
}

struct glance glance_at_job(struct glance_memory *memory, struct source *source, const struct pids *members)
{
	bool searches = monotonic_ns() >= memory->next_search;
	struct cpu_times helpers = {};
	struct glance glance = {};

	if (memory->sentinel.tid) {
		struct maybe unreached = source_poll_breakpoint(source, &memory->sentinel);

		glance.rank_works = unreached.known && !unreached.value;
	}
	for (size_t i = 0; i < members->count; i++) {
		struct process process = { .actor.pid = members->items[i] };

		if (glance.rank_works || (glance.any_may_work && !glance.rank_waits && !searches))
			break;
		if (!source_glance(source, &process) && !glance_at(memory, &process, &glance))
			glance.helper_used_cpu |= has_used_cpu(memory, process.actor.pid, &helpers);
	}
	free(memory->helpers.items);
	memory->helpers = helpers;
	memory->time = monotonic_ns();
	if (searches && !glance.rank_waits && !glance.rank_works)
		memory->next_search = memory->time + SEARCH_PAUSE_NS;
	return glance;
}

bool glance_shows_work(const struct glance *glance)
{
	if (!glance->rank_waits)
		return glance->rank_works || glance->any_may_work;
	return glance->rank_works || (glance->helper_works && glance->rank_sleeps);
}

void glance_learn(struct glance_memory *memory, const struct processes *processes)
{
	memory->sentinel = (struct breakpoint){};
	array_for_each(process, processes) {
		const struct sample *own = threads_main(&process->threads, process->actor.pid);
		const struct stack *stack = site_stack(own ? own->site : NULL);

		if (process->threads.watch.progress != PROGRESS_MOVING || !own || !own->site || !own->site->image)
			continue;
		if (stack_return_address(stack))
			memory->sentinel = (struct breakpoint){ own->tid, .address = stack_return_address(stack) };
		else if (stack->complete && !stack_transport_frame(stack) && !is_harmless(memory, own) &&
			 digest_of(own))
			*array_add(&memory->harmless) = digest_of(own);
	}
}

void glance_forget(struct glance_memory *memory)
{
	free(memory->harmless.items);
	free(memory->helpers.items);
}
