// SPDX-License-Identifier: GPL-2.0
#include "model/hosts.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/arena.h"
#include "lib/escape.h"
#include "model/words.h"

/* Longer runs of digits are part of the name. */
#define MAX_HOST_DIGITS 9

void hosts_add(struct hosts *hosts, const char *name)
{
	if (name && (!hosts->count || !same_text(hosts->items[hosts->count - 1], name)))
		*arena_add(hosts) = arena_strdup(name);
}

void hosts_add_json(struct hosts *hosts, const json_t *value)
{
	const json_t *item;
	size_t i;

	hosts_add(hosts, json_string_value(value));
	json_array_foreach(value, i, item)
		hosts_add(hosts, json_string_value(item));
}

static int compare_names(const void *a, const void *b)
{
	return compare_texts(*(const char *const *)a, *(const char *const *)b);
}

void hosts_sort(struct hosts *hosts)
{
	array_sort_unique(hosts, compare_names);
}

struct hosts hosts_without(const struct hosts *hosts, const struct hosts *others)
{
	struct hosts rest = {};

	array_for_each(name, hosts) {
		size_t at = partition_point(i, others->count, compare_texts(others->items[i], *name) < 0);

		if (at == others->count || !same_text(others->items[at], *name))
			hosts_add(&rest, *name);
	}
	return rest;
}

struct hosts hosts_of_json(const json_t *value)
{
	struct hosts hosts = {};

	hosts_add_json(&hosts, value);
	hosts_sort(&hosts);
	return hosts;
}

json_t *hosts_json(const struct hosts *hosts)
{
	json_t *names = json_array();

	array_for_each(name, hosts)
		json_array_append_new(names, json_text(*name));
	return names;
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

const char *hosts_list(const struct hosts *names)
{
	size_t count = names->count, end;
	struct host *hosts = xzalloc(count * sizeof(*hosts));
	struct text text;
	FILE *stream = text_open(&text);

	for (size_t i = 0; i < count; i++)
		hosts[i] = split_host(names->items[i]);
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
	return escape(text_close(&text));
}

const char *hosts_name(const struct hosts *hosts)
{
	return words_shorten(hosts_list(hosts), hosts->count);
}
