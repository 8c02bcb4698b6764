// SPDX-License-Identifier: GPL-2.0
/* RDMA calls other than registrations that fail, and those that are made to fail. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/identity.h"
#include "lib/rdma.h"
#include "lib/test.h"

#define GAVE_UP		3
#define NODE		"/dev/infiniband/uverbs0"
#define CGROUP		"/sys/fs/cgroup/verbs_test"
#define SMALL		((struct ibv_qp_cap){ 1, 1, 1, 1, 0 })

/* The guest's GID table is known. */
#define REQUIRE_SOFT_ROCE() do {							\
	REQUIRE_MODULE();								\
	REQUIRE_DISPOSABLE();								\
	REQUIRE(!access("/sys/class/infiniband/rxe0", F_OK), "needs Soft-RoCE");	\
} while (0)

static struct ibv_device_attr device_limits(void)
{
	struct ibv_device_attr limits;

	must(!ibv_query_device(rdma_domain()->context, &limits));
	return limits;
}

static struct ibv_qp *new_pair(struct ibv_qp_cap size, int entries)
{
	struct ibv_cq *queue = ibv_create_cq(rdma_domain()->context, entries, NULL, NULL, 0);

	return !queue ? NULL : ibv_create_qp(rdma_domain(), &(struct ibv_qp_init_attr){
		.send_cq = queue, .recv_cq = queue, .cap = size, .qp_type = IBV_QPT_RC });
}

