// SPDX-License-Identifier: GPL-2.0
/* The protocol itself: bad requests, bad proofs, and readers that misbehave. */
#include <fcntl.h>
#include <sched.h>
#include <sys/uio.h>

#include "lib/provoke.h"
#include "lib/query.h"
#include "lib/reload.h"
#include "lib/test.h"

/* Enough for a dump of several parts. */
#define MANY_MAPPINGS 4000

#define REQUIRE_QUERY(query) REQUIRE(query_open(query), "vmpin.ko is not loaded")

#define for_each_target_command(command) \
	for (int command = VMPIN_CMD_GET_PROCESS; command <= VMPIN_CMD_GET_HISTORY; \
	     command = command == VMPIN_CMD_GET_PINS ? VMPIN_CMD_GET_THREADS : command + 1)

static struct nl_msg *with_u32(struct nl_msg *request, int type, uint32_t value)
{
	must(!nla_put_u32(request, type, value));
	return request;
}

static struct nl_msg *with_proof(const struct query *query, int command, pid_t pid, int proof)
{
	return with_u32(query_request(query, command, pid), VMPIN_A_PROOF_FD, proof);
}

static struct nl_msg *about_self(const struct query *query, int command)
{
	return with_proof(query, command, getpid(), open_proof(getpid()));
}

/* Pages that are writable and read-only in turn, each a mapping of its own. */
static char *map_many(void)
{
	char *start = map_pages(MANY_MAPPINGS);

	for (int page = 0; page < MANY_MAPPINGS; page += 2)
		must(!mprotect(start + page * PAGE_BYTES, PAGE_BYTES, PROT_READ));
	return start;
}

static void become_first_user(void)
{
	become_user(USER_ID);
}

static void become_other_user(void)
{
	become_user(OTHER_USER_ID);
}

static unsigned int count_events(struct query *query, pid_t pid)
{
	must(!query_ask(query, query_request(query, VMPIN_CMD_GET_EVENTS, pid)));
	return query_count(query, VMPIN_A_EVENT);
}

static pid_t crash_child(void (*prepare)(void))
{
	pid_t child = fork();

	if (!child) {
		prepare();
		abort();
	}
	must(wait_for(child) == 128 + SIGABRT);
	return child;
}

/* Closing a socket may finish after close() has returned. */
static bool module_becomes_unused(void)
{
	for (int tries = 0; tries < 1000; tries++) {
		if (!strcmp(file_read("/sys/module/vmpin/refcnt"), "0\n"))
			return true;
		usleep(10000);
	}
	return false;
}

TEST(refuses_malformed_requests)
{
	struct nl_msg *request;
	struct query query;

	REQUIRE_QUERY(&query);
	for_each_target_command(command) {
		EXPECT_EQ(0, query_ask(&query, about_self(&query, command)));
		EXPECT_EQ(EINVAL, query_ask(&query, query_request(&query, command, 0)));
		EXPECT_EQ(ESRCH, query_ask(&query, query_request(&query, command, -1)));

		request = with_u32(query_request(&query, command, 0), VMPIN_A_PID, 0);
		EXPECT_EQ(ERANGE, query_ask(&query, request));
		request = with_u32(about_self(&query, command), VMPIN_A_TIMEOUT_MS,
				   VMPIN_MAX_TIMEOUT_MS + 1);
		EXPECT_EQ(ERANGE, query_ask(&query, request));
		request = with_u32(about_self(&query, command), __VMPIN_A_COUNT, 0);
		EXPECT_EQ(EINVAL, query_ask(&query, request));

		request = query_request(&query, command, 0);
		must(!nla_put_u8(request, VMPIN_A_PID, 1));
		EXPECT_NE(0, query_ask(&query, request));

		request = about_self(&query, command);
		nlmsg_hdr(request)->nlmsg_flags ^= NLM_F_DUMP;
		EXPECT_EQ(EOPNOTSUPP, query_ask(&query, request));
	}
	EXPECT_EQ(EINVAL, query_ask(&query, query_request(&query, VMPIN_CMD_GET_STATUS, 1)));
	EXPECT_EQ(EOPNOTSUPP, query_ask(&query, query_request(&query, VMPIN_CMD_NOTIFY, 0)));
	EXPECT_EQ(EOPNOTSUPP, query_ask(&query, query_request(&query, __VMPIN_CMD_COUNT, 0)));
}

