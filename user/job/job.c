// SPDX-License-Identifier: GPL-2.0
#include "job/job.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "lib/arena.h"
#include "lib/escape.h"

struct job_id job_id_of(const struct actor *actor)
{
	struct rank rank = rank_of(actor);

	return (struct job_id){ rank.job, rank.scheduler_job, rank.launcher, actor->uid, rank.step };
}

struct job_id job_id_of_json(const json_t *object)
{
	return (struct job_id){
		json_get_text(object, "job"), json_get_text(object, "scheduler_job"),
		json_get_text(object, "launcher"), json_get_number(object, "uid"), json_get_text(object, "step")
	};
}

json_t *job_id_json(struct job_id id)
{
	return json_pack("{so,so,so,so,so}", "job", json_text(id.job),
			 "scheduler_job", json_text(id.scheduler_job),
			 "launcher", json_text(id.launcher), "uid", json_count(id.uid),
			 "step", json_text(id.step));
}

const char *job_key(struct job_id id)
{
	/* Without a scheduler, PMI's job is its launcher's pid, which differs on each node. */
	bool is_local = !id.scheduler_job && same_text(id.launcher, "PMI");

	return scratch("%" PRIu64 " %s%s%s", id.uid, is_local ? "" : escape(job_name(id) ?: ""),
		       id.step ? " " : "", escape(id.step ?: ""));
}

const char *job_name(struct job_id id)
{
	return id.scheduler_job ?: id.job;
}

const char *job_label(struct job_id id)
{
	return job_name(id) && id.step ? scratch("%s (step %s)", job_name(id), id.step) : job_name(id);
}

uint64_t job_look(uint64_t time, bool watched)
{
	return (uint64_t)watched << 62 | time / 1000;
}

const char *jobs_text(struct jobs *jobs, const char *text)
{
	char *copy;

	if (!text)
		return NULL;
	text = escape(text);
	copy = groups_get(&jobs->texts, text, strlen(text) + 1);
	return *copy ? copy : memcpy(copy, text, strlen(text) + 1);
}

/* A launcher knows only the scheduler's id, so its ranks' fuller id stands for the job. */
struct job *jobs_find(struct jobs *jobs, struct job_id id)
{
	const char *key = job_key(id);
	struct job *job = groups_get(&jobs->all, key, sizeof(*job));

	if (!job->key || (compare_texts(id.launcher, job->id.launcher) ?:
			  compare_texts(id.scheduler_job, job->id.scheduler_job) ?:
			  compare_texts(id.job, job->id.job)) > 0)
		job->id = (struct job_id){
			jobs_text(jobs, id.job), jobs_text(jobs, id.scheduler_job),
			jobs_text(jobs, id.launcher), id.uid, jobs_text(jobs, id.step)
		};
	job->key = job->key ?: arena_strdup(key);
	return job;
}

static int compare_classes(const void *first, const void *second)
{
	const struct thread_class *a = first, *b = second;
	int order = a->killed - b->killed ?: compare_texts(a->comm, b->comm) ?:
		    compare_texts(a->place, b->place) ?: compare_texts(a->mpi_call, b->mpi_call) ?:
		    compare_texts(a->state, b->state) ?: compare_texts(a->call, b->call) ?:
		    compare_texts(a->waits_on, b->waits_on) ?:
		    compare_texts(a->stopped_by, b->stopped_by) ?:
		    compare_texts(a->python_problem, b->python_problem) ?:
		    a->is_helper - b->is_helper ?: a->holds_gil - b->holds_gil ?: a->complete - b->complete ?:
		    compare64(a->mpi_frames, b->mpi_frames) ?: compare64(a->starts.count, b->starts.count);

	for (size_t i = 0; !order && i < min64(a->frames.count, b->frames.count); i++)
		order = compare_texts(a->frames.items[i], b->frames.items[i]);
	return order ?: compare64(a->frames.count, b->frames.count);
}

static int compare_classes_at(const void *first, const void *second)
{
	return compare_classes(*(void *const *)first, *(void *const *)second);
}

const struct thread_class *jobs_class(struct jobs *jobs, const struct thread_class *class)
{
	struct thread_class **found = allocated(tsearch(class, &jobs->class_tree, compare_classes));
	struct thread_class *copy = *found;

	if (copy == class) {
		copy = arena_memdup(class, sizeof(*class));
		*found = copy;
		*arena_add(&jobs->classes) = copy;
		copy->frames.items = arena_memdup(class->frames.items, class->frames.count * sizeof(char *));
		copy->starts = (struct starts){};
		array_for_each(start, &class->starts)
			*arena_add(&copy->starts) = jobs_text(jobs, *start);
	}
	/* Not every node may have had the source. */
	if (compare_texts(class->source, copy->source) > 0)
		copy->source = class->source;
	return copy;
}

struct ending *job_ending(struct job *job, const char *signal, uint64_t status)
{
	struct ending *added;

	array_for_each(ending, &job->endings)
		if (same_text(ending->signal, signal) && ending->status == status)
			return ending;
	added = arena_add(&job->endings);
	*added = (struct ending){ .signal = arena_strdup(signal), .status = status };
	return added;
}

static int compare_maybes(struct maybe a, struct maybe b)
{
	return a.known - b.known ?: compare64(a.value, b.value);
}

/* A saved answer gives the pid of only one rank of each class, so a rank goes by its number. */
static int compare_processes(const struct sighting *a, const struct sighting *b)
{
	return a->class->killed - b->class->killed ?: compare_maybes(a->rank, b->rank) ?:
	       compare_texts(a->node, b->node) ?: compare_texts(a->class->comm, b->class->comm) ?:
	       (a->rank.known ? 0 : compare64(a->pid, b->pid));
}

