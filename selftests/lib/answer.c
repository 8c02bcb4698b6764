// SPDX-License-Identifier: GPL-2.0
#include "lib/answer.h"

#include <stdlib.h>
#include <string.h>

#include "lib/case.h"
#include "lib/must.h"

json_t *json_at(const json_t *json, const char *path)
{
	size_t length = strcspn(path, ".");
	/* Keys such as sysctl names hold dots themselves. */
	json_t *value = json_object_get(json, path);

	if (value)
		return value;
	if (json_is_array(json))
		value = json_array_get(json, strtoul(path, NULL, 10));
	else
		value = json_object_getn(json, path, length);
	return value && path[length] ? json_at(value, path + length + 1) : value;
}

const char *text_at(const json_t *json, const char *path)
{
	const char *text = json_string_value(json_at(json, path));

	if (!text)
		fail("no string at '%s'", path);
	return text;
}

unsigned long number_at(const json_t *json, const char *path)
{
	const json_t *value = json_at(json, path);

	if (json_is_integer(value))
		return json_integer_value(value);
	if (!json_is_string(value) || strncmp(json_string_value(value), "0x", 2) != 0)
		fail("no number at '%s'", path);
	return strtoul(json_string_value(value), NULL, 16);
}

bool mentions(const json_t *json, const char *text)
{
	char *whole = json_dumps(json, JSON_ENCODE_ANY);
	bool found = whole && strstr(whole, text);

	free(whole);
	return found;
}

static const json_t *list_of(const struct command *command, const char *key)
{
	const json_t *list = json_object_get(command->json, key);

	if (!json_is_array(list))
		fail("the answer has no list of %s", key);
	return list;
}

static bool is_about(const json_t *finding, pid_t pid)
{
	uint64_t start_time = json_integer_value(json_at(finding, "start_time"));

	return json_integer_value(json_at(finding, "pid")) == pid &&
	       (!start_time || start_time >= case_boot_ns());
}

static bool matches(const json_t *finding, const char *cause, pid_t pid)
{
	return (!cause || !strcmp(text_at(finding, "cause"), cause)) &&
	       (!pid || is_about(finding, pid));
}

json_t *find_finding(const struct command *command, const char *cause, pid_t pid)
{
	json_t *finding;
	size_t i;

	json_array_foreach(list_of(command, "findings"), i, finding)
		if (matches(finding, cause, pid))
			return finding;
	return NULL;
}

size_t count_findings(const struct command *command, const char *cause, pid_t pid)
{
	size_t i, count = 0;
	json_t *finding;

	json_array_foreach(list_of(command, "findings"), i, finding)
		count += matches(finding, cause, pid);
	return count;
}

size_t count_alarms(const struct command *command)
{
	size_t i, count = 0;
	json_t *finding;

	json_array_foreach(list_of(command, "findings"), i, finding)
		count += strcmp(text_at(finding, "severity"), "info") != 0;
	return count;
}

json_t *find_mapping(const struct command *command, unsigned long address)
{
	json_t *mapping;
	size_t i;

	json_array_foreach(list_of(command, "maps"), i, mapping)
		if (number_at(mapping, "start") <= address && address < number_at(mapping, "end"))
			return mapping;
	return NULL;
}

json_t *find_pin(const struct command *command, unsigned long address)
{
	json_t *pin;
	size_t i;

	json_array_foreach(list_of(command, "pins"), i, pin)
		if (address - number_at(pin, "start") < number_at(pin, "length"))
			return pin;
	return NULL;
}

bool has_flag(const json_t *mapping, const char *flag)
{
	const json_t *flags = json_at(mapping, "flags");
	json_t *name;
	size_t i;

	must(json_is_array(flags));
	json_array_foreach(flags, i, name)
		if (!strcmp(json_string_value(name), flag))
			return true;
	return false;
}
