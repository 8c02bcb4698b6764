// SPDX-License-Identifier: GPL-2.0
/* Memory and contexts that belong to a device: GPU buffers, attachments, and a parent's queues. */
#include "lib/gpu.h"
#include "lib/pins.h"
#include "lib/reach.h"
#include "lib/test.h"

static char *make_buffer(const char *kind)
{
	if (!strcmp(kind, "reserved"))
		return gpu_allocate();
	return !strcmp(kind, "mapped") ? fixture_map_as(GPU_DEVICE) : reserve_addresses();
}

SCENARIO(uses_a_buffer)
{
	char *buffer = make_buffer(arg);

	must(!rdma_try_register(buffer, PAGE_BYTES, RDMA_WRITABLE) && errno == EFAULT);
	must(reach(WAY_VM_READ, fork_sleeper(NULL), buffer) == EFAULT);
	truth("address", buffer);
}

static void expect_gpu_causes(struct __test_metadata *_metadata, const char *kind)
{
	struct command *run = run_scenario(uses_a_buffer, .arg = kind);
	json_t *pin = find_finding(run, "pin.gpu-memory", ANY_PID);
	json_t *read = find_finding(run, "ptrace.gpu-memory", ANY_PID);

	ASSERT_NE(NULL, pin);
	ASSERT_NE(NULL, read);
	EXPECT_EQ(truth_of(run, "address"), number_at(pin, "address"));
	EXPECT_EQ(truth_of(run, "address"), number_at(read, "address"));
	EXPECT_CONTAINS(text_at(pin, "fix"), "dma-buf");
}

TEST(a_gpu_buffer_can_be_neither_pinned_nor_read)
{
	REQUIRE_MODULE();
	REQUIRE_RDMA();
	REQUIRE_FIXTURE();
	expect_gpu_causes(_metadata, "reserved");
	expect_gpu_causes(_metadata, "mapped");
}

TEST(reserved_addresses_without_a_gpu_are_not_its_memory)
{
	REQUIRE_MODULE();
	REQUIRE_RDMA();
	struct command *run = run_scenario(uses_a_buffer);

	EXPECT_NE(NULL, find_finding(run, "pin.unpinnable", ANY_PID));
	EXPECT_EQ(NULL, find_finding(run, "pin.gpu-memory", ANY_PID));
	EXPECT_EQ(NULL, find_finding(run, "ptrace.gpu-memory", ANY_PID));
}

static const char *attachment_at(const struct command *maps, const char *address)
{
	json_t *mapping = find_mapping(maps, (unsigned long)address);

	must(mapping);
	return json_string_value(json_at(mapping, "attachment")) ?: "none";
}

TEST(maps_names_attachments)
{
	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	const char *nameless = fixture_map(VMPIN_FIXTURE_XPMEM, 2);
	const char *xpmem = fixture_map_as("/dev/xpmem"), *knem = fixture_map_as("/dev/knem");
	const char *other = fixture_map(VMPIN_FIXTURE_IO, 1);
	struct command *maps = vmpin("maps", "--json", text_of("%d", getpid()));

	EXPECT_STREQ("xpmem", attachment_at(maps, nameless));
	EXPECT_STREQ("xpmem", attachment_at(maps, xpmem));
	EXPECT_STREQ("knem", attachment_at(maps, knem));
	EXPECT_STREQ("none", attachment_at(maps, other));
	EXPECT_STREQ("none", attachment_at(maps, (const char *)maps));
	must(!unlink("/dev/xpmem") && !unlink("/dev/knem"));
}

TEST(on_demand_paging_pins_nothing)
{
	REQUIRE_MODULE();
	REQUIRE_RDMA();
	const size_t length = 8 * PAGE_BYTES;
	char *pages = map_pages(8);
	struct ibv_mr *region = rdma_try_register(pages, length, RDMA_WRITABLE | IBV_ACCESS_ON_DEMAND);

	REQUIRE(region, "needs on-demand paging");
	must(!madvise(pages, length, MADV_DONTNEED));
	struct command *answer = own_pins();

	EXPECT_STREQ("rdma on-demand live", pin_summary(answer, pages, length));
	EXPECT_EQ(0, number_at(answer->json, "totals.0.distinct"));
	EXPECT_FALSE(admits_unexplained(answer));
	ASSERT_EQ(0, ibv_dereg_mr(region));
	EXPECT_EQ(0, count_pins(own_pins()));
}

static int post_send(struct ibv_qp *pair)
{
	struct ibv_send_wr *refused, request = { .opcode = IBV_WR_RDMA_WRITE };

	return ibv_post_send(pair, &request, &refused);
}

SCENARIO(child_posts_a_send)
{
	struct ibv_qp *pair = rdma_loopback();
	pid_t child;

	must(!post_send(rdma_loopback()));
	child = fork();
	if (!child)
		_exit(post_send(pair) != EACCES);
	must(!wait_for(child));
	truth("pid", child);
}

TEST(verbs_refuses_a_child)
{
	REQUIRE_MODULE();
	REQUIRE(!access("/sys/class/infiniband/rxe0", F_OK), "needs Soft-RoCE");
	struct command *run = run_scenario(child_posts_a_send);
	json_t *finding = find_finding(run, "fork.inherited-device", truth_of(run, "pid"));

	ASSERT_NE(NULL, finding);
	EXPECT_TRUE(mentions(finding, "post_send"));
	EXPECT_EQ(1, count_findings(run, "fork.inherited-device", ANY_PID));
}

TEST_HARNESS_MAIN