static int compare_looks(const void *first, const void *second)
{
	return compare_processes(first, second) ?:
	       compare64(((const struct sighting *)second)->look, ((const struct sighting *)first)->look);
}

static int compare_sightings(const void *first, const void *second)
{
	const struct sighting *a = first, *b = second;

	return compare64(a->class->order, b->class->order) ?: compare_processes(a, b) ?:
	       compare64(a->pid, b->pid) ?: compare64(a->tid, b->tid) ?:
	       compare64(a->start_time, b->start_time) ?: compare64(a->time, b->time) ?:
	       compare64(a->threads, b->threads) ?: compare_maybes(a->asleep, b->asleep) ?:
	       compare64(a->watch.progress, b->watch.progress);
}

/* Keeps one look at each live process, and one at each killed process. */
static void merge_sightings(struct sightings *sightings)
{
	struct sighting *all = sightings->items;
	size_t kept = 0;

	array_sort(all, sightings->count, sizeof(*all), compare_looks);
	array_for_each(sighting, sightings)
		if (!kept || compare_processes(sighting, &all[kept - 1]) ||
		    sighting->look == all[kept - 1].look)
			all[kept++] = *sighting;
	sightings->count = kept;
	array_sort_unique(sightings, compare_sightings);
}

static int compare_placements(const void *first, const void *second)
{
	const struct placement *a = first, *b = second;

	return compare_texts(a->node, b->node) ?: compare64(a->rank, b->rank);
}

static int compare_endings(const void *first, const void *second)
{
	const struct ending *a = first, *b = second;

	return compare_texts(a->signal, b->signal) ?: compare64(a->status, b->status);
}

static int compare_jobs(const void *a, const void *b)
{
	return compare_texts((*(struct job *const *)a)->key, (*(struct job *const *)b)->key);
}

void jobs_merge(struct jobs *jobs)
{
	size_t index = 0;

	hosts_sort(&jobs->unanswered);
	groups_sort(&jobs->all, compare_jobs);
	array_sort(jobs->classes.items, jobs->classes.count, sizeof(*jobs->classes.items), compare_classes_at);
	for (size_t i = 0; i < jobs->classes.count; i++)
		jobs->classes.items[i]->order = i;
	jobs_for_each(job, jobs) {
		job->index = index++;
		ranks_sort(&job->watched);
		if (job->merged != job->sightings.count)
			merge_sightings(&job->sightings);
		job->merged = job->sightings.count;
		array_sort_unique(&job->placements, compare_placements);
		array_sort_unique(&job->endings, compare_endings);
		array_for_each(ending, &job->endings) {
			ranks_sort(&ending->ranks);
			hosts_sort(&ending->nodes);
		}
	}
}

static void leave_in_arena(void *class)
{
}

void jobs_close(struct jobs *jobs)
{
	groups_close(&jobs->all);
	tdestroy(jobs->class_tree, leave_in_arena);
	jobs->class_tree = NULL;
	groups_close(&jobs->texts);
}

json_t *class_frames_json(const struct thread_class *class)
{
	json_t *frames = json_array();

	array_for_each(frame, &class->frames)
		json_array_append_new(frames, json_string_nocheck(*frame));
	return frames;
}

struct sighting sighting_of(const struct actor *actor, const char *host)
{
	struct rank rank = rank_of(actor);

	return (struct sighting){
		.node = rank.node ?: host, .rank = rank.number, .pid = actor->pid,
		.start_time = actor->start_time,
	};
}

void sighting_put_json(json_t *object, struct job_id id, const struct sighting *who, const char *comm)
{
	json_put(object, "pid", who->pid ? json_count(who->pid) : json_null());
	json_put(object, "comm", json_text(comm));
	json_put(object, "start_time", json_count(who->start_time));
	json_put(object, "rank", json_maybe(who->rank));
	json_put(object, "node", json_text(who->node));
	json_object_update_new(object, job_id_json(id));
}

bool job_next_class(const struct job *job, struct sightings *run)
{
	size_t first = run->items ? run->items - job->sightings.items + run->count : 0;

	if (first == job->sightings.count)
		return false;
	run->items = &job->sightings.items[first];
	run->count = partition_point(i, job->sightings.count - first,
				     run->items[i].class == run->items->class);
	return true;
}

bool job_next_node(const struct job *job, struct node_ranks *on)
{
	const struct placement *all = job->placements.items;

	for (on->ranks.count = 0; on->next < job->placements.count; on->next++) {
		if (on->ranks.count && all[on->next].node != on->node)
			break;
		on->node = all[on->next].node;
		ranks_add(&on->ranks, known(all[on->next].rank));
	}
	return on->ranks.count;
}

const struct sighting *sightings_example(const struct sightings *run)
{
	array_for_each(sighting, run)
		if (sighting->pid)
			return sighting;
	return run->items;
}

uint64_t sightings_count(const struct sightings *run, struct ranks *ranks, struct hosts *nodes)
{
	uint64_t threads = 0;

	array_for_each(sighting, run) {
		ranks_add(ranks, sighting->rank);
		if (nodes)
			hosts_add(nodes, sighting->node);
		threads += sighting->threads;
	}
	return threads;
}

struct maybe sightings_shortest_sleep(const struct sightings *run)
{
	struct maybe shortest = run->items->asleep;

	array_for_each(sighting, run)
		if (compare_maybes(sighting->asleep, shortest) < 0)
			shortest = sighting->asleep;
	return shortest;
}

struct rank_watch sightings_watch(const struct sightings *run)
{
	struct rank_watch least = run->items->watch;

	array_for_each(sighting, run) {
		least.progress = min64(least.progress, sighting->watch.progress);
		least.duration = min64(least.duration, sighting->watch.duration);
	}
	return least;
}
