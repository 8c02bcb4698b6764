// SPDX-License-Identifier: GPL-2.0
#include "output/places.h"

#include <string.h>

#include "model/cause.h"
#include "model/words.h"
#include "output/fold.h"
#include "output/ranges.h"
#include "output/stacks.h"

#define PLACES_SHOWN 8

static int compare_places(const void *first, const void *second)
{
	const json_t *a = *(json_t *const *)first, *b = *(json_t *const *)second;

	return compare64(json_array_size(json_object_get(b, "ranks")),
			 json_array_size(json_object_get(a, "ranks"))) ?:
	       strcmp(json_get_text(a, "place"), json_get_text(b, "place"));
}

/* @ranks are in order. */
static bool has_rank(const json_t *ranks, const json_t *rank)
{
	size_t at = partition_point(i, json_array_size(ranks),
				    json_integer_value(json_array_get(ranks, i)) < json_integer_value(rank));

	return json_equal(json_array_get(ranks, at), rank);
}

static const char *error_of(const json_t *place, const json_t *findings)
{
	const json_t *ranks = json_object_get(place, "ranks"), *finding, *rank;
	size_t i, j;

	json_array_foreach(findings, i, finding) {
		bool found = has_rank(ranks, json_object_get(finding, "rank"));

		if (severity_from_name(json_get_text(finding, "severity")) != SEVERITY_ERROR ||
		    strcmp(fold_job_key(finding), fold_job_key(place)) != 0)
			continue;
		json_array_foreach(json_object_get(finding, "ranks"), j, rank)
			found = found || has_rank(ranks, rank);
		if (found)
			return json_get_text(finding, "cause");
	}
	return NULL;
}

/* A job that was sampled and then killed is compared as it was at the kill. */
static json_t *killed_jobs(const json_t *stacks)
{
	json_t *killed = json_object(), *entry;
	size_t i;

	json_array_foreach(stacks, i, entry)
		if (json_get_text(entry, "place") && json_is_true(json_object_get(entry, "killed")))
			json_put(killed, fold_job_key(entry), json_true());
	return killed;
}

json_t *places_of(const json_t *stacks, const json_t *findings)
{
	json_t *by_place = json_object(), *by_job = json_object(), *killed = killed_jobs(stacks);
	json_t *places, *entry;
	const char *job;
	size_t i;

	json_array_foreach(stacks, i, entry) {
		job = fold_job_key(entry);
		if (json_get_text(entry, "place") && json_array_size(json_object_get(entry, "ranks")) &&
		    json_is_true(json_object_get(entry, "killed")) == !!json_object_get(killed, job))
			stacks_merge_as(by_place, scratch("%s\n%s", job, json_get_text(entry, "place")),
					entry);
	}
	places = stacks_finish(by_place);
	ranges_sort(places, compare_places, false);
	json_array_foreach(places, i, entry) {
		job = fold_job_key(entry);
		json_put(entry, "who", json_text(ranges_name_ranks(json_object_get(entry, "ranks"))));
		json_put(entry, "error", json_text(error_of(entry, findings)));
		if (!json_object_get(by_job, job))
			json_put(by_job, job, json_array());
		json_array_append(json_object_get(by_job, job), entry);
	}
	json_decref(places);
	json_decref(killed);
	return by_job;
}

void places_print(const struct page *page, const json_t *places)
{
	const json_t *place;
	size_t i;

	json_array_foreach(places, i, place) {
		const char *error = json_get_text(place, "error");

		if (i == PLACES_SHOWN) {
			fprintf(page->to, "other ranks: in %s (-v shows them)\n",
				words_count(json_array_size(places) - i, "more place"));
			break;
		}
		page_paragraph(page, "", NULL,
			       scratch("%s: %s %s%s", json_get_text(place, "who"),
				       json_get_text(place, "mpi_call") ? "waiting in" : "in",
				       json_get_text(place, "place"),
				       error ? scratch("; see %s", error) : ""));
	}
}
