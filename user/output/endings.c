// SPDX-License-Identifier: GPL-2.0
#include "output/endings.h"

#include <sys/wait.h>

#include "model/words.h"
#include "output/fold.h"
#include "output/jobs.h"
#include "output/ranges.h"

json_t *endings_status(int wait_status)
{
	if (WIFSIGNALED(wait_status))
		return json_pack("{sn,ss}", "status", "signal", words_signal(WTERMSIG(wait_status)));
	return json_pack("{si,sn}", "status", WEXITSTATUS(wait_status), "signal");
}

json_t *endings_entry(const json_t *job, const char *node, int wait_status)
{
	json_t *entry = endings_status(wait_status);

	json_object_update(entry, (json_t *)job);
	json_object_del(entry, "size");
	json_put(entry, "nodes", json_pack("[o]", json_text(node)));
	return entry;
}

void endings_merge(json_t *by_key, const json_t *entries)
{
	json_t *entry, *node;
	size_t i, j;

	json_array_foreach(entries, i, entry) {
		const char *key = scratch("%s %s", fold_job_key(entry), endings_describe(entry));
		json_t *known = jobs_merge_ranks(by_key, key, entry);

		/* It is a set until endings_sort(). */
		if (json_object_get(known, "nodes") == json_object_get(entry, "nodes"))
			json_put(known, "nodes", json_object());
		json_array_foreach(json_object_get(entry, "nodes"), j, node)
			if (json_is_string(node))
				json_put(json_object_get(known, "nodes"), json_string_value(node),
					 json_true());
	}
}

/* A rank's helpers have its number too. Its own process is the last of them to end. */
json_t *endings_of_ranks(const struct events *events, const char *node)
{
	json_t *by_rank = json_object(), *by_key = json_object(), *entries = json_array(), *entry;
	const char *key;

	array_for_each(event, events) {
		json_t *job = event->kind == VMPIN_EVENT_KIND_EXIT ? jobs_entry(&event->actor) : NULL;
		int status = W_EXITCODE(event->exit_status, event->signal);

		if (!job)
			continue;
		key = scratch("%s %s", fold_job_key(job),
			      ranges_of_numbers(json_object_get(job, "ranks")));
		json_put(by_rank, key, status ? json_pack("[o]", endings_entry(job, node, status)) :
						json_array());
		json_decref(job);
	}
	json_object_foreach(by_rank, key, entry)
		endings_merge(by_key, entry);
	endings_sort(by_key);
	json_object_foreach(by_key, key, entry)
		json_array_append(entries, entry);
	json_decref(by_rank);
	json_decref(by_key);
	return entries;
}

void endings_sort(json_t *by_key)
{
	const char *key;
	json_t *entry;

	json_object_foreach(by_key, key, entry) {
		ranges_sort_numbers(json_object_get(entry, "ranks"));
		json_put(entry, "nodes", ranges_sorted_keys(json_object_get(entry, "nodes")));
	}
}

const char *endings_describe(const json_t *entry)
{
	const char *signal = json_get_text(entry, "signal");

	return signal ? scratch("was killed by %s", signal) :
			scratch("exited with status %lld", json_get_number(entry, "status"));
}