static int connect_pair(struct ibv_qp *pair, int gid_index, const char *peer)
{
	struct ibv_qp_attr to = {
		.qp_state = IBV_QPS_INIT, .port_num = 1, .path_mtu = IBV_MTU_1024, .dest_qp_num = pair->qp_num,
		.ah_attr = { .is_global = 1, .port_num = 1, .grh = { .sgid_index = gid_index, .hop_limit = 64 } },
	};

	must(inet_pton(AF_INET6, peer, &to.ah_attr.grh.dgid) == 1);
	must(!ibv_modify_qp(pair, &to, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	to.qp_state = IBV_QPS_RTR;
	return ibv_modify_qp(pair, &to, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
					IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
}

static void give_up_if(bool failed)
{
	_exit(failed ? GAVE_UP : 0);
}

static json_t *only_error(const struct command *run, const char *cause)
{
	json_t *finding = find_finding(run, cause, ANY_PID);

	must(finding && count_alarms(run) == 1 && !strcmp(text_at(finding, "severity"), "error"));
	return finding;
}

SCENARIO(asks_for_too_much)
{
	struct ibv_device_attr limits = device_limits();
	struct ibv_qp_cap size = SMALL;

	if (!strcmp(arg, "max_srq_wr"))
		give_up_if(!ibv_create_srq(rdma_domain(), &(struct ibv_srq_init_attr){
			.attr = { limits.max_srq_wr + 1, 1, 0 } }));
	size.max_send_wr += strcmp(arg, "max_qp_wr") ? 0 : limits.max_qp_wr;
	size.max_recv_sge += strcmp(arg, "max_sge") ? 0 : limits.max_sge;
	give_up_if(!new_pair(size, strcmp(arg, "max_cqe") ? 1 : limits.max_cqe + 1));
}

TEST(a_size_over_an_attribute_is_named)
{
	REQUIRE_SOFT_ROCE();
	static const char *const limits[] = { "max_cqe", "max_qp_wr", "max_sge", "max_srq_wr" };

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		json_t *finding = only_error(run_scenario(asks_for_too_much, .arg = limits[i]), "rdma.limit");

		EXPECT_STREQ(limits[i], text_at(finding, "evidence.limit"));
		EXPECT_EQ(number_at(finding, "evidence.allowed") + 1, number_at(finding, "evidence.asked"));
		EXPECT_STREQ("rxe0", text_at(finding, "evidence.device"));
		EXPECT_TRUE(mentions(json_at(finding, "evidence.stack"), "asks_for_too_much"));
	}
}

SCENARIO(fills_its_cgroup)
{
	file_write(CGROUP "/cgroup.procs", "0");
	give_up_if(!new_pair(SMALL, 1));
}

TEST(the_rdma_cgroup_is_named)
{
	REQUIRE_SOFT_ROCE();
	REQUIRE(strstr(file_read("/sys/fs/cgroup/cgroup.controllers"), "rdma"), "needs the rdma cgroup");
	json_t *finding;

	file_write("/sys/fs/cgroup/cgroup.subtree_control", "+rdma");
	must(!mkdir(CGROUP, 0755));
	file_write(CGROUP "/rdma.max", "rxe0 hca_object=2");
	finding = only_error(run_scenario(fills_its_cgroup), "rdma.limit");
	/* If a cgroup goes with a limit set, some kernels crash when the device goes. */
	file_write(CGROUP "/rdma.max", "rxe0 hca_object=max");
	rmdir(CGROUP);
	EXPECT_STREQ("hca_object", text_at(finding, "evidence.limit"));
	EXPECT_STREQ("/verbs_test", text_at(finding, "evidence.cgroup"));
	EXPECT_EQ(2, number_at(finding, "evidence.allowed"));
}

static const struct {
	const char *problem, *peer;
	int gid_index;
} bad_paths[] = {
	{ "empty GID", "::ffff:192.0.2.1", 7 },
	{ "GID of another family", "::ffff:192.0.2.1", 0 },
	{ "link-local GID", "fe80::1234", 0 },
	{ "no route", "::ffff:198.51.100.7", 1 },
};

SCENARIO(connects_badly)
{
	size_t i = strtoul(arg, NULL, 10);
	struct ibv_qp *pair = new_pair(SMALL, 1);
	int error = connect_pair(pair, bad_paths[i].gid_index, bad_paths[i].peer);

	/* Cleaning up is no successful retry. */
	must(!ibv_modify_qp(pair, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RESET }, IBV_QP_STATE));
	give_up_if(error);
}

TEST(a_bad_path_is_named_with_an_index_that_serves)
{
	REQUIRE_SOFT_ROCE();

	for (size_t i = 0; i < ARRAY_SIZE(bad_paths); i++) {
		json_t *finding = only_error(run_scenario(connects_badly, .arg = text_of("%zu", i)), "rdma.address");
		const char *problem = text_at(finding, "evidence.problem");

		/* A kernel may look for a peer without a route on the port's own link. */
		EXPECT_STREQ(bad_paths[i].problem, strcmp(problem, "no neighbour") ? problem : "no route");
		EXPECT_EQ(bad_paths[i].gid_index != 1, mentions(json_at(finding, "fix"), "index 1, which holds 192.0.2.1"));
	}
	EXPECT_EQ(0, connect_pair(new_pair(SMALL, 1), 1, "::ffff:192.0.2.1"));
}

SCENARIO(resolves_a_stranger)
{
	struct sockaddr_in peer = { .sin_family = AF_INET, .sin_port = htons(7471), .sin_addr = { inet_addr(arg) } };
	struct rdma_cm_id *id;

	must(!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	give_up_if(rdma_resolve_addr(id, NULL, (struct sockaddr *)&peer, 200) || rdma_resolve_route(id, 200));
}

TEST(the_connection_manager_names_the_peer)
{
	REQUIRE_SOFT_ROCE();
	static const char *const peers[] = { "192.0.2.77", "198.51.100.7" };

	for (size_t i = 0; i < ARRAY_SIZE(peers); i++)
		EXPECT_STREQ(peers[i], text_at(only_error(run_scenario(resolves_a_stranger, .arg = peers[i]),
							  "rdma.address"), "evidence.peer"));
	EXPECT_EQ(0, count_alarms(run_scenario(resolves_a_stranger, .arg = "192.0.2.1")));
}

static void keep_node_to_root(void)
{
	struct stat node;

	must(!stat(NODE, &node) && !unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(!mount("none", "/dev/infiniband", "tmpfs", 0, NULL) && !mknod(NODE, S_IFCHR | 0600, node.st_rdev));
}

SCENARIO(opens_as_a_user)
{
	become_user(USER_ID);
	give_up_if(!ibv_open_device(*ibv_get_device_list(NULL)));
}

TEST(a_node_that_may_not_be_opened_is_named_before_and_after)
{
	REQUIRE_SOFT_ROCE();
	json_t *finding;

	EXPECT_TRUE(json_is_null(json_at(vmpin("status", "--json")->json, "rdma_ports.0.obstacle")));
	keep_node_to_root();
	finding = only_error(run_scenario(opens_as_a_user), "rdma.access");
	EXPECT_STREQ(NODE, text_at(finding, "evidence.node"));
	EXPECT_TRUE(mentions(json_at(finding, "fix"), "chmod 666"));
	become_user(USER_ID);
	EXPECT_STREQ(NODE " has mode 0600", text_at(vmpin("status", "--json")->json, "rdma_ports.0.obstacle"));
	EXPECT_TRUE(mentions(json_at(vmpin("check", "--json")->json, "coverage.notes"), NODE " has mode 0600"));
}

SCENARIO(overruns_its_queue)
{
	struct ibv_qp *pair = new_pair((struct ibv_qp_cap){ 1, 64, 1, 1, 0 }, 1);
	struct ibv_async_event event;
	struct ibv_recv_wr *refused;

	must(!connect_pair(pair, 1, "::ffff:192.0.2.1"));
	for (int i = 0; i < 64; i++)
		must(!ibv_post_recv(pair, &(struct ibv_recv_wr){}, &refused));
	must(!ibv_modify_qp(pair, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR }, IBV_QP_STATE));
	give_up_if(!ibv_get_async_event(pair->context, &event));
}

TEST(an_overrun_is_named)
{
	REQUIRE_SOFT_ROCE();

	EXPECT_STREQ("IBV_EVENT_CQ_ERR",
		     text_at(only_error(run_scenario(overruns_its_queue), "rdma.fault"), "evidence.event"));
}

/* The pair is connected to itself, and has no receive posted. */
SCENARIO(sends_in_vain)
{
	struct ibv_qp *pair = new_pair(SMALL, 2);
	struct ibv_qp_attr ready = { .qp_state = IBV_QPS_RTS, .timeout = 18, .retry_cnt = 1, .rnr_retry = 1 };
	static char buffer[64];
	bool is_fixed = !strcmp(arg, "fixed");
	struct ibv_recv_wr *not_posted;
	struct ibv_send_wr *refused;
	struct ibv_wc done;

	rdma_register(buffer, sizeof(buffer));
	must(!connect_pair(pair, 1, "::ffff:192.0.2.1"));
	must(!ibv_modify_qp(pair, &ready, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
					  IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
	must(!is_fixed || !ibv_post_recv(pair, &(struct ibv_recv_wr){}, &not_posted));
	must(!ibv_post_send(pair, &(struct ibv_send_wr){ .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED },
			    &refused));
	while (!ibv_poll_cq(pair->send_cq, 1, &done))
		usleep(10000);
	must(done.status == (is_fixed ? IBV_WC_SUCCESS : IBV_WC_RNR_RETRY_EXC_ERR));
	give_up_if(!*arg);
}

TEST(a_counter_that_rose_is_named_if_the_job_failed)
{
	REQUIRE_SOFT_ROCE();
	json_t *finding = find_finding(run_scenario(sends_in_vain), "rdma.fault", ANY_PID);

	ASSERT_NE(NULL, finding);
	EXPECT_STREQ("warning", text_at(finding, "severity"));
	EXPECT_EQ(1, number_at(finding, "evidence.counters.rxe0/1/retry_rnr_exceeded_err"));
	EXPECT_TRUE(mentions(json_at(finding, "fix"), "Post receives"));
	EXPECT_EQ(0, count_alarms(run_scenario(sends_in_vain, .arg = "and goes on")));
	EXPECT_EQ(0, run_scenario(sends_in_vain, .arg = "fixed")->status);
}

TEST(a_counter_is_no_alarm_if_another_job_may_have_raised_it)
{
	REQUIRE_SOFT_ROCE();
	rdma_register(map_pages(1), PAGE_BYTES);
	struct command *run = run_scenario(sends_in_vain);

	ASSERT_NE(NULL, find_finding(run, "rdma.fault", ANY_PID));
	EXPECT_EQ(0, count_alarms(run));
}

SCENARIO(registers_nothing)
{
	give_up_if(!rdma_try_register(NULL, 0, RDMA_WRITABLE));
}

TEST(an_empty_registration_is_named)
{
	REQUIRE_SOFT_ROCE();

	EXPECT_STREQ("empty", text_at(only_error(run_scenario(registers_nothing), "pin.unpinnable"),
				      "evidence.property"));
}

SCENARIO(probes_inline_size)
{
	struct ibv_qp_cap size = { 1, 1, 1, 1, 1 << 16 };

	while (!new_pair(size, 1) && !*arg)
		size.max_inline_data /= 2;
	give_up_if(true);
}

TEST(a_probe_is_not_blamed_for_a_later_failure)
{
	REQUIRE_SOFT_ROCE();

	EXPECT_EQ(0, count_alarms(run_scenario(probes_inline_size)));
	EXPECT_TRUE(mentions(only_error(run_scenario(probes_inline_size, .arg = "once"), "rdma.unknown"),
			     "65536 bytes inline"));
}

SCENARIO(searches_sizes_and_addresses)
{
	union ibv_gid gid;

	must(new_pair((struct ibv_qp_cap){ 1, 1, 1, 1, 64 }, 1));
	must(!new_pair((struct ibv_qp_cap){ 1, 1, 1, 1, 1 << 16 }, 1));
	must(!new_pair((struct ibv_qp_cap){ 1, 1, 1, 1, 1 << 15 }, 1));
	for (int index = 0; index < 64; index++)
		ibv_query_gid(rdma_domain()->context, 1, index, &gid);
	give_up_if(true);
}

TEST(a_search_that_ends_on_a_failure_is_not_blamed)
{
	REQUIRE_SOFT_ROCE();

	EXPECT_EQ(0, count_alarms(run_scenario(searches_sizes_and_addresses)));
}

SCENARIO(searches_and_takes_an_empty_gid)
{
	union ibv_gid gid;

	for (int index = 0; index < 64; index++)
		ibv_query_gid(rdma_domain()->context, 1, index, &gid);
	give_up_if(ibv_query_gid(rdma_domain()->context, 1, 7, &gid) || !gid.global.interface_id);
}

TEST(an_empty_gid_is_told_apart_from_a_search)
{
	REQUIRE_SOFT_ROCE();

	EXPECT_EQ(7, number_at(only_error(run_scenario(searches_and_takes_an_empty_gid), "rdma.address"),
			       "evidence.gid_index"));
}

SCENARIO(connects_through_a_dead_port)
{
	give_up_if(connect_pair(new_pair(SMALL, 1), 1, "::ffff:192.0.2.9"));
}

TEST(a_port_that_is_down_is_named)
{
	REQUIRE_SOFT_ROCE();
	const struct command *run;

	must(!system("ip link set v1 down && until rdma link | grep -q DOWN; do sleep 0.1; done"));
	run = run_scenario(connects_through_a_dead_port);
	must(!system("ip link set v1 up && until rdma link | grep -q ACTIVE; do sleep 0.1; done"));
	EXPECT_STREQ("port down", text_at(only_error(run, "rdma.address"), "evidence.problem"));
}

SCENARIO(carries_on)
{
	must(!new_pair(SMALL, device_limits().max_cqe + 1));
}

TEST(a_failure_that_the_job_survives_is_no_alarm)
{
	REQUIRE_SOFT_ROCE();
	const struct command *run = run_scenario(carries_on);

	EXPECT_NE(NULL, find_finding(run, "rdma.limit", ANY_PID));
	EXPECT_EQ(0, count_alarms(run));
}

TEST_HARNESS_MAIN
