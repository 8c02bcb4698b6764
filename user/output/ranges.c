// SPDX-License-Identifier: GPL-2.0
#include "output/ranges.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/escape.h"
#include "lib/util.h"
#include "model/words.h"

/* Longer runs of digits are part of the name. */
#define MAX_HOST_DIGITS 9
#define LONGEST_LIST	400

void ranges_sort(json_t *array, int (*compare)(const void *, const void *), bool unique)
{
	size_t count = json_array_size(array);
	json_t **items = xzalloc(count * sizeof(json_t *));

	for (size_t i = 0; i < count; i++)
		items[i] = json_incref(json_array_get(array, i));
	array_sort(items, count, sizeof(json_t *), compare);
	json_array_clear(array);
	for (size_t i = 0; i < count; i++)
		if (!unique || !i || !json_equal(items[i], items[i - 1]))
			json_array_append(array, items[i]);
	for (size_t i = 0; i < count; i++)
		json_decref(items[i]);
	free(items);
}

static int compare_numbers(const void *a, const void *b)
{
	json_int_t first = json_integer_value(*(json_t *const *)a);
	json_int_t second = json_integer_value(*(json_t *const *)b);

	return (first > second) - (first < second);
}

void ranges_sort_numbers(json_t *numbers)
{
	ranges_sort(numbers, compare_numbers, true);
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(json_string_value(*(json_t *const *)a),
			  json_string_value(*(json_t *const *)b));
}

json_t *ranges_sorted_keys(const json_t *set)
{
	json_t *names = json_array(), *value;
	const char *name;

	json_object_foreach((json_t *)set, name, value)
		json_array_append_new(names, json_string(name));
	ranges_sort(names, compare_names, false);
	return names;
}

static const char *take_text(FILE *stream, char **text)
{
	const char *result;

	fclose(stream);
	result = scratch("%s", *text);
	free(*text);
	return result;
}

const char *ranges_of_missing(const json_t *numbers, json_int_t size)
{
	const char *list = NULL;
	json_int_t first = 0;

	for (size_t i = 0; first < size; i++) {
		const json_t *number = json_array_get(numbers, i);
		json_int_t end = number ? (json_int_t)min64(json_integer_value(number), size) : size;

		if (first < end)
			list = words_append(list, first == end - 1 ? scratch("%lld", first) :
						  scratch("%lld-%lld", first, end - 1));
		first = end + (end < size);
	}
	return list;
}

const char *ranges_of_numbers(const json_t *numbers)
{
	size_t size, count = json_array_size(numbers), last;
	char *text;
	FILE *stream = xmemstream(&text, &size);

	for (size_t i = 0; i < count; i = last + 1) {
		json_int_t first = json_integer_value(json_array_get(numbers, i));

		for (last = i; last + 1 < count &&
		     json_integer_value(json_array_get(numbers, last + 1)) - 1 ==
		     json_integer_value(json_array_get(numbers, last)); last++)
			;
		fprintf(stream, "%s%lld", i ? "," : "", first);
		if (last > i)
			fprintf(stream, "-%lld", json_integer_value(json_array_get(numbers, last)));
	}
	return take_text(stream, &text);
}

/* A name around the last number of its first label: "node", 07, ".cluster". */
struct host {
	const char *name, *suffix;
	int prefix_length, digits;
	long number;
};

static struct host split_host(const char *name)
{
	const char *end = name + strcspn(name, "."), *start;

	while (end > name && !isdigit((unsigned char)end[-1]))
		end--;
	for (start = end; start > name && end - start < MAX_HOST_DIGITS &&
	     isdigit((unsigned char)start[-1]); start--)
		;
	return (struct host){
		name, end, (int)(start - name), (int)(end - start), strtol(start, NULL, 10)
	};
}

static int compare_families(const struct host *a, const struct host *b)
{
	return strncmp(a->name, b->name, min64(a->prefix_length, b->prefix_length)) ?:
	       a->prefix_length - b->prefix_length ?: strcmp(a->suffix, b->suffix) ?:
	       !a->digits - !b->digits;
}

static int compare_hosts(const void *a, const void *b)
{
	const struct host *first = a, *second = b;

	return compare_families(first, second) ?: first->digits - second->digits ?:
	       compare64(first->number, second->number);
}

/* 9 is followed by 10, and 09 by 10, but 9 not by 010. */
static bool follows(const struct host *next, const struct host *last)
{
	return next->number == last->number + 1 &&
	       next->digits == snprintf(NULL, 0, "%0*ld", last->digits, next->number);
}

static void print_family(FILE *stream, const struct host *hosts, size_t count)
{
	size_t last;

	fprintf(stream, "%.*s[", hosts->prefix_length, hosts->name);
	for (size_t i = 0; i < count; i = last + 1) {
		for (last = i; last + 1 < count && follows(&hosts[last + 1], &hosts[last]); last++)
			;
		fprintf(stream, "%s%0*ld", i ? "," : "", hosts[i].digits, hosts[i].number);
		if (last > i)
			fprintf(stream, "-%0*ld", hosts[last].digits, hosts[last].number);
	}
	fprintf(stream, "]%s", hosts->suffix);
}

const char *ranges_of_hosts(const json_t *names)
{
	size_t size, count = json_array_size(names), end;
	struct host *hosts = xzalloc(count * sizeof(*hosts));
	char *text;
	FILE *stream = xmemstream(&text, &size);

	for (size_t i = 0; i < count; i++)
		hosts[i] = split_host(json_string_value(json_array_get(names, i)) ?: "");
	array_sort(hosts, count, sizeof(*hosts), compare_hosts);
	for (size_t i = 0; i < count; i = end) {
		for (end = i + 1; end < count && hosts[i].digits &&
		     !compare_families(&hosts[i], &hosts[end]); end++)
			;
		fputs(i ? "," : "", stream);
		if (end - i > 1)
			print_family(stream, hosts + i, end - i);
		else
			fputs(hosts[i].name, stream);
	}
	free(hosts);
	return take_text(stream, &text);
}

/* Every second rank of a large job would fill many screens. */
static const char *shorten(const char *list, size_t count)
{
	const char *comma = strlen(list) > LONGEST_LIST ? memrchr(list, ',', LONGEST_LIST) : NULL;

	return comma ? scratch("%.*s,... (%s in all; --json lists them)", (int)(comma - list), list,
			       words_number(count)) : list;
}

const char *ranges_name_ranks(const json_t *ranks)
{
	return scratch("rank%s %s", json_array_size(ranks) == 1 ? "" : "s",
		       shorten(ranges_of_numbers(ranks), json_array_size(ranks)));
}

const char *ranges_name_hosts(const json_t *names)
{
	return shorten(escape(ranges_of_hosts(names)), json_array_size(names));
}
