// SPDX-License-Identifier: GPL-2.0
#include "cmd/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "lib/util.h"

#define SPACE		" \t\r\n"
#define LARGEST_PID	4194304
#define DAY		86400
#define LONGEST_SPAN	(100.0 * 365 * DAY)
#define NOT_A_TIME "is not a time: try 10m, '1 hour ago', today, '2026-12-25 08:00' or ISO 8601"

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
		return "is not a pid: give a number from 1 to 4194304, as ps shows it";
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
		size_t digits = strspn(text, "0123456789."), letters = 0;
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

static const char *parse_first(const char *text, const char *const *formats, struct tm *parts)
{
	for (; *formats; formats++) {
		struct tm trial = *parts;
		const char *rest = strptime(text, *formats, &trial);

		/* A short year would make a day or a month of something else pass for one. */
		if (rest && trial.tm_year >= 70) {
			*parts = trial;
			return rest;
		}
	}
	return NULL;
}

static const char *parse_day(const char *text, struct tm *parts)
{
	static const char *const formats[] = {
		"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y",
		"%b %d %Y", "%b %d", "%d %b", NULL
	};
	const char *rest = strptime(text, "%a", &(struct tm){});

	if (!strncasecmp(text, "today", strlen("today")))
		return text + strlen("today");
	if (!strncasecmp(text, "yesterday", strlen("yesterday"))) {
		/* Only the calendar moves, so any zone will do. */
		gmtime_r(&(const time_t){ timegm(parts) - DAY }, parts);
		return text + strlen("yesterday");
	}
	return parse_first(rest ? rest + strspn(rest, ", ") : text, formats, parts);
}

static const char *parse_clock(const char *text, struct tm *parts)
{
	static const char *const formats[] = {
		"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M", "%H%M%S", NULL
	};
	const char *rest = parse_first(text, formats, parts);

	if (rest && (*rest == '.' || *rest == ','))
		rest += 1 + strspn(rest + 1, "0123456789");
	return rest;
}

/* date(1) puts the year last, after the zone. Returns the text before it. */
static const char *parse_last_year(const char *text, struct tm *parts)
{
	static const char *const formats[] = { "%Y", NULL };
	const char *space = strrchr(text, ' '), *word = space ? space + 1 : text;

	if (!isdigit((unsigned char)*word) || strlen(word) != strlen("2026") ||
	    !parse_first(word, formats, parts))
		return text;
	return value_trim(scratch("%.*s", (int)(word - text), text));
}

/* @parts starts as the present moment. Returns what is left for a zone, or NULL. */
static const char *parse_day_and_clock(const char *text, struct tm *parts)
{
	const char *rest = parse_day(text, parts), *clock;

	parts->tm_hour = 0;
	parts->tm_min = 0;
	parts->tm_sec = 0;
	parts->tm_isdst = -1;
	clock = parse_clock(rest ? rest + strspn(rest, " Tt_,") : text, parts);
	if (clock)
		return parse_last_year(value_trim(clock), parts);
	return rest ? value_trim(rest) : NULL;
}

static bool parse_offset(const char *zone, long *offset)
{
	struct tm parts = {};
	const char *rest = strptime(zone, "%z", &parts);

	*offset = parts.tm_gmtoff;
	return (rest && !*rest) || !strcasecmp(zone, "UTC") || !strcasecmp(zone, "GMT") ||
	       !strcasecmp(zone, "Z");
}

static const char *parse_date(const char *text, time_t now, time_t *time)
{
	struct tm parts, normal;
	const char *zone;
	long offset;

	zone = parse_day_and_clock(text, localtime_r(&now, &parts));
	if (!zone && !text[strspn(text, "0123456789/.- :")] && strpbrk(text, "/.-"))
		return "could be day or month first: write the date as 2026-12-25";
	if (!zone)
		return NOT_A_TIME;

	if (*zone && parse_offset(zone, &offset)) {
		/* Again, because today may be another day there. */
		parse_day_and_clock(text, gmtime_r(&(const time_t){ now + offset }, &parts));
		normal = parts;
		*time = timegm(&normal) - offset;
	} else if (!*zone || !strcasecmp(zone, tzname[0]) || !strcasecmp(zone, tzname[1])) {
		normal = parts;
		if (*zone)
			normal.tm_isdst = strcasecmp(zone, tzname[0]) != 0;
		*time = mktime(&normal);
	} else if (isalpha((unsigned char)*zone)) {
		return "ends in a word that is not this node's time zone: write UTC, or an offset "
		       "such as +01:00";
	} else {
		return NOT_A_TIME;
	}
	return normal.tm_mday == parts.tm_mday ? NULL : "is not a day of that month";
}

static const char *parse_relative(const char *text, uint64_t *duration)
{
	size_t length = strlen(text);

	if (length > strlen("ago") && !strcasecmp(text + length - strlen("ago"), "ago"))
		text = scratch("%.*s", (int)(length - strlen("ago")), text);
	if (!strncasecmp(text, "a ", 2) || !strncasecmp(text, "an ", 3))
		text = scratch("1%s", strchr(text, ' '));
	return value_parse_duration(text + (*text == '-'), duration);
}

/* Eight digits are a date. */
static bool is_bare_number(const char *text)
{
	const char *rest = text + strspn(text, "0123456789");

	if (*rest == '.')
		return !rest[1 + strspn(rest + 1, "0123456789")];
	return !*rest && strlen(text) != strlen("20261225");
}

const char *value_parse_time(const char *text, uint64_t now, uint64_t *time)
{
	const char *problem;
	uint64_t duration = 0;
	time_t seconds;
	char *end;

	text = value_trim(text);
	if (is_bare_number(text))
		return "needs a unit: write 10m or 2h, or @SECONDS since the epoch";
	problem = strcasecmp(text, "now") ? parse_relative(text, &duration) : NULL;
	if (!problem && text[strspn(text, "0123456789.")]) {
		*time = now - min64(duration, now);
		return NULL;
	}
	if (problem && (strstr(problem, "months") || strstr(problem, "years")))
		return problem;

	if (*text == '@' && isdigit((unsigned char)text[1])) {
		seconds = strtol(text + 1, &end, 10);
		problem = *end && *end != '.' ? "is not a number of seconds" : NULL;
	} else {
		problem = parse_date(text, (time_t)(now / NSEC_PER_SEC), &seconds);
	}
	if (problem)
		return problem;
	if (seconds > (time_t)(now / NSEC_PER_SEC))
		return "lies in the future: check the date and the time zone";
	*time = seconds < 0 ? 0 : seconds * NSEC_PER_SEC;
	return NULL;
}
