// SPDX-License-Identifier: GPL-2.0
/* What the page scan adds to the ledger, and what it must not be taken to show. */
#include "arena.h"
#include "model/pins.h"

#include "lib/harness.h"

#define PAGE 4096UL
#define HUGE (512 * PAGE)
#define PRIVATE (16 * HUGE)
#define SHARED (32 * HUGE)

static void scanned(struct process *process, uint64_t start, uint64_t size, uint32_t flags)
{
	*arena_add(&process->pinned) = (struct pinned_range){ start, start + size, flags };
}

static void recorded(struct process *process, uint64_t start, uint64_t size, char *owner)
{
	*arena_add(&process->pins) = (struct pin){
		.start = start, .length = size, .owner = owner, .time = known(1),
	};
	process->usage.pin_bytes.value += size;
}

TEST(rest_of_a_huge_page_is_no_second_pin)
{
	struct process process = { .usage = { .vm_pin = known(HUGE), .pins_complete = true } };

	recorded(&process, PRIVATE + PAGE, PAGE, "io_uring");
	scanned(&process, PRIVATE, HUGE, VMPIN_PINNED_UPPER_BOUND);
	scanned(&process, SHARED, PAGE, VMPIN_PINNED_SHARED);
	EXPECT_EQ(PAGE, pins_add_unknown(&process, PAGE));
	EXPECT_EQ(1, process.pins.count);
}

static size_t listed_beside_an_older_pin(uint64_t vm_pin)
{
	struct process process = { .usage.vm_pin = known(vm_pin) };

	scanned(&process, PRIVATE, 4 * PAGE, 0);
	scanned(&process, SHARED, PAGE, VMPIN_PINNED_SHARED);
	pins_add_unknown(&process, PAGE);
	return process.pins.count;
}

TEST(shared_page_is_listed_only_if_vmpin_has_room_for_it)
{
	EXPECT_EQ(1, listed_beside_an_older_pin(4 * PAGE));
	EXPECT_EQ(2, listed_beside_an_older_pin(5 * PAGE));
}

TEST_HARNESS_MAIN
