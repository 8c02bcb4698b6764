// SPDX-License-Identifier: GPL-2.0
/* Drivers for hardware that the guest lacks, as fixture/vmpin_vendor.c imitates them. */
#include <fcntl.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl.h>
#include <sys/ioctl.h>

#include "fixture/vmpin_vendor.h"
#include "lib/gpu.h"
#include "lib/other_rdma.h"
#include "lib/pins.h"
#include "lib/query.h"

#define REQUIRE_VENDOR() REQUIRE_OTHER_RDMA("needs Soft-RoCE and the stand-in for vendors' drivers")

#define PAGES 1100
#define DEVICE_ADDRESS ((char *)0x7000000)

/* Beside enum vmpin_vendor_driver, the other things that pin. */
enum { QUEUE = VMPIN_VENDOR_DRIVERS, HFI1 };

static int device(void)
{
	static int fd;

	if (!fd)
		fd = open("/dev/" VMPIN_VENDOR_NAME, O_RDWR | O_CLOEXEC);
	must(fd > 0);
	return fd;
}

/* All of these give 0 or an errno. */
static int by_write(uint32_t command, const void *body, size_t size)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		char body[128];
	} request = { .header = { command, (sizeof(request.header) + size) / 4, 0 } };

	memcpy(request.body, body, size);
	return write(device(), &request, sizeof(request.header) + size) < 0 ? errno : 0;
}

static int call_method(uint16_t object, uint16_t method, const struct ib_uverbs_attr *attrs,
		       uint16_t count)
{
	size_t size = sizeof(struct ib_uverbs_ioctl_hdr) + count * sizeof(*attrs);
	struct ib_uverbs_ioctl_hdr *request = malloc(size);
	int error;

	must(request);
	*request = (struct ib_uverbs_ioctl_hdr){
		.length = size, .object_id = object, .method_id = method, .num_attrs = count,
	};
	memcpy(request->attrs, attrs, count * sizeof(*attrs));
	error = ioctl(device(), RDMA_VERBS_IOCTL, request) ? errno : 0;
	free(request);
	return error;
}

static int by_ioctl(uint32_t command, const void *body, size_t size)
{
	const struct ib_uverbs_attr attrs[] = {
		{ .attr_id = UVERBS_ATTR_WRITE_CMD, .len = 8, .data = command },
		{ .attr_id = UVERBS_ATTR_CORE_IN, .len = size, .data = (uintptr_t)body },
	};

	return call_method(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE, attrs, ARRAY_SIZE(attrs));
}

static int (*send_command)(uint32_t command, const void *body, size_t size) = by_ioctl;

static int register_region(int driver, const char *start, size_t length, uint32_t access)
{
	const struct ib_uverbs_reg_mr order = {
		.start = (uintptr_t)start, .length = length, .hca_va = (uintptr_t)start,
		.pd_handle = driver, .access_flags = access,
	};

	return send_command(IB_USER_VERBS_CMD_REG_MR, &order, sizeof(order));
}

static int create_queue(const char *start, size_t length)
{
	const struct ib_uverbs_create_cq queue = { .cqe = length / VMPIN_VENDOR_ENTRY };
	char order[sizeof(queue) + sizeof(start)];

	memcpy(mempcpy(order, &queue, sizeof(queue)), &start, sizeof(start));
	return send_command(IB_USER_VERBS_CMD_CREATE_CQ, order, sizeof(order));
}

static int receive_buffer(unsigned long command, const char *start, size_t length)
{
	struct hfi1_tid_info buffer = { .vaddr = (uintptr_t)start, .length = length };

	return ioctl(device(), command, &buffer) ? errno : 0;
}

static int pin_through(int way, const char *start, size_t length)
{
	if (way == QUEUE)
		return create_queue(start, length);
	if (way == HFI1)
		return receive_buffer(HFI1_IOCTL_TID_UPDATE, start, length);
	return register_region(way, start, length, RDMA_WRITABLE);
}

static int deregister(const char *start)
{
	const struct ib_uverbs_dereg_mr order = { (uintptr_t)start };

	return by_write(IB_USER_VERBS_CMD_DEREG_MR, &order, sizeof(order));
}

