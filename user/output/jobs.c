// SPDX-License-Identifier: GPL-2.0
#include "output/jobs.h"

#include "model/rank.h"
#include "output/fold.h"
#include "output/ranges.h"

json_t *jobs_entry(const struct actor *actor)
{
	struct rank rank = rank_of(actor);

	if (!rank.number.known)
		return NULL;
	return json_pack("{so,so,so,so,so,s[o]}",
			 "job", json_text(rank.job),
			 "scheduler_job", json_text(rank.scheduler_job),
			 "launcher", json_text(rank.launcher),
			 "uid", json_count(actor->uid),
			 "size", json_maybe(rank.size),
			 "ranks", json_maybe(rank.number));
}

json_t *jobs_merge_ranks(json_t *by_key, const char *key, json_t *entry)
{
	json_t *known = json_object_get(by_key, key), *rank;
	size_t i;

	if (!json_is_object(entry))
		return NULL;
	if (!known) {
		known = json_copy(entry);
		json_put(known, "ranks", json_array());
		json_put(by_key, key, known);
	}
	json_array_foreach(json_object_get(entry, "ranks"), i, rank)
		if (json_is_integer(rank) && json_integer_value(rank) >= 0)
			json_array_append(json_object_get(known, "ranks"), rank);
	return known;
}

void jobs_merge(json_t *by_key, const json_t *entries)
{
	json_t *job;
	size_t i;

	json_array_foreach(entries, i, job) {
		json_t *known = jobs_merge_ranks(by_key, fold_job_key(job), job);

		/* The steps of one job may differ, and so may a launcher and its daemons. */
		if (json_get_number(job, "size") > json_get_number(known, "size"))
			json_put(known, "size", json_count(json_get_number(job, "size")));
	}
}

void jobs_add_ranks(json_t *by_job, const json_t *entry)
{
	const char *key = fold_job_key(entry);

	if (!json_object_get(by_job, key))
		json_put(by_job, key, json_array());
	json_array_extend(json_object_get(by_job, key), json_object_get(entry, "ranks"));
}

json_t *jobs_ranks_with(const json_t *folded, enum severity least)
{
	json_t *by_job = json_object(), *finding;
	size_t i;

	json_array_foreach(folded, i, finding)
		if (severity_from_name(json_get_text(finding, "severity")) >= least)
			jobs_add_ranks(by_job, finding);
	return by_job;
}

const char *jobs_name(const json_t *object)
{
	return json_get_text(object, "scheduler_job") ?: json_get_text(object, "job");
}

const char *jobs_no_trace(const char *job)
{
	return scratch("job %s was never seen: no process or record of it is left. It ended with "
		       "no failure that vmpin records, or did not run on the node under that id",
		       job);
}

json_t *jobs_fold(const json_t *entries)
{
	json_t *by_key = json_object(), *jobs = json_array(), *job;
	const char *key;

	jobs_merge(by_key, entries);
	json_object_foreach(by_key, key, job) {
		ranges_sort_numbers(json_object_get(job, "ranks"));
		json_array_append(jobs, job);
	}
	json_decref(by_key);
	return jobs;
}
