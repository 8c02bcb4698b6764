// SPDX-License-Identifier: GPL-2.0
/* The pins of a driver that vmpin has never heard of, in whatever way it makes and releases them. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "lib/pins.h"
#include "lib/query.h"
#include "lib/reload.h"
#include "lib/test.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define HUGE_SIZE huge_page_bytes()
/* More than two batches, and no multiple of one. */
#define PAGES 1100
#define SIZE (PAGES * PAGE_BYTES)
#define FLOOD 5000

#define LIVE VMPIN_FIXTURE_NAME " pinned live"
#define STALE VMPIN_FIXTURE_NAME " pinned stale"

#define REQUIRE_DRIVER() do {	\
	REQUIRE_MODULE();	\
	REQUIRE_FIXTURE();	\
} while (0)

static const struct vmpin_fixture_style styles[] = {
	{ .pin = VMPIN_PIN_FAST },
	/* Slingshot's cxi. */
	{ .pin = VMPIN_PIN_FAST, .unpin = VMPIN_UNPIN_PAGES, .short_term = true },
	/* NVIDIA's driver on x86, and elsewhere. */
	{ .pin = VMPIN_PIN_LOCKED, .unpin = VMPIN_UNPIN_EACH },
	{ .pin = VMPIN_PIN_LOCKED, .unpin = VMPIN_UNPIN_EACH, .short_term = true },
	{ .pin = VMPIN_PIN_UNLOCKED, .pin_batch = 512, .unpin = VMPIN_UNPIN_CLEAN },
	{ .pin = VMPIN_PIN_REMOTE, .pin_batch = 512, .unpin = VMPIN_UNPIN_DIRTY, .charged = true },
	{ .pin_batch = 512, .unpin = VMPIN_UNPIN_RUNS },
	{ .pin_batch = 1, .unpin = VMPIN_UNPIN_EACH, .unpin_batch = 1, .order = VMPIN_BACKWARDS },
	{ .pin_batch = 1, .short_term = true, .unpin_batch = 1, .order = VMPIN_SHUFFLED },
	{ .unpin = VMPIN_UNPIN_CLEAN, .unpin_batch = 100, .order = VMPIN_SHUFFLED },
};

static const struct vmpin_fixture_style plain, in_pieces = {
	.pin_batch = 100, .unpin = VMPIN_UNPIN_EACH, .unpin_batch = 1, .order = VMPIN_SHUFFLED,
};

/* Unlike a listing, this does not make the module check its pins against the pages. */
static long recorded_bytes(void)
{
	return (long)status_number(VMPIN_STATUS_NODE_RECORDED);
}

/* NULL if the kernel lacks that style's function. */
static char *pin_halo(const struct vmpin_fixture_style *style)
{
	char *halo = map_pages(PAGES);
	int error = fixture_pin_as(style, halo, SIZE);

	must(!error || error == EOPNOTSUPP);
	return error ? NULL : halo;
}

TEST(each_style_is_listed_whole_goes_stale_and_leaves)
{
	REQUIRE_DRIVER();
	long recorded = recorded_bytes(), pinned = node_pinned_bytes();
	char *halos[ARRAY_SIZE(styles)];
	struct command *fresh, *moved;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(styles); i++)
		count += !!(halos[i] = pin_halo(&styles[i]));
	EXPECT_EQ(count * SIZE, node_pinned_bytes() - pinned);
	EXPECT_EQ(count * SIZE, recorded_bytes() - recorded);
	fresh = own_pins();
	EXPECT_EQ(count, count_pins(fresh));
	EXPECT_FALSE(admits_unexplained(fresh));

	for (size_t i = 0; i < ARRAY_SIZE(styles); i++)
		must(!halos[i] || !madvise(halos[i] + SIZE - PAGE_BYTES, PAGE_BYTES, MADV_DONTNEED));
	moved = own_pins();
	for (size_t i = 0; i < ARRAY_SIZE(styles); i++) {
		if (!halos[i])
			continue;
		EXPECT_STREQ(LIVE, pin_summary(fresh, halos[i], SIZE));
		EXPECT_TRUE(mentions(json_at(pin_row(fresh, halos[i], SIZE), "stack"), "pin_halo"));
		EXPECT_STREQ(STALE, pin_summary(moved, halos[i], SIZE));

		long before = recorded_bytes();

		ASSERT_EQ(0, fixture_unpin(halos[i]));
		EXPECT_EQ(SIZE, before - recorded_bytes())
			TH_LOG("style %zu", i);
	}
	EXPECT_EQ(0, count_pins(own_pins()));
	EXPECT_EQ(pinned, node_pinned_bytes());
}

