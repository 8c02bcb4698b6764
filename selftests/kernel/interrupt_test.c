// SPDX-License-Identifier: GPL-2.0
/*
 * A fatal signal ends any query. The victim shares its socket or file with the test, which so
 * reads how the query ended, and need not time it.
 */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "lib/provoke.h"
#include "lib/query.h"
#include "lib/test.h"

#define FOR_EVER_MS	600000
/* More than the module visits in one hold of the lock. */
#define MANY_VMAS	4096

static pid_t start_stuck_process(void)
{
	pid_t child = fork();

	if (!child) {
		fixture_hold_mmap_lock(FOR_EVER_MS);
		_exit(0);
	}
	await_sleep_in(child, "[" VMPIN_FIXTURE_NAME "]");
	return child;
}

static void kill_while_it_waits(pid_t victim)
{
	await_sleep_in(victim, "vmpin_lock_take");
	must(!kill(victim, SIGKILL) && wait_for(victim) == 128 + SIGKILL);
}

static struct nl_msg *patient_request(struct query *query, enum vmpin_cmd command, pid_t pid)
{
	struct nl_msg *request = query_request(query, command, pid);

	must(!nla_put_u32(request, VMPIN_A_TIMEOUT_MS, VMPIN_MAX_TIMEOUT_MS));
	return request;
}

static struct iovec bytes_of(struct query *query, struct nl_msg *request)
{
	nl_complete_msg(query->socket, request);
	return (struct iovec){ nlmsg_hdr(request), nlmsg_hdr(request)->nlmsg_len };
}

/* One write holds a wait for a stuck lock and then the request, which so starts with the signal. */
static int outcome_when_killed(struct query *query, struct nl_msg *request)
{
	struct nl_msg *wait = patient_request(query, VMPIN_CMD_GET_PROCESS, start_stuck_process());
	struct iovec both[] = { bytes_of(query, wait), bytes_of(query, request) };
	pid_t victim = fork();

	if (!victim)
		_exit(writev(nl_socket_get_fd(query->socket), both, ARRAY_SIZE(both)) < 0);
	kill_while_it_waits(victim);
	must(query_read_rest(query) == ECANCELED);
	query->ended = false;
	return query_read_rest(query);
}

FIXTURE(walk) {};
FIXTURE_SETUP(walk) {}
FIXTURE_TEARDOWN(walk) {}

FIXTURE_VARIANT(walk) { enum vmpin_cmd command; int error; };
FIXTURE_VARIANT_ADD(walk, census) { VMPIN_CMD_GET_PROCESS, ECANCELED };
FIXTURE_VARIANT_ADD(walk, maps) { VMPIN_CMD_GET_MAPS, EINTR };
FIXTURE_VARIANT_ADD(walk, scan) { VMPIN_CMD_GET_PINNED, EINTR };
FIXTURE_VARIANT_ADD(walk, pins) { VMPIN_CMD_GET_PINS, EINTR };

TEST_F(walk, ends_at_a_fatal_signal)
{
	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	char *pages = map_pages(MANY_VMAS);
	struct nl_msg *request;
	struct query query;

	for (size_t i = 0; i < MANY_VMAS; i += 2)
		must(!mprotect(pages + i * PAGE_BYTES, PAGE_BYTES, PROT_READ));
	ASSERT_LE(0, pin_anyhow(map_pages(64), 64 * PAGE_BYTES));
	ASSERT_TRUE(query_open(&query));
	request = patient_request(&query, variant->command, getpid());
	if (variant->command == VMPIN_CMD_GET_PROCESS)
		must(!nla_put_flag(request, VMPIN_A_CENSUS));
	/* With nothing to report, the walk never returns for a full message. */
	if (variant->command == VMPIN_CMD_GET_MAPS)
		must(!nla_put_u64(request, VMPIN_A_ANY_FLAGS, VMPIN_VM(WIPEONFORK)));
	EXPECT_EQ(variant->error, outcome_when_killed(&query, request));
}

/* cat(1) repeats a read that gave EINTR, so the error must go with the reader who got the signal. */
TEST(a_shared_file_outlives_its_killed_reader)
{
	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	char text[BUFSIZ] = {};
	pid_t stuck = start_stuck_process(), victim;
	int fd = open(DEBUGFS "processes", O_RDONLY);
	ssize_t size;

	ASSERT_LE(0, fd);
	victim = fork();
	if (!victim)
		_exit(read(fd, text, sizeof(text)) < 0);
	kill_while_it_waits(victim);
	size = read(fd, text, sizeof(text) - 1);
	ASSERT_LT(0, size);
	EXPECT_CONTAINS(text, text_of("%d 0 interrupt_test 0 0 0 0 locked\n", stuck));
}

TEST_HARNESS_MAIN
