// SPDX-License-Identifier: GPL-2.0
/* Soft-iWARP. Until 6.7 it pins and charges by itself, past the functions of the RDMA core. */
#include <sched.h>
#include <sys/mount.h>

#include "lib/other_rdma.h"
#include "lib/pins.h"
#include "lib/query.h"

#define REQUIRE_SIW() REQUIRE_OTHER_RDMA("needs siw")

SCENARIO(registers_over_memlock)
{
	set_limit(RLIMIT_MEMLOCK, 16 * PAGE_BYTES);
	become_user(USER_ID);
	must(!rdma_try_register(map_pages(MIB / PAGE_BYTES), MIB, RDMA_WRITABLE) && errno == ENOMEM);
}

TEST(register_over_memlock)
{
	REQUIRE_SIW();
	struct command *run = run_scenario(registers_over_memlock);
	json_t *finding = find_finding(run, "pin.memlock", ANY_PID);

	ASSERT_NE(NULL, finding);
	EXPECT_EQ(1, count_alarms(run));
	EXPECT_STREQ("rdma", text_at(finding, "evidence.owner"));
	EXPECT_EQ(MIB, number_at(finding, "evidence.asked"));
	EXPECT_EQ(16 * PAGE_BYTES, number_at(finding, "evidence.RLIMIT_MEMLOCK"));
}

SCENARIO(asks_for_a_long_queue)
{
	_exit(!ibv_create_cq(rdma_domain()->context, INT32_MAX, NULL, NULL, 0));
}

TEST(queue_over_the_devices_limit)
{
	REQUIRE_SIW();
	json_t *finding = find_finding(run_scenario(asks_for_a_long_queue), "rdma.limit", ANY_PID);

	ASSERT_NE(NULL, finding);
	EXPECT_STREQ("max_cqe", text_at(finding, "evidence.limit"));
	EXPECT_STREQ("siw0", text_at(finding, "evidence.device"));
}

SCENARIO(registers_an_empty_window)
{
	_exit(!rdma_try_register(NULL, 0, RDMA_WRITABLE));
}

TEST(empty_registration)
{
	REQUIRE_SIW();

	EXPECT_STREQ("empty", text_at(find_finding(run_scenario(registers_an_empty_window), "pin.unpinnable", ANY_PID),
				      "evidence.property"));
}

SCENARIO(may_not_open_the_device)
{
	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(!system("cp -a /dev/infiniband /dev/closed && mount --bind /dev/closed /dev/infiniband && "
		     "chmod 600 /dev/closed/uverbs*"));
	become_user(USER_ID);
	_exit(!ibv_open_device(*ibv_get_device_list(NULL)));
}

TEST(device_node_denied)
{
	REQUIRE_SIW();

	EXPECT_NE(NULL, find_finding(run_scenario(may_not_open_the_device), "rdma.access", ANY_PID));
	must(!system("rm -r /dev/closed"));
}

SCENARIO(probes_inline_size)
{
	struct ibv_cq *queue = ibv_create_cq(rdma_domain()->context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr pair = {
		.send_cq = queue, .recv_cq = queue, .cap = { 1, 1, 1, 1, 1 << 16 }, .qp_type = IBV_QPT_RC
	};

	while (!ibv_create_qp(rdma_domain(), &pair))
		pair.cap.max_inline_data /= 2;
	_exit(1);
}

TEST(a_probe_is_not_blamed)
{
	REQUIRE_SIW();

	EXPECT_EQ(0, count_alarms(run_scenario(probes_inline_size)));
}

static struct ibv_mr *send_step(char *buffer)
{
	must(mmap(buffer, 4 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		  -1, 0) == buffer);
	return rdma_register(buffer, 4 * MIB);
}

TEST(leak_at_one_address)
{
	REQUIRE_SIW();
	char *buffer = map_pages(4 * MIB / PAGE_BYTES);
	uint64_t recorded = status_number(VMPIN_STATUS_NODE_RECORDED);
	struct ibv_mr *regions[50];

	for (size_t i = 0; i < ARRAY_SIZE(regions); i++)
		regions[i] = send_step(buffer);
	must(!munmap(buffer, 4 * MIB));
	struct command *answer = own_pins();

	ASSERT_EQ(ARRAY_SIZE(regions), count_pins(answer));
	EXPECT_FALSE(admits_unexplained(answer));
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
		json_t *pin = json_at(answer->json, text_of("pins.%zu", i));

		EXPECT_EQ(4 * MIB, number_at(pin, "length"));
		EXPECT_STREQ("rdma", text_at(pin, "owner"));
		EXPECT_STREQ("siw0", text_at(pin, "device"));
		EXPECT_STREQ("stale", text_at(pin, "state"));
		EXPECT_TRUE(mentions(json_at(pin, "stack"), "send_step"));
		ASSERT_EQ(0, ibv_dereg_mr(regions[i]));
	}
	EXPECT_EQ(recorded, status_number(VMPIN_STATUS_NODE_RECORDED));
}

static bool load_siw(void)
{
	const char *built = selftests_path("siw.ko");

	if (access(built, F_OK))
		return shell("modprobe -q siw");
	must(shell(text_of("modprobe libcrc32c; insmod '%s'", built)));
	return true;
}

int main(int argc, char **argv)
{
	return run_with_other_rdma(argc, argv, load_siw,
		"rdma link add siw0 type siw netdev $netdev; chmod 666 /dev/infiniband/*",
		"rmmod siw");
}