TEST(a_request_that_fails_halfway_leaves_nothing)
{
	REQUIRE_DRIVER();
	char *pages = map_pages(PAGES);
	long recorded = recorded_bytes();

	ASSERT_EQ(EFAULT, fixture_pin_as(&in_pieces, pages, SIZE + PAGE_BYTES));
	EXPECT_EQ(recorded, recorded_bytes());
}

TEST(adjacent_requests_stay_apart)
{
	REQUIRE_DRIVER();
	const size_t part = 200 * PAGE_BYTES;
	char *pages = map_pages(600);

	for (size_t i = 0; i < 3; i++)
		must(!fixture_pin_as(&in_pieces, pages + i * part, part));
	ASSERT_EQ(0, fixture_unpin(pages + part));
	struct command *answer = own_pins();

	EXPECT_EQ(2, count_pins(answer));
	EXPECT_STREQ(LIVE, pin_summary(answer, pages, part));
	EXPECT_STREQ(LIVE, pin_summary(answer, pages + 2 * part, part));
}

static void release_among_overlaps(struct __test_metadata *_metadata,
				   const struct vmpin_fixture_style *style)
{
	char *pages = map_pages(PAGES), *inner = pages + 300 * PAGE_BYTES;
	char *tail = pages + 500 * PAGE_BYTES;
	long recorded = recorded_bytes();
	struct command *answer;

	must(!fixture_pin_as(style, pages, SIZE) && !fixture_pin_as(style, pages, SIZE));
	must(!fixture_pin_as(style, inner, 400 * PAGE_BYTES));
	must(!fixture_pin_as(style, tail, 600 * PAGE_BYTES));
	must(!fixture_unpin(inner) && !fixture_unpin(pages));
	EXPECT_EQ(SIZE + 600 * PAGE_BYTES, recorded_bytes() - recorded);
	answer = own_pins();
	EXPECT_EQ(2, count_pins(answer));
	EXPECT_STREQ(LIVE, pin_summary(answer, pages, SIZE));
	EXPECT_STREQ(LIVE, pin_summary(answer, tail, 600 * PAGE_BYTES));
	must(!fixture_unpin(pages) && !fixture_unpin(tail));
	EXPECT_EQ(recorded, recorded_bytes());
}

TEST(overlapping_pins_leave_one_by_one)
{
	REQUIRE_DRIVER();
	release_among_overlaps(_metadata, &plain);
	release_among_overlaps(_metadata, &(struct vmpin_fixture_style){ .unpin = VMPIN_UNPIN_EACH });
}

/* Nothing says which pin such a release means, but the sum is right and nothing stays. */
TEST(overlapping_pins_add_up_in_any_order)
{
	REQUIRE_DRIVER();
	char *pages = map_pages(PAGES), *inner = pages + 300 * PAGE_BYTES;
	long recorded = recorded_bytes();

	must(!fixture_pin_as(&in_pieces, pages, SIZE));
	must(!fixture_pin_as(&in_pieces, inner, 400 * PAGE_BYTES) && !fixture_unpin(pages));
	EXPECT_EQ(400 * PAGE_BYTES, recorded_bytes() - recorded);
	must(!fixture_unpin(inner));
	EXPECT_EQ(recorded, recorded_bytes());
}

TEST(a_leak_at_one_address_is_many_pins)
{
	REQUIRE_DRIVER();
	char *buffer = map_pages(4 * MIB / PAGE_BYTES);
	long recorded = recorded_bytes();

	for (int i = 0; i < 50; i++) {
		must(mmap(buffer, 4 * MIB, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
			  0) == buffer);
		must(!fixture_pin_as(&plain, buffer, 4 * MIB));
	}
	for (int i = 0; i < 20; i++)
		must(!fixture_unpin(buffer));
	EXPECT_EQ(30 * (4 * MIB), recorded_bytes() - recorded);
	struct command *answer = own_pins();

	ASSERT_EQ(30, count_pins(answer));
	for (int i = 0; i < 30; i++) {
		json_t *pin = json_at(answer->json, text_of("pins.%d", i));

		EXPECT_EQ(4 * MIB, number_at(pin, "length"));
		EXPECT_STREQ(i < 29 ? "stale" : "live", text_at(pin, "state"));
	}
}

