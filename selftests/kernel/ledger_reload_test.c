// SPDX-License-Identifier: GPL-2.0
/* The ledger when modules come and go, and with its parameters set. */
#include "lib/owner.h"
#include "lib/pins.h"
#include "lib/reload.h"
#include "lib/test.h"

/* These fill 1 MiB, and are fewer than the 4,096 regions of Soft-RoCE in Linux 5.15. */
#define FLOOD 4090
/* Each CPU may go 32 KiB over a quota, so marks take more than that beforehand. */
#define MARKS 2000UL

static bool is_listed(const struct command *answer, const void *start, size_t length,
		      const char *owner, const char *state)
{
	const json_t *pin = find_pin(answer, (unsigned long)start);

	return pin && number_at(pin, "start") == (unsigned long)start &&
	       number_at(pin, "length") == length && !strcmp(text_at(pin, "owner"), owner) &&
	       !strcmp(text_at(pin, "state"), state);
}

static void list_an_older_pin(void)
{
	char *old = map_pages(4), *new = map_pages(2);
	struct held *held = must_pin(any_owner(), old + 8, 3 * PAGE_BYTES);
	struct command *answer;

	module_reload_with("");
	must_pin(any_owner(), new, 100);
	answer = own_pins();
	must(is_listed(answer, old, 4 * PAGE_BYTES, "unknown", "unknown"));
	must(is_listed(answer, new, 100, any_owner()->name, "live"));
	must(json_array_size(json_at(answer->json, "pins")) == 2);
	must(number_at(answer->json, "coverage.pins_not_all_recorded.0") == getpid());
	must(mentions(json_at(answer->json, "coverage.gaps"), "older than the module"));
	release_pin(held);
}

static void name_the_fixture(void)
{
	char *kept = map_pages(3), *released = map_pages(1), *replaced = map_pages(2);
	struct command *answer;

	must(!fixture_pin(kept, 3 * PAGE_BYTES, true) && !fixture_pin(released, PAGE_BYTES, true));
	must(!fixture_pin(replaced, 2 * PAGE_BYTES, true) && !fixture_unpin(released));
	must(!madvise(replaced, PAGE_BYTES, MADV_DONTNEED));
	answer = own_pins();
	must(is_listed(answer, kept, 3 * PAGE_BYTES, VMPIN_FIXTURE_NAME, "live"));
	must(is_listed(answer, replaced, 2 * PAGE_BYTES, VMPIN_FIXTURE_NAME, "stale"));
	must(!find_pin(answer, (unsigned long)released));
	must(mentions(json_at(find_pin(answer, (unsigned long)kept), "stack"), __func__));
}

static void list_unrecorded_pins(void)
{
	list_an_older_pin();
	name_the_fixture();
}

TEST(older_pins_are_unknown_and_drivers_are_named)
{
	REQUIRE_RELOAD();
	REQUIRE_FIXTURE();
	REQUIRE_OWNER(any_owner());
	EXPECT_TRUE(run_and_reload(list_unrecorded_pins));
}

static void flood_the_ledger(void)
{
	char *page = map_pages(1), *marked = map_pages(2 * MARKS);
	struct command *answer;
	unsigned long listed;

	module_reload_with("state_mib=1");
	for (size_t i = 0; i < MARKS; i++)
		must(!madvise(marked + 2 * i * PAGE_BYTES, PAGE_BYTES, MADV_DONTFORK));
	for (size_t i = 0; i < FLOOD; i++)
		rdma_register(page, 1);
	answer = vmpin("pins", "--json", "--by", "site", text_of("%d", getpid()));
	listed = number_at(answer->json, "totals.0.pins");
	must(listed > FLOOD / 2 && listed < FLOOD);
	must(number_at(answer->json, "coverage.details_lost") >= FLOOD - listed);
	must(number_at(answer->json, "totals.0.charged") == FLOOD * PAGE_BYTES);
	must(mentions(json_at(answer->json, "coverage.gaps"), "were dropped"));
}

TEST(quota_drops_detail_and_refuses_nothing)
{
	REQUIRE_RELOAD();
	REQUIRE_RDMA();
	EXPECT_TRUE(run_and_reload(flood_the_ledger));
}

SCENARIO(holds_a_page)
{
	truth("start", must_pin(owner_named(arg), map_pages(1), PAGE_BYTES)->start);
	hold();
}

static bool is_recorded(const struct owner *owner)
{
	struct command *holder = start_scenario(holds_a_page, .arg = owner->name);
	struct command *answer = vmpin("pins", "--json", text_of("%d", holder->pid));

	return is_listed(answer, (void *)truth_of(command_wait(holder), "start"), PAGE_BYTES,
			 owner->name, "live");
}

static const char *state_of_probes(const char *feature)
{
	const char *line = strstr(file_read(DEBUGFS "status"), feature);

	must(line);
	return text_of("%.*s", (int)strcspn(line, "\n"), line);
}

TEST(probes_follow_a_reloaded_vfio)
{
	REQUIRE_OWNER(&vfio_owner);
	ASSERT_EQ(0, run_command("rmmod", "vfio_iommu_type1")->status);
	EXPECT_CONTAINS(state_of_probes("vfio"), "no-provider");
	ASSERT_TRUE(vfio_owner.prepare());
	EXPECT_TRUE(is_recorded(&vfio_owner));
}

TEST(probes_follow_a_reloaded_rdma_stack)
{
	REQUIRE_OWNER(&rdma_owner);
	REQUIRE_DISPOSABLE();
	REQUIRE_SLOW();
	REQUIRE(!access("/sys/class/infiniband/rxe0", F_OK), "needs the guest's Soft-RoCE device");
	EXPECT_EQ(0, run_command("sh", "-ec", "rdma link delete rxe0; "
				 "rmmod rdma_ucm rdma_rxe ib_uverbs")->status);
	EXPECT_CONTAINS(state_of_probes("rdma"), "no-provider");
	ASSERT_EQ(0, run_command("sh", "-ec", "modprobe -a rdma_rxe rdma_ucm; "
				 "rdma link add rxe0 type rxe netdev v0; "
				 "chmod 666 /dev/infiniband/*")->status);
	EXPECT_TRUE(is_recorded(&rdma_owner));
}

TEST_HARNESS_MAIN
