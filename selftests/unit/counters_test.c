// SPDX-License-Identifier: GPL-2.0
/* The counts of failures from one scrape to the next, on events made by hand. */
#include <errno.h>
#include <signal.h>

#include "diagnose/counters.h"
#include "lib/arena.h"
#include "lib/harness.h"

#define START (1000 * NSEC_PER_SEC)

static struct module_status module = { .loaded = 1 };
static struct node node = { .page_size = 4096, .module = &module, .time = 2 * START };
static struct events events;
static json_t *memory;

static struct event *add(uint32_t kind, pid_t pid)
{
	static uint64_t last_id;
	struct event *event = arena_add(&events);

	*event = (struct event){
		.id = ++last_id, .kind = kind, .count = 1, .wanted = true, .first_time = START,
		.last_time = START, .actor = { .pid = pid, .tid = pid },
	};
	return event;
}

static void add_crash(pid_t pid)
{
	struct event *event = add(VMPIN_EVENT_KIND_CRASH, pid);

	event->signal = SIGSEGV;
	event->signal_code = SEGV_MAPERR;
	event->address = known(8);
	event->ending_time = START;
	event->ending = SIGSEGV;
}

static struct event *add_refusal(pid_t pid)
{
	struct event *event = add(VMPIN_EVENT_KIND_PIN, pid);

	event->call = VMPIN_CALL_PIN;
	event->error = ENOMEM;
	return event;
}

static void evict_oldest(void)
{
	memmove(events.items, events.items + 1, --events.count * sizeof(*events.items));
}

/* Returns the sum over all causes. */
static json_int_t scrape(void)
{
	json_t *totals, *count;
	json_int_t sum = 0;
	const char *cause;

	memory = memory ?: json_object();
	totals = counters_update(memory, &node, &events);
	json_object_foreach(totals, cause, count)
		sum += json_integer_value(count);
	return sum;
}

TEST(an_evicted_failure_stays_counted_and_its_id_is_forgotten)
{
	add_crash(100);
	EXPECT_EQ(1, scrape());
	EXPECT_EQ(1, scrape());
	evict_oldest();
	add_crash(101);
	EXPECT_EQ(2, scrape());
	EXPECT_EQ(2, json_get_number(json_object_get(memory, "totals"), "crash.fault"));
	EXPECT_EQ(1, json_object_size(json_object_get(memory, "events")));
}

TEST(only_new_repeats_are_added)
{
	add_refusal(100)->count = 3;
	add_refusal(100)->count = 4;
	EXPECT_EQ(7, scrape());
	events.items[1].count = 6;
	evict_oldest();
	EXPECT_EQ(9, scrape());
}

TEST(a_finding_that_turns_to_info_stays_counted)
{
	struct event *refusal = add_refusal(100);

	EXPECT_EQ(1, scrape());
	refusal->flags |= VMPIN_EVENT_RECOVERED;
	EXPECT_EQ(1, scrape());
	refusal->flags = 0;
	EXPECT_EQ(1, scrape());
}

TEST(a_refusal_has_time_for_its_retry)
{
	struct event *refusal = add_refusal(100);

	node.time = START + 1;
	EXPECT_EQ(0, scrape());
	refusal->flags |= VMPIN_EVENT_RECOVERED;
	node.time = 2 * START;
	EXPECT_EQ(0, scrape());
	refusal->flags = 0;
	EXPECT_EQ(1, scrape());
}

TEST(a_death_is_no_new_failure_when_its_cause_is_evicted)
{
	add_refusal(100)->ending_time = START;
	add_crash(100);
	EXPECT_EQ(1, scrape());
	evict_oldest();
	EXPECT_EQ(1, scrape());
}

TEST(a_reload_starts_again)
{
	add_crash(100);
	add_crash(101);
	EXPECT_EQ(2, scrape());
	module.loaded++;
	evict_oldest();
	EXPECT_EQ(1, scrape());
}

TEST_HARNESS_MAIN