TEST(pages_that_were_given_back_may_move)
{
	REQUIRE_DRIVER();
	char *pages = pin_halo(&in_pieces), *tail = pages + SIZE - 30 * PAGE_BYTES;

	ASSERT_EQ(0, fixture_trim(pages, 600 * PAGE_BYTES));
	ASSERT_EQ(0, fixture_trim(tail, 30 * PAGE_BYTES));
	must(!munmap(tail, 30 * PAGE_BYTES));
	struct command *answer = own_pins();

	EXPECT_EQ(630, number_at(pin_row(answer, pages, SIZE), "released_pages"));
	EXPECT_STRNE("stale", text_at(pin_row(answer, pages, SIZE), "state"));
	EXPECT_FALSE(admits_unexplained(answer));
	ASSERT_EQ(0, fixture_unpin(pages));
	EXPECT_EQ(0, count_pins(own_pins()));
}

static char *map_huge(int flags)
{
	char *space = mmap(NULL, 3 * HUGE_SIZE, READ_WRITE, MAP_ANONYMOUS | flags, -1, 0);

	must(space != MAP_FAILED);
	madvise(space, 3 * HUGE_SIZE, MADV_HUGEPAGE);
	return space + -(unsigned long)space % HUGE_SIZE;
}

TEST(huge_and_shared_pages_are_followed)
{
	REQUIRE_DRIVER();
	set_sysctl("vm.nr_hugepages", "6");
	char *starts[4] = {
		map_huge(MAP_PRIVATE), map_huge(MAP_PRIVATE | MAP_HUGETLB), map_huge(MAP_SHARED),
		map_huge(MAP_SHARED | MAP_HUGETLB),
	};
	const size_t offset = 7 * PAGE_BYTES, size = HUGE_SIZE + 20 * PAGE_BYTES;
	long recorded = recorded_bytes();

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		ASSERT_EQ(0, fixture_pin_as(&in_pieces, starts[i] + offset, size));
	struct command *answer = own_pins();

	EXPECT_EQ(ARRAY_SIZE(starts), count_pins(answer));
	EXPECT_FALSE(admits_unexplained(answer));
	for (size_t i = ARRAY_SIZE(starts); i--;) {
		EXPECT_STREQ(LIVE, pin_summary(answer, starts[i] + offset, size));
		ASSERT_EQ(0, fixture_unpin(starts[i] + offset));
		EXPECT_EQ(i * size, recorded_bytes() - recorded);
	}
}

