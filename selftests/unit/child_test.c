// SPDX-License-Identifier: GPL-2.0
/* The child process behind the procfs fetcher and the symbol server. */
#include <poll.h>

#include "lib/child.h"

#include "lib/test.h"

#define LARGE (4 * MIB)

static void send_large(const void *context)
{
	child_send(PARENT_SOCKET, context, LARGE);
}

static void hang(const void *context)
{
	for (;;)
		pause();
}

TEST(a_message_survives_a_stop_in_the_middle)
{
	uint32_t *words = xzalloc(LARGE);
	void *message = NULL;
	struct child child;

	for (size_t i = 0; i < LARGE / sizeof(*words); i++)
		words[i] = i;
	ASSERT_TRUE(child_start(&child, send_large, words));
	must(poll(&(struct pollfd){ .fd = child.socket, .events = POLLIN }, 1, -1) == 1);
	must(!kill(child.pid, SIGSTOP) && waitpid(child.pid, NULL, WUNTRACED) == child.pid);
	must(!kill(child.pid, SIGCONT));

	ASSERT_EQ(LARGE, child_receive(child.socket, 0, &message));
	EXPECT_EQ(0, memcmp(words, message, LARGE));
	EXPECT_EQ(-EPIPE, child_receive(child.socket, 0, &message));
	child_stop(&child, false);
	free(message);
	free(words);
}

TEST(a_silent_child_holds_no_descriptor_and_is_killed)
{
	void *message = NULL;
	struct child child, next;
	int ends[2];
	char byte;

	must(!pipe(ends));
	ASSERT_TRUE(child_start(&child, hang, NULL));
	close(ends[1]);
	EXPECT_EQ(0, read(ends[0], &byte, 1));
	EXPECT_EQ(-ETIMEDOUT, child_receive(child.socket, monotonic_ns(), &message));

	child_stop(&child, true);
	/* What was abandoned is reaped when a later child is stopped. */
	waitid(P_PID, child.pid, &(siginfo_t){}, WEXITED | WNOWAIT);
	ASSERT_TRUE(child_start(&next, hang, NULL));
	child_stop(&next, true);
	EXPECT_EQ(-1, waitpid(child.pid, NULL, WNOHANG));
}

TEST_HARNESS_MAIN
