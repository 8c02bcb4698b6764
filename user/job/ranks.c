// SPDX-License-Identifier: GPL-2.0
#include "job/ranks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/arena.h"
#include "model/words.h"

void ranks_add(struct ranks *ranks, struct maybe rank)
{
	if (rank.known && (!ranks->count || ranks->items[ranks->count - 1] != rank.value))
		*arena_add(ranks) = rank.value;
}

void ranks_add_all(struct ranks *ranks, const struct ranks *more)
{
	array_for_each(rank, more)
		ranks_add(ranks, known(*rank));
}

void ranks_add_json(struct ranks *ranks, const json_t *value)
{
	const json_t *item;
	size_t i;

	ranks_add(ranks, json_as_count(value));
	json_array_foreach(value, i, item)
		ranks_add(ranks, json_as_count(item));
}

static int compare_ranks(const void *a, const void *b)
{
	return compare64(*(const uint64_t *)a, *(const uint64_t *)b);
}

void ranks_sort(struct ranks *ranks)
{
	array_sort_unique(ranks, compare_ranks);
}

struct ranks ranks_of_finding(const json_t *finding)
{
	struct ranks ranks = {};

	ranks_add_json(&ranks, json_object_get(finding, "ranks") ?: json_object_get(finding, "rank"));
	ranks_sort(&ranks);
	return ranks;
}

bool ranks_have(const struct ranks *ranks, uint64_t rank)
{
	return ranks->count && bsearch(&rank, ranks->items, ranks->count, sizeof(rank), compare_ranks);
}

struct ranks ranks_without(const struct ranks *ranks, const struct ranks *others)
{
	struct ranks rest = {};

	array_for_each(rank, ranks)
		if (!ranks_have(others, *rank))
			*arena_add(&rest) = *rank;
	return rest;
}

json_t *ranks_json(const struct ranks *ranks)
{
	json_t *numbers = json_array();

	array_for_each(rank, ranks)
		json_array_append_new(numbers, json_count(*rank));
	return numbers;
}

static const char *spell_range(uint64_t first, uint64_t last)
{
	return first == last ? scratch("%" PRIu64, first) : scratch("%" PRIu64 "-%" PRIu64, first, last);
}

const char *ranks_list(const struct ranks *ranks)
{
	struct text text;
	FILE *to = text_open(&text);
	size_t last;

	for (size_t first = 0; first < ranks->count; first = last + 1) {
		last = first;
		while (last + 1 < ranks->count && ranks->items[last + 1] == ranks->items[last] + 1)
			last++;
		fprintf(to, "%s%s", first ? "," : "", spell_range(ranks->items[first], ranks->items[last]));
	}
	return text_close(&text);
}

const char *ranks_name(const struct ranks *ranks)
{
	return scratch("rank%s %s", ranks->count == 1 ? "" : "s",
		       words_shorten(ranks_list(ranks), ranks->count));
}

const char *ranks_list_missing(const struct ranks *ranks, uint64_t size)
{
	const char *list = NULL;
	uint64_t first = 0;

	for (size_t i = 0; first < size; i++) {
		uint64_t end = i < ranks->count ? min64(ranks->items[i], size) : size;

		if (first < end)
			list = words_append(list, spell_range(first, end - 1));
		first = end + 1;
	}
	return list;
}
