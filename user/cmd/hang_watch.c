// SPDX-License-Identifier: GPL-2.0
#include "cmd/hang_watch.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "cmd/examine.h"
#include "diagnose/diagnose.h"
#include "diagnose/job/rules.h"
#include "job/wait/wait.h"
#include "model/call.h"
#include "output/job_json.h"

#define LOOK_NS		(8 * NSEC_PER_SEC)
#define LAST_LOOK_NS	(3 * NSEC_PER_SEC)
/* A pause must end well within VMPIN_WATCH_LEASE_S, or the breakpoints are dropped. */
#define LONGEST_PAUSE_NS (12 * NSEC_PER_SEC)

struct glance {
	bool at_work, has_ranks, rank_is_busy_elsewhere;
	bool runs;			/* a thread is runnable outside MPI */
	uint32_t sleepers;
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

static bool is_harmless(const struct hang_watch *watch, const struct sample *thread)
{
	uint32_t digest = watch->harmless.count ? digest_of(thread) : 0;

	array_for_each(known, &watch->harmless)
		if (digest && *known == digest)
			return true;
	return false;
}

/* A thread that runs in the C library may only be waking for a timer. It takes a look to tell. */
static bool may_be_waking(const struct sample *thread)
{
	struct frame frame = code_at(thread->site, thread->site->ip);

	return frame_in_c_library(&frame);
}

static void glance_at(const struct hang_watch *watch, const struct process *process, struct glance *glance)
{
	bool waits = false, first_runs = false;

	array_for_each(thread, &process->threads) {
		bool is_first = thread->tid == process->actor.pid, runs = thread->state == 'R', in_transport;

		glance->at_work |= runs && !thread->site;
		if (!thread->site || !thread->site->image)
			continue;
		/* The library's own threads sleep in it all the time. */
		in_transport = (runs || is_first) && may_be_in_transport(thread->site);
		waits |= in_transport;
		first_runs |= runs && is_first;
		glance->runs |= runs && !in_transport;
		if (runs)
			glance->at_work |= is_harmless(watch, thread) || !(in_transport || may_be_waking(thread));
		else if (is_first)
			glance->rank_is_busy_elsewhere |= is_harmless(watch, thread);
		if (thread->asleep.value >= WAIT_LONG_NS && (is_first || wait_may_be_endless(thread) || thread->fd.known))
			glance->sleepers += crc32(thread->tid, (const Bytef *)&thread->site->ip, sizeof(uint64_t));
	}
	glance->has_ranks |= waits && rank_of(&process->actor).number.known;
	glance->at_work |= !waits && first_runs && rank_uses_mpi(&process->actor, &process->threads);
}

static struct glance glance_at_job(struct hang_watch *watch, struct source *source, const struct pids *members)
{
	struct glance glance = {};

	if (watch->sentinel.tid) {
		struct maybe unreached = source_poll_breakpoint(source, &watch->sentinel);

		glance.at_work = unreached.known && !unreached.value;
	}
	for (size_t i = 0; !glance.at_work && i < members->count; i++) {
		struct process process = { .actor.pid = members->items[i] };

		if (!source_glance(source, &process))
			glance_at(watch, &process, &glance);
	}
	/* Unless a rank waits, a thread that may only be waking is not worth a look. */
	glance.at_work |= glance.runs && !glance.has_ranks;
	return glance;
}

/*
 * Saves what showed a moving rank to be healthy: its call's return address, or a digest of where
 * the rank works. glance_at_job() can then check the job without unwinding a stack.
 */
static void learn(struct hang_watch *watch, const struct processes *processes)
{
	watch->sentinel = (struct breakpoint){};
	array_for_each(process, processes) {
		const struct sample *own = threads_main(&process->threads, process->actor.pid);
		const struct stack *stack = site_stack(own ? own->site : NULL);

		if (process->threads.watch.progress != PROGRESS_MOVING || !own || !own->site || !own->site->image)
			continue;
		if (stack_return_address(stack))
			watch->sentinel = (struct breakpoint){ own->tid, .address = stack_return_address(stack) };
		else if (stack->complete && !stack_transport_frame(stack) && !is_harmless(watch, own) &&
			 digest_of(own))
			*array_add(&watch->harmless) = digest_of(own);
	}
}

static bool has_alarm(const json_t *findings)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding)
		if (finding_is_alarm(finding))
			return true;
	return false;
}