static uint64_t random_value(void)
{
	const uint64_t edges[] = {
		0, 1, PAGE_BYTES - 1, INT32_MAX, UINT32_MAX, (1ULL << 47) - PAGE_BYTES, 1ULL << 47,
		1ULL << 63, -PAGE_BYTES, UINT64_MAX, getpid(), (uintptr_t)&errno, random(),
	};

	return edges[random() % ARRAY_SIZE(edges)];
}

/* Mostly well formed, or the policy would stop nearly all of them. */
static void add_random_attribute(struct nl_msg *request)
{
	int type = (int)(random() % 3 ? VMPIN_A_START + random() % 2 : random() % VMPIN_A_VMA);
	const uint64_t value[2] = { random_value(), random_value() };
	int size = type >= VMPIN_A_START && type <= VMPIN_A_ANY_FLAGS ? 8 : 4 * (int)(random() % 3);

	must(!nla_put(request, type, random() % 16 ? size : (int)(random() % 16), value));
}

static void damage(struct nl_msg *request)
{
	struct nlmsghdr *header = nlmsg_hdr(request);
	int size = nlmsg_datalen(header);

	if (random() % 2)
		((char *)nlmsg_data(header))[random() % size] = (char)random();
	else
		header->nlmsg_len -= random() % (size + 1);
}

/* Every request gets an answer, which is what ends query_ask(). Returns how many were served. */
static unsigned int send_random_requests(struct query *query, unsigned int count)
{
	int proof = open_proof(getpid());
	unsigned int served = 0;

	srandom(count);
	must(pin_anyhow(map_pages(1), PAGE_BYTES) >= 0);
	while (count--) {
		int command = (int)(random() % (__VMPIN_CMD_COUNT + 1));
		struct nl_msg *request = random() % 4 ? with_proof(query, command, getpid(), proof) :
							query_request(query, command, 0);

		for (long left = random() % 3; left; left--)
			add_random_attribute(request);
		if (!(random() % 8))
			damage(request);
		served += !query_ask(query, request);
	}
	return served;
}

TEST(answers_random_requests)
{
	struct query query;

	if (!geteuid())
		become_user(USER_ID);
	REQUIRE_QUERY(&query);
	EXPECT_LT(200, send_random_requests(&query, 2000));
}

TEST(answers_many_random_requests)
{
	struct query query;

	REQUIRE_SLOW();
	REQUIRE_QUERY(&query);
	EXPECT_LT(2000, send_random_requests(&query, 20000));
}

TEST(refuses_wrong_and_forged_proofs)
{
	REQUIRE_ROOT();
	pid_t other = fork_sleeper(become_other_user), own;
	struct query query;

	become_user(USER_ID);
	REQUIRE_QUERY(&query);
	own = fork_sleeper(NULL);
	file_write(scratch_path("auxv"), "");
	const int wrong[] = {
		-1, INT32_MAX, nl_socket_get_fd(query.socket), open_proof(getpid()),
		open(scratch_path("auxv"), O_RDONLY),
		open(text_of("/proc/%d/auxv", own), O_PATH),
		open(text_of("/proc/%d/auxv", other), O_PATH),
		open(text_of("/proc/%d/status", other), O_RDONLY),
		open(text_of("/proc/%d/environ", own), O_RDONLY),
	};

	EXPECT_EQ(-1, open_proof(other));
	for_each_target_command(command) {
		EXPECT_EQ(0, query_ask(&query, with_proof(&query, command, own, open_proof(own))));
		EXPECT_EQ(EACCES, query_ask(&query, query_request(&query, command, other)));
		for (const int *fd = wrong; fd < wrong + ARRAY_SIZE(wrong); fd++) {
			EXPECT_EQ(EACCES, query_ask(&query, with_proof(&query, command, own, *fd)));
			EXPECT_EQ(EACCES,
				  query_ask(&query, with_proof(&query, command, other, *fd)));
		}
	}
	EXPECT_EQ(EACCES, query_ask(&query, with_u32(about_self(&query, VMPIN_CMD_GET_ACCESS),
						     VMPIN_A_TRACER_PID, other)));
}

SCENARIO(exec_between_holds)
{
	hold();
	execl("/bin/sh", "sh", "-c", "echo replaced; read -r line", NULL);
}

TEST(a_proof_ends_at_exec)
{
	struct command *target;
	struct query query;
	int proof;

	if (!geteuid())
		become_user(USER_ID);
	REQUIRE_QUERY(&query);
	target = start_scenario(exec_between_holds);
	proof = open_proof(target->pid);
	EXPECT_EQ(0, query_ask(&query, with_proof(&query, VMPIN_CMD_GET_MAPS, target->pid, proof)));

	must(write(target->input, "\n", 1) == 1);
	command_await(target, "replaced");
	for_each_target_command(command)
		EXPECT_EQ(EACCES,
			  query_ask(&query, with_proof(&query, command, target->pid, proof)));
}

