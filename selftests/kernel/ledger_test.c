// SPDX-License-Identifier: GPL-2.0
/* The ledger lists what each owner pinned, for as long as it is pinned, and adds it up. */
#include <linux/if_xdp.h>
#include <net/if.h>
#include <sched.h>
#include <sys/socket.h>

#include "lib/each_owner.h"
#include "lib/pins.h"
#include "lib/query.h"
#include "lib/reload.h"
#include "lib/test.h"

#define MAX_POLLS 1000

static struct command *pins_of(pid_t pid)
{
	return vmpin("pins", "--json", text_of("%d", pid));
}

static unsigned int pins_in_ledger(pid_t pid)
{
	struct query query;
	unsigned int count;

	must(query_open(&query) && !query_ask(&query, query_request(&query, VMPIN_CMD_GET_PINS, pid)));
	count = query_count(&query, VMPIN_A_PIN);
	query_close(&query);
	return count;
}

static void await_pins_in_ledger(pid_t pid, unsigned int count)
{
	for (int polls = 0; pins_in_ledger(pid) != count; polls++)
		must(polls < MAX_POLLS && !usleep(10000));
}

static struct held *pin_halo(const struct owner *owner)
{
	size_t ragged = owner->whole_pages ? 0 : 100;

	return must_pin(owner, map_pages(8) + PAGE_BYTES + ragged, 5 * PAGE_BYTES + 3 * ragged);
}

static bool is_complete(const struct command *answer)
{
	return json_is_true(json_at(answer->json, "coverage.complete"));
}

/* Whatever was dropped or missed since the load, for any process, stays a gap. */
static bool earlier_cases_left_gaps(void)
{
	return status_number(VMPIN_STATUS_DETAILS_LOST) ||
	       number_at(pins_of(getpid())->json, "coverage.calls_missed");
}

TEST_F(each, lists_the_range_until_its_release)
{
	REQUIRE_OWNER(variant->owner);
	REQUIRE_ROOT();
	bool had_gaps = earlier_cases_left_gaps();
	uint64_t lost = status_number(VMPIN_STATUS_DETAILS_LOST);
	struct held *halo = pin_halo(variant->owner);
	struct held *other = must_pin(variant->owner, map_pages(1), PAGE_BYTES);
	const char *start = text_of("%lx", (unsigned long)halo->start);
	struct command *answer = pins_of(getpid());
	json_t *pin = find_pin(answer, (unsigned long)halo->start);

	EXPECT_EQ(0, answer->status);
	EXPECT_EQ(2, count_pins(answer));
	ASSERT_NE(NULL, pin);
	EXPECT_EQ(getpid(), number_at(pin, "pid"));
	EXPECT_EQ((unsigned long)halo->start, number_at(pin, "start"));
	EXPECT_EQ(halo->length, number_at(pin, "length"));
	EXPECT_STREQ(variant->owner->name, text_at(pin, "owner"));
	EXPECT_STREQ("live", text_at(pin, "state"));
	EXPECT_TRUE(json_is_true(json_at(pin, "writable")));
	EXPECT_TRUE(mentions(json_at(pin, "stack"), "pin_halo"));
	EXPECT_EQ(lost, status_number(VMPIN_STATUS_DETAILS_LOST));
	EXPECT_EQ(!had_gaps, is_complete(answer));
	EXPECT_CONTAINS(file_read(DEBUGFS "pins"), start);

	release_pin(halo);
	await_pins_in_ledger(getpid(), 1);
	EXPECT_EQ(NULL, strstr(file_read(DEBUGFS "pins"), start));
	EXPECT_CONTAINS(file_read(DEBUGFS "pins"), text_of("%lx", (unsigned long)other->start));
}

static void pin_with_every_owner(void)
{
	const struct owner *const owners[] = {
		&rdma_owner, &io_uring_owner, &vfio_owner, &iommufd_owner, &xdp_owner
	};
	size_t pins = 0;

	for (size_t i = 0; i < ARRAY_SIZE(owners); i++) {
		if (!owners[i]->prepare())
			continue;
		pin_halo(owners[i]);
		struct command *answer = pins_of(getpid());

		must(count_pins(answer) == ++pins && is_complete(answer));
	}
	must(pins);
}

/* The process must be younger than the module, or it could have pins that were never seen. */
static void reload_and_pin(void)
{
	pid_t child;

	module_reload_with("");
	child = fork();
	if (!child) {
		pin_with_every_owner();
		_exit(0);
	}
	must(!wait_for(child));
}

