// SPDX-License-Identifier: GPL-2.0
#include "cmd/report/placement.h"

#include "lib/util.h"
#include "output/fold.h"
#include "output/ranges.h"

static void add_rank(json_t *ranks, json_t *rank)
{
	if (json_is_integer(rank) && json_integer_value(rank) >= 0 &&
	    !json_equal(rank, json_array_get(ranks, json_array_size(ranks) - 1)))
		json_array_append(ranks, rank);
}

static json_t *ranks_on(json_t *by_key, const json_t *entry, const char *node)
{
	static const char *const members[] = { "job", "scheduler_job", "launcher", "uid" };
	const char *key = scratch("%s\n%s", fold_job_key(entry), node);
	json_t *known = json_object_get(by_key, key);

	if (!known) {
		known = json_pack("{so,s[]}", "node", json_text(node), "ranks");
		for (size_t i = 0; i < ARRAY_SIZE(members); i++)
			json_object_set(known, members[i],
					json_object_get(entry, members[i]) ?: json_null());
		json_put(by_key, key, known);
	}
	return json_object_get(known, "ranks");
}

void placement_add(json_t *by_key, const json_t *entries, const char *host)
{
	json_t *entry, *rank;
	size_t i, j;

	json_array_foreach(entries, i, entry) {
		const json_t *nodes = json_object_get(entry, "nodes");
		const json_t *ranks = json_object_get(entry, "ranks");
		const char *node = host ?: json_get_text(entry, "node") ?:
				   json_string_value(json_array_get(nodes, 0));
		json_t *placed;

		rank = json_object_get(entry, "rank");
		/* Of one that was folded over several nodes, only the example's place is known. */
		if (!host && json_array_size(nodes) > 1)
			ranks = NULL;
		if (!node || (!json_is_integer(rank) && !json_array_size(ranks)))
			continue;
		placed = ranks_on(by_key, entry, node);
		add_rank(placed, rank);
		json_array_foreach(ranks, j, rank)
			add_rank(placed, rank);
	}
}

json_t *placement_finish(json_t *by_key)
{
	json_t *entries = ranges_sorted_keys(by_key), *key;
	size_t i;

	json_array_foreach(entries, i, key) {
		json_t *entry = json_object_get(by_key, json_string_value(key));

		ranges_sort_numbers(json_object_get(entry, "ranks"));
		json_array_set(entries, i, entry);
	}
	json_decref(by_key);
	return entries;
}
