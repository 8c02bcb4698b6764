// SPDX-License-Identifier: GPL-2.0
#include "lib/json.h"

#include <errno.h>
#include <inttypes.h>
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