TEST(a_fresh_module_gives_a_complete_answer_for_every_owner)
{
	REQUIRE_RELOAD_EVEN_IF_BRIEF();
	EXPECT_TRUE(run_and_reload(reload_and_pin));
}

SCENARIO(holds_a_pin)
{
	truth("start", pin_halo(owner_named(arg))->start);
	hold();
}

/* A pin that was merely unreachable would still be charged. */
static void end_holder(const struct owner *owner, int signal)
{
	struct command *holder = start_scenario(holds_a_pin, .arg = owner->name);
	const char *start = text_of("%lx", truth_of(holder, "start"));
	uint64_t charged = status_number(VMPIN_STATUS_STATE_BYTES);

	must(strstr(file_read(DEBUGFS "pins"), start));
	must(!kill(holder->pid, signal));
	must(command_wait(holder)->status == (signal ? 128 + signal : 0));
	must(!strstr(file_read(DEBUGFS "pins"), start));
	for (int polls = 0; status_number(VMPIN_STATUS_STATE_BYTES) >= charged; polls++)
		must(polls < MAX_POLLS && !usleep(10000));
}

TEST_F(each, forgets_it_at_exit)
{
	REQUIRE_OWNER(variant->owner);
	REQUIRE_ROOT();
	end_holder(variant->owner, 0);
}

TEST_F(each, forgets_it_at_sigkill)
{
	REQUIRE_OWNER(variant->owner);
	REQUIRE_ROOT();
	end_holder(variant->owner, SIGKILL);
}

TEST(names_the_rdma_device_and_the_access)
{
	REQUIRE_OWNER(&rdma_owner);
	const char *page = map_pages(1);

	ASSERT_NE(NULL, rdma_try_register(page, 1, IBV_ACCESS_REMOTE_READ));
	json_t *pin = find_pin(pins_of(getpid()), (unsigned long)page);

	EXPECT_EQ(1, number_at(pin, "length"));
	EXPECT_TRUE(json_is_false(json_at(pin, "writable")));
	EXPECT_STREQ(ibv_get_device_name(rdma_domain()->context->device), text_at(pin, "device"));
}

static void make_ring(int socket, int kind)
{
	const int entries = 8;

	must(!setsockopt(socket, SOL_XDP, kind, &entries, sizeof(entries)));
}

static void bind_socket(int socket, const struct sockaddr_xdp *address)
{
	make_ring(socket, XDP_UMEM_FILL_RING);
	make_ring(socket, XDP_UMEM_COMPLETION_RING);
	make_ring(socket, XDP_RX_RING);
	must(!bind(socket, (const struct sockaddr *)address, sizeof(*address)));
}

TEST(xdp_buffer_lasts_as_long_as_any_socket)
{
	REQUIRE_OWNER(&xdp_owner);
	REQUIRE_DISPOSABLE();
	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	ASSERT_EQ(0, run_command("ip", "link", "add", "near", "up", "type", "veth", "peer", "name",
				 "far")->status);
	struct held *frames = must_pin(&xdp_owner, map_pages(4), 4 * PAGE_BYTES);
	struct held *sentinel = must_pin(&xdp_owner, map_pages(1), PAGE_BYTES);
	int sharer = socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0);
	const struct sockaddr_xdp near = { AF_XDP, XDP_COPY, if_nametoindex("near"), 0, 0 };
	const struct sockaddr_xdp far = {
		AF_XDP, XDP_SHARED_UMEM, if_nametoindex("far"), 0, frames->socket
	};
	unsigned long start = (unsigned long)frames->start;

	bind_socket(frames->socket, &near);
	bind_socket(sharer, &far);
	release_pin(frames);
	release_pin(sentinel);
	await_pins_in_ledger(getpid(), 1);
	EXPECT_STREQ("xdp", text_at(find_pin(pins_of(getpid()), start), "owner"));
	close(sharer);
	await_pins_in_ledger(getpid(), 0);
}

static void leak_buffers(char *pages, size_t count)
{
	for (size_t i = 0; i < count; i++)
		rdma_register(pages + i * PAGE_BYTES, PAGE_BYTES / 4);
}