static long recorded_bytes(void)
{
	return (long)status_number(VMPIN_STATUS_NODE_RECORDED);
}

TEST(regions_and_queues_are_listed_until_their_release)
{
	REQUIRE_VENDOR();
	static const int ways[] = {
		VMPIN_VENDOR_MLX5, VMPIN_VENDOR_CORE, VMPIN_VENDOR_USNIC, VMPIN_VENDOR_SIW, QUEUE
	};
	const size_t length = (PAGES - 1) * PAGE_BYTES + VMPIN_VENDOR_ENTRY;
	char *starts[2 * ARRAY_SIZE(ways)];
	long recorded = recorded_bytes();
	struct command *fresh, *moved;

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		send_command = i % 2 ? by_write : by_ioctl;
		starts[i] = map_pages(PAGES) + 128;
		ASSERT_EQ(0, pin_through(ways[i / 2], starts[i], length));
	}
	fresh = own_pins();
	EXPECT_EQ(ARRAY_SIZE(starts), count_pins(fresh));
	EXPECT_FALSE(admits_unexplained(fresh));
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		must(!munmap(starts[i] - 128, PAGE_BYTES));
	moved = own_pins();
	for (size_t i = ARRAY_SIZE(starts); i--;) {
		EXPECT_STREQ("rdma pinned live", pin_summary(fresh, starts[i], length));
		EXPECT_TRUE(mentions(pin_row(fresh, starts[i], length), "pin_through"));
		EXPECT_STREQ("rdma pinned stale", pin_summary(moved, starts[i], length));
		ASSERT_EQ(0, deregister(starts[i]));
		EXPECT_EQ(i * PAGES * PAGE_BYTES, recorded_bytes() - recorded);
	}
}

TEST(a_region_moves_with_its_reregistration)
{
	REQUIRE_VENDOR();
	char *old = map_pages(2), *new = map_pages(3);
	const struct ib_uverbs_rereg_mr order = {
		.mr_handle = (uintptr_t)old, .flags = IBV_REREG_MR_CHANGE_TRANSLATION,
		.start = (uintptr_t)new + 8, .length = 2 * PAGE_BYTES,
		.pd_handle = VMPIN_VENDOR_USNIC, .access_flags = RDMA_WRITABLE,
	};

	ASSERT_EQ(0, pin_through(VMPIN_VENDOR_USNIC, old, 2 * PAGE_BYTES));
	ASSERT_EQ(0, by_ioctl(IB_USER_VERBS_CMD_REREG_MR, &order, sizeof(order)));
	struct command *answer = own_pins();

	EXPECT_EQ(1, count_pins(answer));
	EXPECT_STREQ("rdma pinned live", pin_summary(answer, new + 8, 2 * PAGE_BYTES));
}

TEST(hfi1_keeps_part_of_a_receive_buffer)
{
	REQUIRE_VENDOR();
	const size_t length = (VMPIN_VENDOR_TID_PAGES + 44) * PAGE_BYTES;
	char *buffer = map_pages(length / PAGE_BYTES);
	long recorded = recorded_bytes();

	ASSERT_EQ(0, pin_through(HFI1, buffer, length));
	struct command *answer = own_pins();

	EXPECT_STREQ("hfi1 pinned live", pin_summary(answer, buffer, length));
	EXPECT_EQ(44, number_at(pin_row(answer, buffer, length), "released_pages"));
	EXPECT_FALSE(admits_unexplained(answer));
	ASSERT_EQ(0, receive_buffer(HFI1_IOCTL_TID_FREE, buffer, length));
	EXPECT_EQ(recorded, recorded_bytes());
}

static const struct refusal {
	int way;
	size_t limit_pages, pages;
	bool as_root;
} refusals[] = {
	{ VMPIN_VENDOR_MLX5, 64, 65, false },
	{ VMPIN_VENDOR_USNIC, 64, 66, false },
	{ VMPIN_VENDOR_SIW, 64, 67, false },
	{ VMPIN_VENDOR_UNSEEN, 64, 68, false },
	{ QUEUE, 64, 69, false },
	{ HFI1, 64, 70, false },
	/* With no limit at all the errno is another. */
	{ VMPIN_VENDOR_USNIC, 0, 1, false },
	/* CAP_IPC_LOCK does not help on siw, and hfi1 allows a quarter of the limit at most. */
	{ VMPIN_VENDOR_SIW, 64, 71, true },
	{ HFI1, 64, 17, false },
};