/* Its file is closed when it has no address space any more. */
TEST(an_exit_releases_shared_pages)
{
	REQUIRE_DRIVER();
	char *pages = mmap(NULL, 4 * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	long recorded = recorded_bytes();
	pid_t child = fork();

	if (!child)
		_exit(fixture_pin(pages, 4 * PAGE_BYTES, true));
	ASSERT_EQ(0, wait_for(child));
	EXPECT_EQ(recorded, recorded_bytes());
}

TEST(a_pin_with_unwritten_pages_leaves)
{
	REQUIRE_DRIVER();
	char *pages = map_pages(8);
	long recorded = recorded_bytes();

	must(!madvise(pages + 2 * PAGE_BYTES, 3 * PAGE_BYTES, MADV_DONTNEED));
	ASSERT_EQ(0, fixture_pin(pages, 8 * PAGE_BYTES, false));
	EXPECT_TRUE(json_is_false(json_at(pin_row(own_pins(), pages, 8 * PAGE_BYTES), "writable")));
	ASSERT_EQ(0, fixture_unpin(pages));
	EXPECT_EQ(recorded, recorded_bytes());
}

static void transfer(int disk, char *buffer)
{
	const struct iovec local = { map_pages(MIB / PAGE_BYTES), MIB }, remote = { buffer, MIB };

	must(pwrite(disk, buffer, MIB, 0) == MIB && pread(disk, buffer, MIB, 0) == MIB);
	must(process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == MIB);
}

TEST(transfers_neither_add_nor_remove_a_pin)
{
	REQUIRE_DRIVER();
	REQUIRE(!run_command("modprobe", "brd", "rd_nr=1")->status, "needs a RAM disk");
	int disk = open("/dev/ram0", O_RDWR | O_DIRECT);
	char *pinned = pin_halo(&plain);
	long recorded = recorded_bytes();

	transfer(disk, pinned);
	transfer(disk, map_pages(PAGES));
	EXPECT_EQ(recorded, recorded_bytes());
	struct command *answer = own_pins();

	EXPECT_EQ(1, count_pins(answer));
	EXPECT_STREQ(LIVE, pin_summary(answer, pinned, SIZE));
	close(disk);
	run_command("rmmod", "brd");
}

static struct command *own_check(void)
{
	return vmpin("check", "--json", text_of("%d", getpid()));
}

static void evade(struct __test_metadata *_metadata, bool charged)
{
	struct vmpin_fixture_style style = unseen_style;
	char *pages;

	style.charged = charged;
	pages = pin_halo(&style);
	EXPECT_TRUE(admits_unexplained(own_pins()));
	EXPECT_TRUE(admits_unexplained(own_check()));
	/* Now no scan of the process can find them either. */
	must(!munmap(pages, SIZE));
	EXPECT_TRUE(admits_unexplained(own_pins()));
	EXPECT_TRUE(admits_unexplained(own_check()));

	ASSERT_EQ(0, fixture_unpin(pages));
	EXPECT_FALSE(admits_unexplained(own_check()));
	/* Whatever was dropped since the load, for any process, stays a gap. */
	EXPECT_EQ(!status_number(VMPIN_STATUS_DETAILS_LOST),
		  json_is_true(json_at(own_pins()->json, "coverage.complete")));
}

TEST(a_driver_that_evades_and_charges_makes_a_gap)
{
	REQUIRE_DRIVER();
	evade(_metadata, true);
}

TEST(a_driver_that_evades_and_charges_nothing_makes_a_gap)
{
	REQUIRE_DRIVER();
	evade(_metadata, false);
}

/* It pins by memfd_pin_folios(), which has no address to list. */
TEST(udmabuf_makes_a_gap_while_it_pins)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	int device = open("/dev/udmabuf", O_RDWR), memory = memfd_create("lent", MFD_ALLOW_SEALING);

	REQUIRE(device >= 0, "needs udmabuf");
	const struct udmabuf_create order = { .memfd = memory, .size = SIZE };
	long pinned = node_pinned_bytes();

	must(!ftruncate(memory, SIZE) && !fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK));
	int buffer = ioctl(device, UDMABUF_CREATE, &order);

	ASSERT_LE(0, buffer);
	REQUIRE(node_pinned_bytes() > pinned, "needs a udmabuf that pins");
	EXPECT_TRUE(admits_unexplained(own_pins()));
	close(buffer);
	EXPECT_FALSE(admits_unexplained(own_pins()));
}

static void flood_the_ledger(void)
{
	char *pages = map_pages(FLOOD);
	struct command *answer;
	unsigned long listed;

	module_reload_with("state_mib=1");
	for (size_t i = 0; i < FLOOD; i++)
		must(!fixture_pin(pages + i * PAGE_BYTES, PAGE_BYTES, true));
	listed = recorded_bytes() / PAGE_BYTES;
	must(listed > 0 && listed < FLOOD);
	answer = vmpin("pins", "--json", "--by", "site", text_of("%d", getpid()));
	must(number_at(answer->json, "coverage.details_lost") >= FLOOD - listed);
	must(json_is_false(json_at(answer->json, "coverage.complete")));
	for (size_t i = 0; i < FLOOD; i++)
		must(!fixture_unpin(pages + i * PAGE_BYTES));
	must(!recorded_bytes());
}

TEST(a_full_ledger_counts_its_loss_and_refuses_nothing)
{
	REQUIRE_RELOAD();
	REQUIRE_FIXTURE();
	EXPECT_TRUE(run_and_reload(flood_the_ledger));
}

TEST_HARNESS_MAIN