TEST(groups_by_site_and_reconciles_the_total)
{
	REQUIRE_OWNER(&rdma_owner);
	char *pages = map_pages(40);
	const char *pid = text_of("%d", getpid());

	leak_buffers(pages, 30);
	rdma_register(pages + 28 * PAGE_BYTES, 4 * PAGE_BYTES);
	json_t *answer = vmpin("pins", "--json", "--by", "site", pid)->json;

	EXPECT_EQ(2, json_array_size(json_at(answer, "sites")));
	EXPECT_TRUE(mentions(json_at(answer, "sites.0.stack"), "leak_buffers"));
	EXPECT_EQ(30, number_at(answer, "sites.0.count"));
	EXPECT_EQ(30 * PAGE_BYTES / 4, number_at(answer, "sites.0.bytes"));
	EXPECT_GE(number_at(answer, "sites.0.oldest"), number_at(answer, "sites.0.newest"));
	EXPECT_EQ(1, number_at(answer, "sites.1.count"));
	EXPECT_EQ(4 * PAGE_BYTES, number_at(answer, "sites.1.bytes"));
	EXPECT_EQ(34 * PAGE_BYTES, number_at(answer, "totals.0.charged"));
	EXPECT_EQ(32 * PAGE_BYTES, number_at(answer, "totals.0.distinct"));
	EXPECT_EQ(2 * PAGE_BYTES, number_at(answer, "totals.0.overlap"));
	EXPECT_EQ(0, number_at(answer, "totals.0.uncharged"));
	EXPECT_EQ(0, number_at(answer, "totals.0.unexplained"));
	EXPECT_CONTAINS(vmpin("pins", pid)->out, "31 pins");
}

TEST(total_says_what_vmpin_leaves_out)
{
	REQUIRE_OWNER(&vfio_owner);
	must_pin(&vfio_owner, map_pages(3), 3 * PAGE_BYTES);
	json_t *total = json_at(pins_of(getpid())->json, "totals.0");

	EXPECT_EQ(0, number_at(total, "charged"));
	EXPECT_EQ(3 * PAGE_BYTES, number_at(total, "distinct"));
	EXPECT_EQ(3 * PAGE_BYTES, number_at(total, "uncharged"));
}

/* A page for VmPin to count that the ledger knows nothing of: a huge page is charged whole. */
static void pin_part_of_a_huge_page(void)
{
	char *space = map_pages(2 * PAGE_BYTES / sizeof(long));
	size_t huge = PAGE_BYTES / sizeof(long) * PAGE_BYTES;
	char *start = space + -(unsigned long)space % huge;

	must(!madvise(start, huge, MADV_DONTNEED));
	madvise(start, huge, MADV_HUGEPAGE);
	must_pin(any_owner(), start, PAGE_BYTES);
}

TEST(shared_page_is_listed_only_for_its_pinner)
{
	REQUIRE_OWNER(any_owner());
	char *shared = mmap(NULL, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int ready[2];
	pid_t pinner;
	char byte;

	memset(shared, 1, 2 * PAGE_BYTES);
	ASSERT_EQ(0, pipe(ready));
	pinner = fork();
	if (!pinner) {
		must_pin(any_owner(), shared, 2 * PAGE_BYTES);
		must(write(ready[1], "", 1) == 1);
		pause();
	}
	close(ready[1]);
	ASSERT_EQ(1, read(ready[0], &byte, 1));
	pin_part_of_a_huge_page();
	struct command *mine = pins_of(getpid());

	EXPECT_EQ(NULL, find_pin(mine, (unsigned long)shared));
	EXPECT_EQ(1, count_pins(mine));
	EXPECT_TRUE(mentions(json_at(mine->json, "coverage.notes"), "shared pages"));
	EXPECT_STREQ(any_owner()->name,
		     text_at(find_pin(pins_of(pinner), (unsigned long)shared), "owner"));
}

TEST(an_unseen_drivers_pin_is_unknown)
{
	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	const char *pages = map_pages(6) + PAGE_BYTES;

	ASSERT_EQ(0, fixture_pin_as(&unseen_style, pages, 3 * PAGE_BYTES));
	struct command *answer = pins_of(getpid());

	ASSERT_EQ(1, count_pins(answer));
	EXPECT_EQ((unsigned long)pages, number_at(answer->json, "pins.0.start"));
	EXPECT_EQ(3 * PAGE_BYTES, number_at(answer->json, "pins.0.length"));
	EXPECT_STREQ("unknown", text_at(answer->json, "pins.0.owner"));
	EXPECT_STREQ("unknown", text_at(answer->json, "pins.0.state"));
	EXPECT_EQ(getpid(), number_at(answer->json, "coverage.pins_not_all_recorded.0"));
	EXPECT_TRUE(json_is_false(json_at(answer->json, "coverage.complete")));
}

TEST_HARNESS_MAIN