static int provoke(const struct refusal *refusal)
{
	set_limit(RLIMIT_MEMLOCK, refusal->limit_pages * PAGE_BYTES);
	if (!refusal->as_root)
		become_user(USER_ID);
	return pin_through(refusal->way, map_pages(refusal->pages), refusal->pages * PAGE_BYTES);
}

SCENARIO(exceeds_memlock)
{
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		pid_t child = fork();

		if (!child)
			_exit(provoke(&refusals[i]) != (refusals[i].limit_pages ? ENOMEM : EPERM));
		must(!wait_for(child));
		truth(text_of("pid.%zu", i), child);
	}
}

TEST(memlock_is_named_on_every_driver)
{
	REQUIRE_VENDOR();
	struct command *run = run_scenario(exceeds_memlock);

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		json_t *finding = find_finding(run, "pin.memlock", truth_of(run, text_of("pid.%zu", i)));

		EXPECT_NE(NULL, finding)
			TH_LOG("refusal %zu", i);
		if (!finding)
			continue;
		EXPECT_STREQ(refusals[i].way == HFI1 ? "hfi1" : "rdma",
			     text_at(finding, "evidence.owner"));
		EXPECT_EQ(refusals[i].pages * PAGE_BYTES, number_at(finding, "evidence.asked"));
	}
}

SCENARIO(registers_read_only_memory)
{
	char *pages = map_pages(3);

	must(!mprotect(pages + 2 * PAGE_BYTES, PAGE_BYTES, PROT_READ));
	must(pin_through(strtol(arg, NULL, 10), pages, 3 * PAGE_BYTES) == EFAULT);
}

TEST(a_drivers_own_failed_pin_is_explained)
{
	REQUIRE_VENDOR();
	struct command *run = run_scenario(registers_read_only_memory,
					   .arg = text_of("%d", VMPIN_VENDOR_USNIC));

	EXPECT_NE(NULL, find_finding(run, "pin.unpinnable", ANY_PID));
	EXPECT_EQ(1, count_alarms(run));
}

TEST(nothing_unseen_is_ruled_out)
{
	REQUIRE_VENDOR();
	struct command *run = run_scenario(registers_read_only_memory,
					   .arg = text_of("%d", VMPIN_VENDOR_UNSEEN));
	json_t *finding = find_finding(run, ANY_CAUSE, ANY_PID);

	ASSERT_NE(NULL, finding);
	EXPECT_FALSE(mentions(finding, "nor the mapping is to blame"));
	EXPECT_FALSE(mentions(finding, "before any page was pinned"));
	EXPECT_FALSE(mentions(json_at(finding, "evidence.ruled_out"), "the kind of mapping"));

	ASSERT_EQ(0, pin_through(VMPIN_VENDOR_UNSEEN, map_pages(3), 3 * PAGE_BYTES));
	EXPECT_TRUE(admits_unexplained(own_pins()));
}

static int register_dma_buf(size_t length)
{
	const struct ib_uverbs_attr attrs[] = {
		{ .attr_id = UVERBS_ATTR_REG_DMABUF_MR_OFFSET, .len = 8 },
		{ .attr_id = UVERBS_ATTR_REG_DMABUF_MR_LENGTH, .len = 8, .data = length },
		{ .attr_id = UVERBS_ATTR_REG_DMABUF_MR_IOVA, .len = 8,
		  .data = (uintptr_t)DEVICE_ADDRESS },
		{ .attr_id = UVERBS_ATTR_REG_DMABUF_MR_FD, .len = 4, .data = STDIN_FILENO },
		{ .attr_id = UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS, .len = 4, .data = RDMA_WRITABLE },
	};

	return call_method(UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR, attrs, ARRAY_SIZE(attrs));
}