/* For how long the ranks were seen not to move, if the finding is one that says so. */
static uint64_t watched_ns(const json_t *finding)
{
	return json_get_number(json_object_get(finding, "evidence"), "watched_ns");
}

/* Returns the "findings" and the "stacks". A watch without a duration is one of a job that is being killed. */
static json_t *examine(struct source *source, const struct pids *members, struct watch_plan plan,
		       struct reading *reading)
{
	json_t *answer = json_pack("{s[]}", "findings"), *findings = json_object_get(answer, "findings");
	struct jobs jobs = {};

	source_refresh(source);
	source_read(source, members, PART_THREADS, reading);
	examine_hangs(source, &reading->processes, findings);
	examine_jobs(source, &reading->processes, false, &jobs, plan);
	jobs_merge(&jobs);
	diagnose_jobs(&jobs, findings);
	job_json_put(answer, &jobs, true);
	json_object_del(answer, "jobs");
	jobs_close(&jobs);
	return answer;
}

json_t *hang_watch_last_look(struct source *source, const struct pids *members, bool is_killed)
{
	return examine(source, members, (struct watch_plan){ is_killed ? 0 : LAST_LOOK_NS, .stop_fd = -1 },
		       &(struct reading){});
}

static bool look(struct hang_watch *watch, struct source *source, const struct pids *members, int stop_fd)
{
	uint64_t began = hang_watch_proven(watch) ? watch->began : monotonic_ns(), watched;
	bool goes_on = watch->answer && !watch->ended, hangs;
	struct reading reading;
	json_t *answer = examine(source, members, (struct watch_plan){ LOOK_NS, stop_fd, goes_on ? watch->began : 0 },
				 &reading), *findings = json_object_get(answer, "findings");

	learn(watch, &reading.processes);
	hangs = has_alarm(findings);
	/* A job is not looked at all the time if it waits for another node, or if no breakpoint can be had. */
	watch->pause = !hangs && (json_array_size(findings) ||
				  (watch->sentinel.tid && !source_poll_breakpoint(source, &watch->sentinel).known)) ?
		       min64(2 * watch->pause + GLANCE_PAUSE_NS, LONGEST_PAUSE_NS) : 0;
	if (json_array_size(findings)) {
		json_decref(watch->answer);
		watch->answer = json_incref(answer);
		watched = watched_ns(json_array_get(findings, json_array_size(findings) - 1));
		watch->began = watched ? monotonic_ns() - watched : began;
	}
	watch->ended = json_array_size(findings) ? 0 : watch->ended ?: monotonic_ns();
	json_decref(answer);
	return hangs;
}

bool hang_watch_step(struct hang_watch *watch, struct source *source, const struct pids *members,
		     int stop_fd)
{
	struct glance glance = glance_at_job(watch, source, members);
	bool hangs;

	watch->has_ranks |= glance.has_ranks;
	if (glance.at_work) {
		watch->ended = watch->ended ?: monotonic_ns();
		watch->sleepers = 0;
		watch->next_look = source->node.module ? 0 : watch->next_look;
		return false;
	}
	/* A hang is proven anew at each step, since a glance does not notice every way that it can end. */
	if (glance.sleepers == watch->sleepers && !hang_watch_proven(watch) &&
	    (!glance.has_ranks || glance.rank_is_busy_elsewhere || monotonic_ns() < watch->next_look))
		return false;
	watch->sleepers = glance.sleepers;
	hangs = look(watch, source, members, stop_fd);
	watch->next_look = monotonic_ns() + watch->pause;
	return hangs;
}

uint64_t hang_watch_proven(const struct hang_watch *watch)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(watch->ended ? NULL : json_object_get(watch->answer, "findings"), i, finding)
		if (finding_severity(finding) == SEVERITY_ERROR)
			return watched_ns(finding) ?: monotonic_ns() - watch->began;
	return 0;
}

void hang_watch_close(struct hang_watch *watch)
{
	json_decref(watch->answer);
	free(watch->harmless.items);
}
