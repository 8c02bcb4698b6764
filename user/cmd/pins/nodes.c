// SPDX-License-Identifier: GPL-2.0
#include "cmd/pins/nodes.h"

#include "cmd/all_nodes.h"
#include "cmd/answer.h"
#include "model/words.h"

struct gathering {
	enum grouping by;
	const char *key;
	json_t *rows, *answer;
};

/* A job or a user is one row, on however many nodes. */
static void add_row(const struct gathering *all, json_t *row, const char *host)
{
	const char *key = all->by < BY_JOB ? scratch("%s %zu", host, json_object_size(all->rows)) :
			  scratch("%lld %s", json_get_number(row, "uid"), json_get_text(row, "job") ?: "");
	json_t *sum = json_object_get(all->rows, key);

	if (all->by < BY_JOB)
		json_put(row, "node", json_text(host));
	if (!sum)
		json_object_set_nocheck(all->rows, key, row);
	for (const char *const *name = NAMES("processes", "count", "bytes", "orphaned"); sum && *name; name++)
		json_put(sum, *name, json_count(json_get_number(sum, *name) + json_get_number(row, *name)));
}

static const char *take_answer(void *context, const struct saved_answer *answer)
{
	const struct gathering *all = context;
	const char *host = json_get_text(answer->value, "host") ?: "";
	json_t *item;
	size_t i;

	if (json_get_text(answer->value, "error"))
		return all_nodes_is_idle(answer->value) ? NULL : json_get_text(answer->value, "error");
	json_array_append_new(json_object_get(all->answer, "hosts"), json_text(host));
	json_array_foreach(json_object_get(answer->value, all->key), i, item)
		add_row(all, item, host);
	json_array_foreach(json_object_get(answer_coverage(answer->value), "gaps"), i, item)
		coverage_gap(answer_coverage(all->answer), "%s: %s", host, json_string_value(item) ?: "");
	return NULL;
}

static void take_problem(void *context, const char *text)
{
	json_t *coverage = answer_coverage(((const struct gathering *)context)->answer);

	coverage_gap(coverage, "%s", text);
	json_put(coverage, "left_open", json_true());
}

int pins_of_all_nodes(const struct options *options, struct table *table, const char *key)
{
	static const char *const groupings[] = {
		[BY_SITE] = "--by=site", "--by=process", "--by=job", "--by=user"
	};
	struct gathering all = {
		options->by, key, json_object(),
		json_pack("{si,s[],so}", "schema", JSON_SCHEMA, "hosts",
			  "coverage", coverage_new(&(struct node){}, COVERS_NOTHING, 0))
	};
	struct hosts silent = all_nodes_ask(options, NAMES("pins", groupings[options->by]),
					    (struct saved_visitor){ take_answer, take_problem, &all });
	json_t *keys = json_sorted_keys(all.rows), *name;
	size_t i;

	if (silent.count)
		take_problem(&all, coverage_silence(&silent));
	json_array_foreach(keys, i, name)
		table_add(table, json_incref(json_object_get(all.rows, json_string_value(name))));
	json_decref(keys);
	json_decref(all.rows);
	return answer_print_table(all.answer, table, options);
}
