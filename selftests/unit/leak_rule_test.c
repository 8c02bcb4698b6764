// SPDX-License-Identifier: GPL-2.0
/* Which time lines are a leak, over spans that no guest could wait for. */
#include "diagnose/diagnose.h"
#include "lib/arena.h"
#include "lib/json.h"

#include "lib/harness.h"

#define PAGE	4096
#define NOW	1000003

/* The pins that a site holds, so many seconds after it began. */
typedef uint64_t (*shape)(uint32_t second);

static unsigned int seed;

static bool is_leak(shape pins_at, uint32_t age)
{
	const struct node node = { .page_size = PAGE, .memory = known(1ULL << 40) };
	struct history history = { .second = NOW };
	const struct process process = { .histories = { &history, 1, 1 } };
	json_t *findings = json_array();
	bool found;

	for (uint32_t second = 0; second <= age; second++) {
		history.pins = pins_at(second);
		for (int ring = 0; ring < VMPIN_LINE_RINGS; ring++)
			history.line.pages[ring][(NOW - age + second) / VMPIN_LINE_WIDTH(ring) %
						 VMPIN_LINE_SLOTS] = history.pins * 16;
	}
	history.bytes = history.pins * 16 * PAGE;
	diagnose_process(&node, &process, findings);
	found = json_array_size(findings);
	json_decref(findings);
	arena_release();
	scratch_release();
	return found;
}

static uint64_t steady(uint32_t second)
{
	return 2 * second;
}

static uint64_t steady_after_a_burst(uint32_t second)
{
	return 5000 + second;
}

static uint64_t one_a_minute(uint32_t second)
{
	return second / 60;
}

static uint64_t steady_and_busy(uint32_t second)
{
	return 5 * second + rand_r(&seed) % 6;
}

TEST(steady_growth_is_a_leak_after_20_seconds)
{
	for (uint32_t age = 21; age < 100000; age += age / 7) {
		EXPECT_TRUE(is_leak(steady, age) && is_leak(steady_after_a_burst, age) &&
			    is_leak(steady_and_busy, age))
			TH_LOG("after %u s", age);
		EXPECT_TRUE(age < 700 || is_leak(one_a_minute, age))
			TH_LOG("after %u s", age);
	}
	EXPECT_FALSE(is_leak(steady, 15));
}

static uint64_t burst(uint32_t second)
{
	return 100 * min64(second, 12);
}

static uint64_t filling_for_a_minute(uint32_t second)
{
	return 10 * min64(second, 60);
}

static uint64_t filling_ever_slower(uint32_t second)
{
	return 1000 - (1000 >> min64(second / 4, 20));
}

static uint64_t wavering(uint32_t second)
{
	return 20 + rand_r(&seed) % 100;
}

static uint64_t emptied_each_step(uint32_t second)
{
	return 10 + 10 * (second % 15);
}

static uint64_t a_few_connections(uint32_t second)
{
	return 10 + min64(second / 6, 5);
}

TEST(caches_and_bursts_are_not)
{
	for (uint32_t age = 1; age < 3000; age += 1 + age / 50) {
		EXPECT_FALSE(is_leak(burst, age) || is_leak(filling_ever_slower, age) || is_leak(wavering, age) ||
			     is_leak(emptied_each_step, age) || is_leak(a_few_connections, age))
			TH_LOG("after %u s", age);
		EXPECT_FALSE(age >= 66 && is_leak(filling_for_a_minute, age))
			TH_LOG("after %u s", age);
	}
}

/* Buffers that UCX registered once for each adapter, and has not yet let go. */
static bool pile_is_leak(uint64_t stride)
{
	const struct node node = { .page_size = PAGE };
	struct frame frame = { .object = "/lib/libucs.so" };
	struct site site = { .stack = { .items = &frame, .count = 1 } };
	struct history history = { .site = &site, .pins = 20, .second = NOW };
	struct process process = { .histories = { &history, 1, 1 } };
	json_t *findings = json_array();
	bool found;

	for (uint64_t i = 0; i < history.pins; i++)
		*arena_add(&process.pins) = (struct pin){
			.start = PAGE + i / 2 * stride, .length = PAGE, .owner = "rdma", .site = &site,
			.state = VMPIN_PIN_STALE, .unmapped_pages = 1, .repeated_pages = i % 2,
		};
	diagnose_process(&node, &process, findings);
	found = !strcmp(json_get_text(json_array_get(findings, json_array_size(findings) - 1), "cause"), "pin.leak");
	json_decref(findings);
	arena_release();
	return found;
}

TEST(a_cache_leaks_only_if_it_registers_an_address_anew)
{
	EXPECT_FALSE(pile_is_leak(PAGE));
	EXPECT_TRUE(pile_is_leak(0));
}

TEST_HARNESS_MAIN
