// SPDX-License-Identifier: GPL-2.0
#include "cmd/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "lib/util.h"
#include "source/core/file.h"

#define SPACE		" \t\r\n"
#define DIGITS		"0123456789"
#define LARGEST_PID	4194304
#define DAY		86400
#define LONGEST_SPAN	(100.0 * 365 * DAY)
#define NOT_A_TIME "is not a time that vmpin reads: try 10m, '1 hour ago', today, " \
		   "'2026-12-25 08:00' or ISO 8601"

const char *value_trim(const char *text)
{
	size_t length;

	text += strspn(text, SPACE);
	for (length = strlen(text); length && strchr(SPACE, text[length - 1]); length--)
		;
	return scratch("%.*s", (int)length, text);
}

const char *value_parse_pid(const char *text, pid_t *pid)
{
	unsigned long number;
	char *end;

	text = value_trim(text);
	number = strtoul(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || !number || number > LARGEST_PID)
		return core_is_at(text) ? "is a core file, and no pid: use 'vmpin why --core' or 'vmpin stacks --core'" :
		       "is not a pid: give a number from 1 to 4194304, as ps shows it";
	*pid = (pid_t)number;
	return NULL;
}

static double unit_seconds(const char *word, size_t length)
{
	static const struct {
		const char *names;
		double seconds;
	} units[] = {
		{ " ms msec msecs millisecond milliseconds ", 0.001 },
		{ "  s sec secs second seconds ", 1 },
		{ " m min mins minute minutes ", 60 },
		{ " h hr hrs hour hours ", 3600 },
		{ " d day days ", DAY },
		{ " w week weeks ", 7 * DAY },
		{ " month months ", 30.44 * DAY },
		{ " y year years ", 365.25 * DAY },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strcasestr(units[i].names, scratch(" %.*s ", (int)length, word)))
			return units[i].seconds;
	return 0;
}

const char *value_parse_duration(const char *text, uint64_t *nanoseconds)
{
	static const char problem[] = "is not a length of time: try 500ms, 10s, 5m or 1h";
	double seconds = 0;

	text = value_trim(text);
	do {
		size_t digits = strspn(text, DIGITS "."), letters = 0;
		char *end;
		double number = strtod(scratch("%.*s", (int)digits, text), &end);

		if (!digits || *end)
			return problem;
		text += digits;
		text += strspn(text, SPACE);
		while (isalpha((unsigned char)text[letters]))
			letters++;
		/* systemd reads a lone capital M as months. */
		if (letters == 1 && *text == 'M')
			return "could mean minutes or months: write 'min' or 'months'";
		if (!(unit_seconds(text, letters) > 0))
			return problem;
		seconds += number * unit_seconds(text, letters);
		text += letters;
		text += strspn(text, SPACE);
	} while (*text);

	if (seconds > LONGEST_SPAN)
		return "is more than 100 years";
	*nanoseconds = (uint64_t)(seconds * (double)NSEC_PER_SEC);
	return NULL;
}

/* Parses by the first of the strptime() @formats that fits. Returns the rest of @text, or NULL. */
static const char *parse_first(const char *text, const char *const *formats, struct tm *parts)
{
	for (; *formats; formats++) {
		struct tm trial = *parts;
		const char *rest = strptime(text, *formats, &trial);

		/* "%Y" also takes short numbers, such as the day in 25-12-2026. */
		if (rest && trial.tm_year >= 70) {
			*parts = trial;
			return rest;
		}
	}
	return NULL;
}

