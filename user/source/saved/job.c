// SPDX-License-Identifier: GPL-2.0
#include "source/saved/job.h"

#include <stdlib.h>

#include "lib/arena.h"

/* One entry of one of the answer's lists. */
struct entry {
	struct jobs *jobs;
	struct job *job;
	const json_t *json;
	const char *host;		/* of the answer, or NULL for a report */
	uint64_t look;
	struct ranks ranks;
	json_t *nodes_by_rank;		/* from a report's placement */
};

static const char *text_of(const struct entry *entry, const char *key)
{
	return jobs_text(entry->jobs, json_get_text(entry->json, key));
}

static struct maybe count_of(const struct entry *entry, const char *key)
{
	return json_as_count(json_object_get(entry->json, key));
}

static bool spans_nodes(const struct entry *entry)
{
	return json_array_size(json_object_get(entry->json, "nodes")) > 1;
}

static const char *node_of(const struct entry *entry)
{
	return text_of(entry, "node") ?:
	       jobs_text(entry->jobs, json_string_value(json_array_get(json_object_get(entry->json, "nodes"), 0)));
}

static const char *rank_key(const struct entry *entry, uint64_t rank)
{
	return scratch("%s %llu", entry->job->key, (unsigned long long)rank);
}

/* Of an entry that was folded over several nodes, only the example's node is known. */
static void place_ranks(const struct entry *entry)
{
	const char *node = entry->host ?: node_of(entry);
	struct ranks ranks = entry->host || !spans_nodes(entry) ? entry->ranks : (struct ranks){};

	if (!ranks.count)
		ranks_add(&ranks, count_of(entry, "rank"));
	for (size_t i = 0; node && i < ranks.count; i++)
		*arena_add(&entry->job->placements) = (struct placement){ node, ranks.items[i] };
}

static void read_placement(const struct entry *entry)
{
	place_ranks(entry);
	array_for_each(rank, &entry->ranks)
		json_object_set_nocheck(entry->nodes_by_rank, rank_key(entry, *rank),
					json_object_get(entry->json, "node"));
}

static void read_watched(const struct entry *entry)
{
	ranks_add_all(&entry->job->watched, &entry->ranks);
}

static void read_ending(const struct entry *entry)
{
	struct ending *ending = job_ending(entry->job, text_of(entry, "signal"),
					   count_of(entry, "status").value);

	ranks_add_all(&ending->ranks, &entry->ranks);
	hosts_add_json(&ending->nodes, json_object_get(entry->json, "nodes"));
}

static const struct thread_class *read_class(const struct entry *entry)
{
	struct thread_class class = {
		.comm = text_of(entry, "comm"), .call = text_of(entry, "call"),
		.state = text_of(entry, "state") ?: jobs_text(entry->jobs, ""),
		.waits_on = text_of(entry, "waits_on"), .python_problem = text_of(entry, "python_problem"),
		.stopped_by = text_of(entry, "stopped_by"),
		.place = text_of(entry, "place"), .mpi_call = text_of(entry, "mpi_call"),
		.source = text_of(entry, "source"), .is_helper = json_get_flag(entry->json, "helper"),
		.killed = json_get_flag(entry->json, "killed"),
		.complete = json_get_flag(entry->json, "complete"),
		.holds_gil = json_get_text(entry->json, "gil"),
	};
	const struct thread_class *copy;
	const json_t *frame;
	size_t i;

	json_array_foreach(json_object_get(entry->json, "frames"), i, frame)
		*array_add(&class.frames) = jobs_text(entry->jobs, json_string_value(frame) ?: "??");
	json_array_foreach(json_object_get(entry->json, "nonblocking_calls"), i, frame)
		*arena_add(&class.starts) = json_string_value(frame) ?: "??";
	json_array_foreach(json_object_get(entry->json, "folded"), i, frame)
		class_fold(&class, json_integer_value(frame));
	class.mpi_frames = min64(count_of(entry, "mpi_frames").value, class.frames.count);
	copy = jobs_class(entry->jobs, &class);
	free(class.frames.items);
	return copy;
}

static struct maybe next_number(char **text)
{
	long long number = strtoll(*text, text, 10);

	return number < 0 ? (struct maybe){} : known(number);
}

static void read_fingerprint(const struct entry *entry, struct sighting one, char *text)
{
	one.rank = next_number(&text);
	one.asleep = next_number(&text);
	one.look = next_number(&text).value;
	one.time = next_number(&text).value;
	one.start_time = next_number(&text).value;
	one.pid = (pid_t)next_number(&text).value;
	one.tid = (pid_t)next_number(&text).value;
	one.threads = next_number(&text).value;
	one.watch.progress = min64(next_number(&text).value, PROGRESS_STUCK);
	one.watch.duration = next_number(&text).value;
	one.watch.message.direction = min64(next_number(&text).value, MESSAGE_SEND);
	one.watch.message.peer = next_number(&text);
	one.watch.message.tag = next_number(&text);
	one.node = *text && text[1] ? jobs_text(entry->jobs, text + 1) : NULL;
	*arena_add(&entry->job->sightings) = one;
}

