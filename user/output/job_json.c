// SPDX-License-Identifier: GPL-2.0
#include "output/job_json.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "model/call.h"
#include "model/words.h"

static json_t *exit_json(const char *signal, uint64_t status)
{
	return json_pack("{so,so}", "status", signal ? json_null() : json_count(status),
			 "signal", json_text(signal));
}

json_t *job_json_exit(int wait_status)
{
	return exit_json(WIFSIGNALED(wait_status) ? words_signal(WTERMSIG(wait_status)) : NULL,
			 WEXITSTATUS(wait_status));
}

static json_t *add_entry(json_t *entries, const struct job *job, const struct ranks *ranks)
{
	json_t *entry = job_id_json(job->id);

	json_put(entry, "size", job->size ? json_count(job->size) : json_null());
	json_put(entry, "ranks", ranks_json(ranks));
	json_array_append_new(entries, entry);
	return entry;
}

static void add_endings(json_t *entries, const struct job *job)
{
	array_for_each(ending, &job->endings) {
		json_t *entry = add_entry(entries, job, &ending->ranks);

		json_object_update_new(entry, exit_json(ending->signal, ending->status));
		json_put(entry, "nodes", hosts_json(&ending->nodes));
	}
}

static int64_t or_minus_one(struct maybe number)
{
	return number.known ? (int64_t)number.value : -1;
}

static json_t *fingerprints_of(const struct sightings *run)
{
	json_t *list = json_array();

	array_for_each(one, run)
		json_array_append_new(list, json_sprintf(
			"%" PRId64 " %" PRId64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %d %d %u %d %" PRIu64
			" %d %" PRId64 " %" PRId64 " %s",
			or_minus_one(one->rank), or_minus_one(one->asleep), one->look, one->time,
			one->start_time, one->pid, one->tid, one->threads, one->watch.progress, one->watch.duration,
			one->watch.message.direction, or_minus_one(one->watch.message.peer),
			or_minus_one(one->watch.message.tag), one->node ?: ""));
	return list;
}

/* Only the pid identifies a process that is not a rank. */
static json_t *pids_of(const struct sightings *run)
{
	struct ranks pids = {};

	array_for_each(sighting, run)
		if (!sighting->rank.known && sighting->pid)
			ranks_add(&pids, known(sighting->pid));
	return ranks_json(&pids);
}

static void put_place(json_t *entry, const struct sightings *run)
{
	static const char *const names[] = PROGRESS_NAMES;
	struct rank_watch watch = sightings_watch(run);
	json_t *messages = json_array();

	array_for_each(one, run)
		if (one->watch.message.direction)
			json_array_append_new(messages, json_pack("{so,ss,so,so}", "rank", json_maybe(one->rank),
				"direction", one->watch.message.direction == MESSAGE_SEND ? "send" : "receive",
				"peer", json_maybe(one->watch.message.peer), "tag", json_maybe(one->watch.message.tag)));
	json_object_update_new(entry, json_pack("{ss,sb,ss,so,so}", "place", run->items->class->place,
						"still", watch.progress >= PROGRESS_STILL,
						"progress", names[watch.progress],
						"watched_ns", json_count(watch.duration), "messages", messages));
}

static void put_folding(json_t *entry, const struct thread_class *class)
{
	json_t *folded = json_array();

	for (size_t i = 0; i < class->frames.count; i++)
		if (class_folds(class, i))
			json_array_append_new(folded, json_count(i));
	json_put(entry, "folded", folded);
	if (class->is_helper)
		json_put(entry, "helper", json_true());
	if (class->source)
		json_put(entry, "source", json_text(class->source));
}

static void add_class(json_t *entries, const struct job *job, const struct sightings *run, bool report)
{
	const struct sighting *example = sightings_example(run);
	const struct thread_class *class = example->class;
	struct ranks ranks = {};
	struct hosts nodes = {};
	uint64_t threads = sightings_count(run, &ranks, &nodes);
	json_t *entry = add_entry(entries, job, &ranks);

	hosts_sort(&nodes);
	sighting_put_json(entry, job->id, example, class->comm);
	json_object_update_new(entry, json_pack("{so,so,so,so,sb,so,ss,so,so,so,so,so,so,sb}",
			"nodes", hosts_json(&nodes),
			"pids", pids_of(run),
			"tid", example->tid ? json_count(example->tid) : json_null(),
			"time", json_time(example->time),
			"killed", class->killed,
			"threads", json_count(threads),
			"state", class->state,
			"call", json_text(class->call),
			"waits_on", json_text(class->waits_on),
			"asleep_ns", json_maybe(sightings_shortest_sleep(run)),
			"mpi_call", json_text(class->mpi_call),
			"mpi_frames", json_count(class->mpi_frames),
			"frames", class_frames_json(class),
			"complete", class->complete));
	if (class->holds_gil)
		json_put(entry, "gil", json_text("held"));
	if (class->python_problem)
		json_put(entry, "python_problem", json_text(class->python_problem));
	if (class->stopped_by)
		json_put(entry, "stopped_by", json_text(class->stopped_by));
	put_folding(entry, class);
	if (class->starts.count)
		json_put(entry, "nonblocking_calls", starts_json(&class->starts));
	if (class->place)
		put_place(entry, run);
	if (report)
		json_put(entry, "fingerprints", fingerprints_of(run));
}

void job_json_put(json_t *answer, const struct jobs *jobs, bool report)
{
	json_t *watched = json_array(), *endings = json_array(), *stacks = json_array();

	json_object_update_new(answer, json_pack("{so,so,so}", "jobs", watched, "endings", endings,
						 "stacks", stacks));
	if (jobs->unanswered.count)
		json_put(answer, "unanswered", hosts_json(&jobs->unanswered));
	if (report)
		json_put(answer, "placement", json_array());
	jobs_for_each(job, jobs) {
		if (job->watched.count)
			add_entry(watched, job, &job->watched);
		add_endings(endings, job);
		for (struct sightings run = {}; job_next_class(job, &run);)
			add_class(stacks, job, &run, report);
		for (struct node_ranks on = {}; report && job_next_node(job, &on);)
			json_put(add_entry(json_object_get(answer, "placement"), job, &on.ranks), "node",
				 json_text(on.node));
	}
}
