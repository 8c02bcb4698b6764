// SPDX-License-Identifier: GPL-2.0
/* Times, lengths of time and pids, as people type them. */
#include <time.h>

#include "cmd/values.h"
#include "lib/util.h"

#include "lib/harness.h"

#define MINUTE	60L
#define HOUR	(60 * MINUTE)
#define DAY	(24 * HOUR)
/* 2026-12-25 00:00 UTC, a Friday. */
#define CHRISTMAS	1798156800L
#define NOW		(CHRISTMAS + 20 * HOUR)

/* Spelled out, so that no time zone database is needed. */
#define BERLIN		"CET-1CEST,M3.5.0,M10.5.0/3"
#define DENVER		"MST7MDT,M3.2.0,M11.1.0"
#define KOLKATA		"IST-5:30"

struct typed {
	const char *zone, *text;
	time_t seconds;
};

static const char *parse_in(const char *zone, const char *text, time_t now, uint64_t *time)
{
	setenv("TZ", zone, 1);
	tzset();
	return value_parse_time(text, now * NSEC_PER_SEC, time);
}

static void expect_times(struct __test_metadata *_metadata, time_t now, const struct typed *typed)
{
	for (; typed->text; typed++) {
		uint64_t time = 0;
		const char *problem = parse_in(typed->zone, typed->text, now, &time);

		EXPECT_EQ(typed->seconds * NSEC_PER_SEC, time)
			TH_LOG("'%s' in %s %s", typed->text, typed->zone, problem ?: "is misread");
	}
}

TEST(relative_times)
{
	expect_times(_metadata, NOW, (const struct typed[]){
		{ "UTC", "now", NOW },
		{ "UTC", "10m", NOW - 10 * MINUTE },
		{ BERLIN, " 10 min\r\n", NOW - 10 * MINUTE },
		{ DENVER, "-10min", NOW - 10 * MINUTE },
		{ "UTC", "1 hour ago", NOW - HOUR },
		{ "UTC", "1 Hour Ago", NOW - HOUR },
		{ "UTC", "1h30m", NOW - 90 * MINUTE },
		{ "UTC", "1.5h", NOW - 90 * MINUTE },
		{ KOLKATA, "2 days 3 hours ago", NOW - 2 * DAY - 3 * HOUR },
		{ "UTC", "1week", NOW - 7 * DAY },
		{ "UTC", "99 years", 0 },
		{}
	});
}

TEST(days_and_clock_times_are_local)
{
	expect_times(_metadata, NOW, (const struct typed[]){
		{ "UTC", "today", CHRISTMAS },
		{ BERLIN, "today", CHRISTMAS - HOUR },
		{ DENVER, "Today", CHRISTMAS + 7 * HOUR },
		{ KOLKATA, "today", CHRISTMAS + DAY - 330 * MINUTE },
		{ BERLIN, "yesterday", CHRISTMAS - DAY - HOUR },
		{ BERLIN, "yesterday 23:30", CHRISTMAS - 90 * MINUTE },
		{ BERLIN, "08:00", CHRISTMAS + 7 * HOUR },
		{ BERLIN, "2026-12-25", CHRISTMAS - HOUR },
		{ BERLIN, "20261225", CHRISTMAS - HOUR },
		{ DENVER, "2026-12-25 08:00", CHRISTMAS + 15 * HOUR },
		{ KOLKATA, "2026-12-25 08:00:30", CHRISTMAS + 150 * MINUTE + 30 },
		{ BERLIN, "2026-12-25 08:00:00 CET", CHRISTMAS + 7 * HOUR },
		{}
	});
}

TEST(a_stated_zone_overrides_the_local_one)
{
	expect_times(_metadata, NOW, (const struct typed[]){
		{ DENVER, "2026-12-25T08:00:00Z", CHRISTMAS + 8 * HOUR },
		{ DENVER, "20261225T080000Z", CHRISTMAS + 8 * HOUR },
		{ BERLIN, "2026-12-25 08:00 UTC", CHRISTMAS + 8 * HOUR },
		{ DENVER, "2026-12-25T08:00:00.123456+05:30", CHRISTMAS + 150 * MINUTE },
		{ KOLKATA, "2026-12-25T08:00-0700", CHRISTMAS + 15 * HOUR },
		{ BERLIN, "@1798156800", CHRISTMAS },
		/* In Kolkata it is the 26th by now. */
		{ KOLKATA, "08:00 UTC", CHRISTMAS + 8 * HOUR },
		{ KOLKATA, "today UTC", CHRISTMAS },
		{}
	});
}

TEST(summer_time)
{
	/* At 01:00 UTC on 2026-10-25, Berlin's clocks went back from 03:00 to 02:00. */
	const time_t change = CHRISTMAS - 61 * DAY + HOUR;

	expect_times(_metadata, change + DAY, (const struct typed[]){
		{ BERLIN, "yesterday", change - 3 * HOUR },
		{ BERLIN, "2026-10-24 12:00", change - 15 * HOUR },
		{ BERLIN, "2026-10-25 02:30 CEST", change - 30 * MINUTE },
		{ BERLIN, "2026-10-25 02:30 CET", change + 30 * MINUTE },
		{}
	});
}

TEST(unclear_times_are_refused_with_the_reason)
{
	static const char *const refusals[][2] = {
		{ "10", "needs a unit" }, { "", "needs a unit" }, { "1.5", "needs a unit" },
		{ "1M", "minutes or months" }, { "03/04/2026", "2026-12-25 08:00" },
		{ "2026-02-30", "not a day of that month" }, { "2026-12-26", "future" },
		{ "tomorrow", "is not a time" }, { "10 parsecs", "is not a time" },
		{ "1.5 parsecs", "is not a time" }, { "25:00", "is not a time" },
		{ "2026-12-25 08:00 EST", "time zone" }, { "@12x", "seconds" },
		{ "999 years", "100 years" }, { "2026-12-24 08:00 PM", "24-hour clock" },
		{ "12-11-2026", "is not a time" }, { "Dec 25 08:00", "is not a time" },
		{ "2026/12/25", "is not a time" }, { "2026-12-25 08:00 2025", "is not a time" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		uint64_t time;
		const char *problem = parse_in(BERLIN, refusals[i][0], NOW, &time) ?: "is accepted";

		EXPECT_NE(NULL, strstr(problem, refusals[i][1]))
			TH_LOG("'%s' %s", refusals[i][0], problem);
	}
}

TEST(lengths_of_time)
{
	uint64_t span;

	EXPECT_EQ(NULL, value_parse_duration("90", &span));
	EXPECT_EQ(90 * NSEC_PER_SEC, span);
	EXPECT_EQ(NULL, value_parse_duration("500ms", &span));
	EXPECT_EQ(500 * NSEC_PER_MSEC, span);
	EXPECT_NE(NULL, value_parse_duration("-1s", &span));
	EXPECT_NE(NULL, value_parse_duration("1.2.3s", &span));
}

TEST(pids)
{
	static const char *const refused[] = { "", "0", "-1", "0x10", "12 13", "4194305", "4294967297" };
	pid_t pid;

	EXPECT_EQ(NULL, value_parse_pid("  04182\r\n", &pid));
	EXPECT_EQ(4182, pid);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		EXPECT_NE(NULL, value_parse_pid(refused[i], &pid));
}

TEST_HARNESS_MAIN