/* @ranks are the entry's sightings, which are in the order of their ranks. */
static void read_messages(const struct entry *entry, struct sighting *ranks, size_t count)
{
	const json_t *message;
	size_t i;

	json_array_foreach(json_object_get(entry->json, "messages"), i, message) {
		uint64_t rank = json_get_number(message, "rank");
		size_t at = partition_point(j, count, ranks[j].rank.value < rank);

		if (at < count && ranks[at].rank.value == rank)
			ranks[at].watch.message = (struct message_wait){
				json_as_count(json_object_get(message, "peer")),
				json_as_count(json_object_get(message, "tag")),
				same_text(json_get_text(message, "direction"), "send") ? MESSAGE_SEND : MESSAGE_RECEIVE
			};
	}
}

/* The entry lists its processes and describes one of them. Each gets an equal share of its threads. */
static void unfold(const struct entry *entry, const struct sighting *example)
{
	struct sightings *all = &entry->job->sightings;
	struct sighting other = *example;
	uint64_t threads = (uint32_t)count_of(entry, "threads").value;
	size_t first = all->count;
	struct ranks pids = {};

	other.pid = other.tid = 0;
	other.start_time = 0;
	array_for_each(rank, &entry->ranks) {
		struct sighting *one = arena_add(all);

		*one = *rank == example->rank.value || entry->ranks.count == 1 ? *example : other;
		one->rank = known(*rank);
		if (spans_nodes(entry))
			one->node = jobs_text(entry->jobs, json_get_text(entry->nodes_by_rank,
									  rank_key(entry, *rank))) ?: one->node;
	}
	read_messages(entry, all->items + first, all->count - first);
	ranks_add_json(&pids, json_object_get(entry->json, "pids"));
	if (!pids.count && !entry->ranks.count)
		ranks_add(&pids, known(example->pid));
	array_for_each(pid, &pids) {
		struct sighting *one = arena_add(all);

		*one = (pid_t)*pid == example->pid ? *example : other;
		one->pid = (pid_t)*pid;
		one->rank = (struct maybe){};
	}
	for (size_t i = 0, count = all->count - first; i < count; i++)
		all->items[first + i].threads = threads / count + (i < threads % count);
}

static struct rank_watch watch_of(const struct entry *entry)
{
	static const char *const names[] = PROGRESS_NAMES;
	struct rank_watch watch = { PROGRESS_STUCK, .duration = count_of(entry, "watched_ns").value };

	while (watch.progress && !same_text(json_get_text(entry->json, "progress"), names[watch.progress]))
		watch.progress--;
	return watch;
}

static void read_threads(const struct entry *entry)
{
	const json_t *fingerprints = json_object_get(entry->json, "fingerprints"), *fingerprint;
	struct sighting example = {
		.node = node_of(entry), .rank = count_of(entry, "rank"), .look = entry->look,
		.asleep = count_of(entry, "asleep_ns"), .time = json_get_time(entry->json, "time"),
		.start_time = count_of(entry, "start_time").value, .pid = (pid_t)count_of(entry, "pid").value,
		.tid = (pid_t)count_of(entry, "tid").value, .watch = watch_of(entry),
	};
	size_t i;

	if (!json_is_array(json_object_get(entry->json, "frames")))
		return;
	example.class = read_class(entry);
	if (!fingerprints)
		unfold(entry, &example);
	json_array_foreach(fingerprints, i, fingerprint)
		if (json_is_string(fingerprint))
			read_fingerprint(entry, example, (char *)json_string_value(fingerprint));
}

void saved_read_jobs(struct jobs *jobs, const json_t *answer, const char *host)
{
	/* A rank that nobody watched must not pass for a clean one. */
	bool blind = json_get_flag(json_object_get(answer, "coverage"), "blind");
	const struct {
		const char *key;
		void (*read)(const struct entry *entry);
	} lists[] = {
		{ "placement", read_placement }, { blind ? "" : "jobs", read_watched },
		{ "endings", read_ending }, { "stacks", read_threads }, { "findings", NULL },
		{ "history", NULL },
	};
	struct entry entry = {
		.jobs = jobs, .host = jobs_text(jobs, host), .nodes_by_rank = json_object(),
		.look = job_look(json_get_time(answer, "time"), !json_get_flag(answer, "tree")),
	};
	size_t i;

	hosts_add_json(&jobs->unanswered, json_object_get(answer, "unanswered"));
	for (size_t list = 0; list < ARRAY_SIZE(lists); list++) {
		json_array_foreach(json_object_get(answer, lists[list].key), i, entry.json) {
			if (!json_is_object(entry.json))
				continue;
			entry.job = jobs_find(jobs, job_id_of_json(entry.json));
			entry.job->size = max64(entry.job->size, count_of(&entry, "size").value);
			entry.ranks.count = 0;
			ranks_add_json(&entry.ranks, json_object_get(entry.json, "ranks"));
			ranks_sort(&entry.ranks);
			if (lists[list].read)
				lists[list].read(&entry);
			if (!json_object_get(answer, "placement"))
				place_ranks(&entry);
		}
	}
	json_decref(entry.nodes_by_rank);
}