/* @parts starts as the current time. Returns the rest of @text, which may name a zone, or NULL. */
static const char *parse_day_and_clock(const char *text, struct tm *parts)
{
	static const char *const days[] = { "%Y-%m-%d", "%Y%m%d", NULL };
	static const char *const clocks[] = { "%H:%M:%S", "%H:%M", "%H%M%S", NULL };
	const char *rest = parse_first(text, days, parts), *clock;

	if (!strncasecmp(text, "today", strlen("today")))
		rest = text + strlen("today");
	if (!strncasecmp(text, "yesterday", strlen("yesterday"))) {
		gmtime_r(&(const time_t){ timegm(parts) - DAY }, parts);
		rest = text + strlen("yesterday");
	}
	parts->tm_hour = 0;
	parts->tm_min = 0;
	parts->tm_sec = 0;
	parts->tm_isdst = -1;
	clock = parse_first(rest ? rest + strspn(rest, " Tt") : text, clocks, parts);
	if (clock && (*clock == '.' || *clock == ','))
		clock += 1 + strspn(clock + 1, DIGITS);
	return clock || rest ? value_trim(clock ?: rest) : NULL;
}

static const char *parse_date(const char *text, time_t now, time_t *time)
{
	struct tm parts, normal, offset = {};
	const char *zone = parse_day_and_clock(text, localtime_r(&now, &parts));

	if (!zone)
		return NOT_A_TIME;
	normal = parts;
	if (!strcasecmp(zone, "UTC") || !strcasecmp(zone, "GMT") || !strcasecmp(zone, "Z") ||
	    !*(strptime(zone, "%z", &offset) ?: "?")) {
		/* Parse again, because "today" may be another day in the stated zone. */
		now += offset.tm_gmtoff;
		parse_day_and_clock(text, gmtime_r(&now, &parts));
		normal = parts;
		*time = timegm(&normal) - offset.tm_gmtoff;
	} else if (!*zone || !strcasecmp(zone, tzname[0]) || !strcasecmp(zone, tzname[1])) {
		if (*zone)
			normal.tm_isdst = strcasecmp(zone, tzname[0]) != 0;
		*time = mktime(&normal);
	} else {
		return !isalpha((unsigned char)*zone) ? NOT_A_TIME :
		       "ends in a word that is not this node's time zone: use the 24-hour clock, "
		       "and UTC or an offset such as +01:00";
	}
	return normal.tm_mday == parts.tm_mday ? NULL : "is not a day of that month";
}

/* Parses "10m", "-10m" or "10 minutes ago". */
static const char *parse_relative(const char *text, uint64_t *duration)
{
	size_t length = strlen(text);

	if (length > strlen("ago") && !strcasecmp(text + length - strlen("ago"), "ago"))
		text = scratch("%.*s", (int)(length - strlen("ago")), text);
	return value_parse_duration(text + (*text == '-'), duration);
}

/* Eight digits are an ISO 8601 date, and not a bare number. */
static bool is_bare_number(const char *text)
{
	const char *rest = text + strspn(text, DIGITS);

	if (*rest == '.')
		return !rest[1 + strspn(rest + 1, DIGITS)];
	return !*rest && strlen(text) != strlen("20261225");
}

const char *value_parse_time(const char *text, uint64_t now, uint64_t *time)
{
	const char *problem;
	uint64_t duration = 0, fraction = 0;
	time_t seconds;
	char *end;

	text = value_trim(text);
	if (is_bare_number(text))
		return "needs a unit: write 10m or 2h, or @SECONDS since the epoch";
	problem = strcasecmp(text, "now") ? parse_relative(text, &duration) : NULL;
	if (!problem && text[strspn(text, DIGITS ".")]) {
		*time = now - min64(duration, now);
		return NULL;
	}
	if (problem && (strstr(problem, "months") || strstr(problem, "years")))
		return problem;

	if (*text == '@' && isdigit((unsigned char)text[1])) {
		seconds = strtol(text + 1, &end, 10);
		if (*end == '.')
			fraction = (uint64_t)(strtod(scratch("0.%.*s", (int)strspn(end + 1, DIGITS), end + 1), NULL) * 1e9);
		problem = *end && *end != '.' ? "is not a number of seconds" : NULL;
	} else {
		problem = parse_date(text, (time_t)(now / NSEC_PER_SEC), &seconds);
	}
	if (problem)
		return problem;
	if (seconds > (time_t)(now / NSEC_PER_SEC))
		return "lies in the future: check the date and the time zone";
	*time = seconds < 0 ? 0 : seconds * NSEC_PER_SEC + fraction;
	return NULL;
}
