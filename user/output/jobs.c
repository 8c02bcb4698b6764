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
	return json_pack("{so,so,so,so,s[o]}",
			 "job", json_text(rank.job),
			 "scheduler_job", json_text(rank.scheduler_job),
			 "launcher", json_text(rank.launcher),
			 "uid", json_count(actor->uid),
			 "ranks", json_maybe(rank.number));
}

void jobs_merge(json_t *by_key, const json_t *entries)
{
	json_t *job, *rank;
	size_t i, j;

	json_array_foreach(entries, i, job) {
		const char *key = fold_job_key(job);
		json_t *known = json_object_get(by_key, key);

		if (!json_is_object(job))
			continue;
		if (!known) {
			known = json_copy(job);
			json_put(known, "ranks", json_array());
			json_put(by_key, key, known);
		}
		json_array_foreach(json_object_get(job, "ranks"), j, rank)
			if (json_is_integer(rank) && json_integer_value(rank) >= 0)
				json_array_append(json_object_get(known, "ranks"), rank);
	}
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