TEST(a_socket_gives_its_next_owner_no_rights)
{
	struct query query;

	REQUIRE_ROOT();
	REQUIRE_QUERY(&query);
	pid_t crashed = crash_child(become_other_user);

	EXPECT_EQ(1, count_events(&query, crashed));
	become_user(USER_ID);
	EXPECT_EQ(0, count_events(&query, crashed));
	EXPECT_EQ(EACCES, query_ask(&query, query_request(&query, VMPIN_CMD_GET_MAPS, 1)));
}

TEST(root_cannot_be_made_to_ask_through_a_users_socket)
{
	struct query query;

	REQUIRE_ROOT();
	must(!seteuid(USER_ID));
	REQUIRE_QUERY(&query);
	must(!seteuid(0));
	EXPECT_EQ(EPERM, query_ask(&query, query_request(&query, VMPIN_CMD_GET_MAPS, 1)));
	EXPECT_EQ(EPERM, query_ask(&query, query_request(&query, VMPIN_CMD_GET_PROCESS, 1)));
	EXPECT_EQ(EPERM, query_ask(&query, query_request(&query, VMPIN_CMD_GET_EVENTS, 0)));
}

TEST(root_of_a_user_namespace_sees_nothing_outside_it)
{
	struct query query;

	REQUIRE_ROOT();
	pid_t other = fork_sleeper(become_other_user), foreign = crash_child(become_other_user);
	pid_t own = crash_child(become_first_user);

	become_user(USER_ID);
	REQUIRE(!unshare(CLONE_NEWUSER | CLONE_NEWNET), "needs user namespaces");
	file_write("/proc/self/uid_map", text_of("0 %d 1", USER_ID));
	REQUIRE_QUERY(&query);

	EXPECT_EQ(0, count_events(&query, own));
	EXPECT_EQ(0, count_events(&query, foreign));
	for_each_target_command(command)
		EXPECT_EQ(EACCES, query_ask(&query, query_request(&query, command, other)));
	ASSERT_EQ(0, query_ask(&query, query_request(&query, VMPIN_CMD_GET_STATUS, 0)));
	EXPECT_EQ(NULL, nested(query_item(&query, VMPIN_A_STATUS), VMPIN_STATUS_SEES_ALL));
}

/* Each range gives an event of its own. */
static void fail_to_mark(unsigned int ranges)
{
	for (size_t i = 1; i <= ranges; i++)
		must(madvise((void *)(i * PAGE_BYTES + 1), PAGE_BYTES, MADV_DONTFORK));
}

TEST(later_parts_keep_the_senders_rights)
{
	struct query query;
	struct nlattr *event;
	uint64_t stamp;
	int left;

	REQUIRE_ROOT();
	REQUIRE_MODULE();
	stamp = status_number(VMPIN_STATUS_STAMP);
	must(!setresuid(USER_ID, USER_ID, 0) && query_open(&query) && !setresuid(0, 0, 0));
	pid_t user = fork();

	if (!user) {
		become_user(USER_ID);
		fail_to_mark(300);
		_exit(0);
	}
	must(!wait_for(user));
	crash_child(become_other_user);

	struct nl_msg *request = query_request(&query, VMPIN_CMD_GET_EVENTS, 0);

	must(!nla_put_u64(request, VMPIN_A_AFTER_STAMP, stamp));
	user = fork();
	if (!user) {
		become_user(USER_ID);
		query_send(&query, request);
		_exit(0);
	}
	must(!wait_for(user));

	EXPECT_EQ(0, query_read_rest(&query));
	EXPECT_LT(2, query.parts);
	EXPECT_EQ(300, query_count(&query, VMPIN_A_EVENT));
	query_for_each(event, &query, VMPIN_A_EVENT, left)
		ASSERT_EQ(USER_ID, nested_number(nested(event, VMPIN_EVENT_ACTOR), VMPIN_ACTOR_UID));
}

