// SPDX-License-Identifier: GPL-2.0
/* The conversation with the module when receiving fails. libnl's two calls are stand-ins. */
#include <errno.h>

#include "source/module.h"

#include "lib/harness.h"

static int failure, failure_errno;

int nl_send_auto(struct nl_sock *socket, struct nl_msg *request)
{
	return 1;
}

/* Fails once. What follows is the end of the reply that was cut off. */
int nl_recv(struct nl_sock *socket, struct sockaddr_nl *sender, unsigned char **buffer,
	    struct ucred **creds)
{
	struct nlmsghdr *done;
	int result = failure;

	failure = 0;
	if (result && failure_errno)
		errno = failure_errno;
	if (result)
		return result;
	done = xzalloc(NLMSG_LENGTH(sizeof(int)));
	*done = (struct nlmsghdr){
		.nlmsg_len = NLMSG_LENGTH(sizeof(int)), .nlmsg_type = NLMSG_DONE
	};
	*buffer = (unsigned char *)done;
	return (int)done->nlmsg_len;
}

static int ask(struct netlink *link)
{
	return module_read_events(link, &(struct event_filter){}, &(struct events){});
}

TEST(a_truncated_reply_is_not_taken_for_a_process_that_has_gone)
{
	failure = -NLE_MSG_TRUNC;
	errno = ESRCH;
	EXPECT_EQ(-EIO, ask(&(struct netlink){}));
}

TEST(the_rest_of_a_lost_reply_answers_no_other_request)
{
	struct netlink link = {};

	EXPECT_EQ(0, ask(&link));
	failure = -NLE_NOMEM;
	failure_errno = ENOBUFS;
	EXPECT_EQ(-ENOBUFS, ask(&link));
	EXPECT_EQ(-ENOBUFS, ask(&link));
}

TEST_HARNESS_MAIN