TEST(unpinned_registrations_are_listed_as_what_they_are)
{
	REQUIRE_VENDOR();
	REQUIRE_FIXTURE();
	const uint32_t on_demand = RDMA_WRITABLE | IBV_ACCESS_ON_DEMAND;
	char *paged = map_pages(4), *pinned = map_pages(1), *gpu = gpu_allocate();

	must(!ioctl(device(), VMPIN_VENDOR_CLAIM, gpu));
	ASSERT_EQ(0, pin_through(VMPIN_VENDOR_MLX5, gpu, MIB));
	ASSERT_EQ(0, pin_through(VMPIN_VENDOR_MLX5, pinned, PAGE_BYTES));
	ASSERT_EQ(0, register_region(VMPIN_VENDOR_MLX5, paged, 4 * PAGE_BYTES, on_demand));
	ASSERT_EQ(0, register_region(VMPIN_VENDOR_MLX5, NULL, SIZE_MAX, on_demand));
	ASSERT_EQ(0, register_dma_buf(3 * MIB));
	must(!munmap(paged, 2 * PAGE_BYTES));
	struct command *answer = own_pins();

	EXPECT_EQ(5, count_pins(answer));
	EXPECT_STREQ("rdma peer live", pin_summary(answer, gpu, MIB));
	EXPECT_STREQ("rdma on-demand live", pin_summary(answer, paged, 4 * PAGE_BYTES));
	EXPECT_STREQ("on-demand", text_at(find_pin(answer, 0), "kind"));
	EXPECT_STREQ("rdma dma-buf live", pin_summary(answer, DEVICE_ADDRESS, 3 * MIB));
	EXPECT_EQ(PAGE_BYTES, number_at(answer->json, "totals.0.distinct"));
	EXPECT_FALSE(admits_unexplained(answer));
	EXPECT_EQ(0, count_alarms(vmpin("check", "--json", text_of("%d", getpid()))));

	must(!deregister(gpu) && !deregister(paged) && !deregister(NULL));
	must(!deregister(DEVICE_ADDRESS));
	EXPECT_EQ(1, count_pins(own_pins()));
}

SCENARIO(registers_a_gpu_buffer)
{
	char *gpu = gpu_allocate();

	if (*arg)
		must(!ioctl(device(), VMPIN_VENDOR_CLAIM, gpu));
	truth("error", pin_through(VMPIN_VENDOR_MLX5, gpu, MIB));
}

TEST(gpu_memory_needs_a_peer_client)
{
	REQUIRE_VENDOR();
	REQUIRE_FIXTURE();
	struct command *run = run_scenario(registers_a_gpu_buffer);
	json_t *finding = find_finding(run, "pin.gpu-memory", ANY_PID);

	EXPECT_EQ(EFAULT, truth_of(run, "error"));
	ASSERT_NE(NULL, finding);
	EXPECT_CONTAINS(text_at(finding, "fix"), "peermem");

	run = run_scenario(registers_a_gpu_buffer, .arg = "with a client");
	EXPECT_EQ(0, truth_of(run, "error"));
	EXPECT_EQ(0, count_findings(run, ANY_CAUSE, ANY_PID));
}

static int ask_kfd(void)
{
	return ioctl(device(), VMPIN_VENDOR_KFD) ? errno : 0;
}

SCENARIO(child_uses_the_gpu)
{
	pid_t child;

	must(!ask_kfd());
	child = fork();
	if (!child)
		_exit(ask_kfd() != EBADF);
	must(!wait_for(child));
	truth("pid", child);
}

TEST(kfd_refuses_a_child)
{
	REQUIRE_VENDOR();
	struct command *run = run_scenario(child_uses_the_gpu);

	EXPECT_NE(NULL, find_finding(run, "fork.inherited-device", truth_of(run, "pid")));
	EXPECT_EQ(1, count_findings(run, ANY_CAUSE, ANY_PID));
}

static bool is_built(void)
{
	const char *module = selftests_path(VMPIN_VENDOR_NAME ".ko");

	return !access(module, F_OK) && !setenv("module", module, 1);
}

int main(int argc, char **argv)
{
	return run_with_other_rdma(argc, argv, is_built,
				   "modprobe -r rdma_ucm rdma_rxe ib_uverbs; insmod \"$module\"",
				   "rmmod " VMPIN_VENDOR_NAME);
}
