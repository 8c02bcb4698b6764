/* SPDX-License-Identifier: GPL-2.0 */
/* A FUSE file system whose server can stop replying. Needs REQUIRE_TAPE(). */
#ifndef SELFTESTS_TAPE_H
#define SELFTESTS_TAPE_H

#include <sys/types.h>

#define REQUIRE_TAPE() do {					\
	REQUIRE_DISPOSABLE();					\
	REQUIRE(!access("/dev/fuse", R_OK), "needs FUSE");	\
} while (0)

struct tape {
	pid_t server;
	char *mount_point;
	char *file;		/* the only one: a copy of the source */
	char *waiting;		/* the kernel's count of unanswered requests */
};

/* In a mount namespace that the caller moves into, so that it goes with the case. */
struct tape tape_mount(const char *source);

void tape_stop(const struct tape *tape);
void tape_resume(const struct tape *tape);

/* Returns once a request has reached the stopped server's queue. */
void tape_await_request(const struct tape *tape);

#endif