TEST(failed_reads_tell_nothing_of_another_users_layout)
{
	struct query query;
	char byte;

	REQUIRE_ROOT();
	char *hole = map_pages(1);

	must(!madvise(hole, PAGE_BYTES, MADV_DONTFORK));
	pid_t other = fork_sleeper(become_other_user);
	const struct iovec in_hole = { hole, 1 }, in_code = { map_many, 1 }, empty = { &byte, 0 };

	become_user(USER_ID);
	REQUIRE_QUERY(&query);
	/* The kernel ends both calls before it checks the permission. */
	must(process_vm_readv(other, &empty, 1, &in_hole, 1, 0) == 0);
	must(process_vm_readv(other, (void *)1, 1, &in_code, 1, 0) < 0 && errno == EFAULT);
	EXPECT_EQ(0, count_events(&query, getpid()));

	must(read_process(other, hole, &byte, 1) == -EPERM);
	ASSERT_EQ(1, count_events(&query, getpid()));
	EXPECT_EQ(NULL, nested(query_item(&query, VMPIN_A_EVENT), VMPIN_EVENT_TARGET));
}

TEST(records_a_crash_with_the_stack_at_the_last_address)
{
	struct query query;
	pid_t child;

	REQUIRE_QUERY(&query);
	child = fork();
	if (!child) {
#if defined(__x86_64__)
		asm volatile("mov $-1, %rsp; ud2");
#elif defined(__aarch64__)
		asm volatile("mov x0, #-1; mov sp, x0; udf #0");
#else
		asm volatile("li 1, -1; .long 0");
#endif
	}
	ASSERT_EQ(128 + SIGILL, wait_for(child));
	EXPECT_EQ(1, count_events(&query, child));
}

TEST(a_reader_that_never_reads_holds_nothing_up)
{
	struct query idle, query;
	pid_t target;

	REQUIRE_QUERY(&idle);
	must(query_open(&query));
	map_many();
	target = fork_sleeper(NULL);
	query_send(&idle, with_proof(&idle, VMPIN_CMD_GET_MAPS, target, open_proof(target)));
	EXPECT_EQ(0, query_ask(&query, with_proof(&query, VMPIN_CMD_GET_MAPS, target,
						  open_proof(target))));
	EXPECT_LT(MANY_MAPPINGS, query_count(&query, VMPIN_A_VMA));

	/* The rest fails only if the dump did not keep the address space alive. */
	must(!kill(target, SIGKILL) && wait_for(target) == 128 + SIGKILL);
	EXPECT_EQ(ESRCH, query_read_rest(&idle));
	EXPECT_GT(MANY_MAPPINGS, query_count(&idle, VMPIN_A_VMA));
}

static void stop_in_mid_dump(void)
{
	struct query query;

	must(query_open(&query));
	query_send(&query, about_self(&query, VMPIN_CMD_GET_MAPS));
	query_read_part(&query);
	must(!query.ended);
}

TEST(a_reader_killed_in_mid_dump_lets_the_module_go)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	map_many();
	pid_t reader = fork_sleeper(stop_in_mid_dump);

	EXPECT_STRNE("0\n", file_read("/sys/module/vmpin/refcnt"));
	must(!kill(reader, SIGKILL) && wait_for(reader) == 128 + SIGKILL);
	EXPECT_TRUE(module_becomes_unused());
}

TEST(a_dump_is_flagged_only_if_the_mappings_changed)
{
	struct query query;

	REQUIRE_QUERY(&query);
	char *pages = map_many();
	pid_t still = fork_sleeper(NULL);

	EXPECT_EQ(0, query_ask(&query, with_proof(&query, VMPIN_CMD_GET_MAPS, still,
						  open_proof(still))));
	EXPECT_LT(2, query.parts);
	EXPECT_FALSE(query.interrupted);

	query_send(&query, about_self(&query, VMPIN_CMD_GET_MAPS));
	must(!munmap(pages, PAGE_BYTES));
	EXPECT_EQ(0, query_read_rest(&query));
	EXPECT_TRUE(query.interrupted);
}

static void mark_past_the_quota(void)
{
	const size_t pages = 1 << 15;
	struct query query;
	size_t listed;

	module_reload_with("state_mib=1");
	char *start = mmap(NULL, pages * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t page = 0; page < pages; page++)
		must(!madvise(start + page * PAGE_BYTES, PAGE_BYTES, MADV_DONTFORK));
	must(query_open(&query));
	must(!query_ask(&query, about_self(&query, VMPIN_CMD_GET_MARKS)));
	listed = query_count(&query, VMPIN_A_MARK);
	must(listed && listed < pages);
	must(status_number(VMPIN_STATUS_DETAILS_LOST) >= pages - listed);
}

TEST(marks_past_the_quota_are_counted_as_lost)
{
	REQUIRE_RELOAD();
	EXPECT_TRUE(run_and_reload(mark_past_the_quota));
}

TEST_HARNESS_MAIN
