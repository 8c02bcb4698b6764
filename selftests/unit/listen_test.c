// SPDX-License-Identifier: GPL-2.0
/* A request to listen whose reply is lost. A pipe and three stand-ins for libnl play the socket. */
#include <errno.h>
#include <linux/genetlink.h>

#include "source/module.h"

#include "lib/harness.h"

/* The socket holds a letter for each thing that a read will give. */
#define OVERFLOW	"O"
#define NOTIFICATION	"N"
#define SUCCESS		"S"
#define ALREADY		"A"
#define TOO_MANY	"U"

static const char *const *replies;
static int queue[2], requests;

int nl_socket_get_fd(const struct nl_sock *socket)
{
	return queue[0];
}

int nl_send_auto(struct nl_sock *socket, struct nl_msg *request)
{
	const char *reply = replies[requests++];

	must(reply && write(queue[1], reply, strlen(reply)) > 0);
	return 1;
}

int nl_recv(struct nl_sock *socket, struct sockaddr_nl *sender, unsigned char **buffer,
	    struct ucred **creds)
{
	struct nlmsghdr *message;
	char next;

	must(read(queue[0], &next, 1) == 1);
	if (next == *OVERFLOW) {
		errno = ENOBUFS;
		return -NLE_NOMEM;
	}
	message = xzalloc(NLMSG_LENGTH(sizeof(int)));
	message->nlmsg_len = NLMSG_LENGTH(sizeof(int));
	message->nlmsg_type = next == *NOTIFICATION ? GENL_MIN_ID : NLMSG_ERROR;
	*(int *)NLMSG_DATA(message) = next == *ALREADY ? -EALREADY : next == *TOO_MANY ? -EUSERS : 0;
	*buffer = (unsigned char *)message;
	return (int)message->nlmsg_len;
}

/* Each argument is what the socket gets after one more request. */
#define listen_with(...) listen_to((const char *const []){ __VA_ARGS__, NULL })

static int listen_to(const char *const *script)
{
	replies = script;
	requests = 0;
	must(!pipe(queue));
	return module_listen(&(struct netlink){});
}

TEST(a_lost_refusal_is_no_success)
{
	EXPECT_EQ(-EUSERS, listen_with(OVERFLOW, TOO_MANY));
}

TEST(a_lost_success_is_confirmed)
{
	EXPECT_EQ(0, listen_with(OVERFLOW, ALREADY));
	EXPECT_EQ(2, requests);
}

TEST(a_repeat_may_be_the_first_to_succeed)
{
	EXPECT_EQ(0, listen_with(OVERFLOW, OVERFLOW, SUCCESS));
	EXPECT_EQ(3, requests);
}

TEST(a_notification_proves_success_in_a_flood)
{
	EXPECT_EQ(0, listen_with(OVERFLOW OVERFLOW NOTIFICATION NOTIFICATION));
	EXPECT_EQ(0, listen_with(OVERFLOW, OVERFLOW NOTIFICATION));
}

TEST(a_late_acknowledgement_does_not_answer_the_repeat)
{
	EXPECT_EQ(-EUSERS, listen_with(OVERFLOW SUCCESS, TOO_MANY));
}

TEST(gives_up_if_every_reply_is_lost)
{
	EXPECT_EQ(-ENOBUFS, listen_with(OVERFLOW, OVERFLOW, OVERFLOW, OVERFLOW));
}

TEST_HARNESS_MAIN
