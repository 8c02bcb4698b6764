// SPDX-License-Identifier: GPL-2.0
#include "lib/json.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lib/escape.h"
#include "lib/util.h"

json_t *json_text(const char *text)
{
	return text ? json_string_nocheck(escape(text)) : json_null();
}

json_t *json_address(uint64_t address)
{
	char text[sizeof("0x") + 16];

	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	return json_string_nocheck(text);
}

json_t *json_count(uint64_t count)
{
	return json_integer((json_int_t)min64(count, INT64_MAX));
}

json_t *json_maybe(struct maybe number)
{
	return number.known ? json_count(number.value) : json_null();
}

json_t *json_limit(struct maybe limit)
{
	return limit.known && limit.value == UNLIMITED ? json_string("unlimited") :
							 json_maybe(limit);
}

json_t *json_time(uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / NSEC_PER_SEC);
	struct tm utc;
	char date[32];

	strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
	return json_sprintf("%s.%06uZ", date, (unsigned int)(wall_ns % NSEC_PER_SEC / 1000));
}

const char *json_local_time(const char *time)
{
	struct tm parts = {};
	time_t seconds;
	char date[64];

	if (!strptime(time, "%Y-%m-%dT%H:%M:%S", &parts))
		return time;
	seconds = timegm(&parts);
	if (!localtime_r(&seconds, &parts) || !strftime(date, sizeof(date), "%F %T %Z", &parts))
		return time;
	return scratch("%s", date);
}

void json_put(json_t *object, const char *key, json_t *value)
{
	json_object_set_new_nocheck(object, key, value);
}

const char *json_get_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

json_int_t json_get_number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

struct maybe json_as_count(const json_t *value)
{
	return json_is_integer(value) && json_integer_value(value) >= 0 ?
	       known(json_integer_value(value)) : (struct maybe){};
}

uint64_t json_get_time(const json_t *object, const char *key)
{
	const char *text = json_get_text(object, key), *rest;
	struct tm parts = {};
	double fraction = 0;
	uint64_t seconds;
	long zone;

	rest = text ? strptime(text, strchr(text, 'T') ? "%FT%T" : "%F %T", &parts) : NULL;
	if (rest && *rest == '.')
		fraction = strtod(rest, (char **)&rest);
	if (!rest || fraction >= 1 || !strptime(rest, "%z", &parts))
		return 0;
	zone = parts.tm_gmtoff;
	seconds = timegm(&parts) - zone;
	return seconds * NSEC_PER_SEC + (uint64_t)(fraction * 1e6 + 0.1) * 1000;
}

bool json_get_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

void json_sort(json_t *array, int (*compare)(const void *, const void *))
{
	size_t count = json_array_size(array);
	json_t **items = xzalloc(count * sizeof(json_t *));

	for (size_t i = 0; i < count; i++)
		items[i] = json_incref(json_array_get(array, i));
	array_sort(items, count, sizeof(json_t *), compare);
	for (size_t i = 0; i < count; i++)
		json_array_set_new(array, i, items[i]);
	free(items);
}

static int compare_strings(const void *a, const void *b)
{
	return compare_texts(json_string_value(*(json_t *const *)a), json_string_value(*(json_t *const *)b));
}

json_t *json_sorted_keys(const json_t *object)
{
	json_t *keys = json_array(), *value;
	const char *key;

	json_object_foreach((json_t *)object, key, value)
		json_array_append_new(keys, json_string(key));
	json_sort(keys, compare_strings);
	return keys;
}

size_t json_key_index(json_t *indexes, const char *key)
{
	if (!json_object_get(indexes, key))
		json_put(indexes, key, json_count(json_object_size(indexes)));
	return json_get_number(indexes, key);
}

int json_print(const json_t *value, FILE *to)
{
	if (json_dumpf(value, to, JSON_COMPACT) || fputc('\n', to) == EOF || fflush(to))
		return -(errno ?: EIO);
	return 0;
}
