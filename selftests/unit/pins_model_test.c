// SPDX-License-Identifier: GPL-2.0
/* What the page scan adds to the ledger, and what it must not be taken to show. */
#include "lib/arena.h"
#include "model/pin_index.h"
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

TEST(the_index_finds_what_a_search_of_all_pins_finds)
{
	struct process process = {};

	for (uint64_t count = 0; count < 40; count++) {
		const struct pin_index index = pin_index_of(&process.pins);

		for (uint64_t start = 0; start < 120; start++) {
			const struct pin *found = NULL;
			uint64_t end = start + 1 + start % 3;
			size_t matches = 0;

			array_for_each(pin, &process.pins) {
				if (!pin_overlaps(pin, start, end))
					continue;
				found = pin_index_next(&index, found, start, end);
				ASSERT_EQ(pin, found);
				matches++;
			}
			ASSERT_EQ(NULL, pin_index_next(&index, found, start, end));
			ASSERT_EQ(matches, pin_index_count(&index, start, end));
		}
		recorded(&process, count / 2 * 5, count % 7 ? 1 + count % 4 : 30, "rdma");
	}
}

TEST_HARNESS_MAIN
