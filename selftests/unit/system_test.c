// SPDX-License-Identifier: GPL-2.0
/* What stands in for a newer glibc, against this machine's. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#include "lib/system.h"

#include "lib/test.h"

TEST(names_are_those_of_glibc)
{
	for (int number = -1; number < 5000; number++) {
		EXPECT_STREQ(strerrorname_np(number) ?: "none", system_error_name(number) ?: "none");
		EXPECT_STREQ(sigabbrev_np(number) ?: "none",
			     (system_signal_name(number) ?: "SIGnone") + strlen("SIG"));
	}
}

TEST(closes_descriptors_when_none_is_free)
{
	const int first = 20, limit = 900;

	must(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit, limit }));
	while (dup(STDERR_FILENO) >= 0)
		;
	ASSERT_TRUE(system_close_from(first));
	for (int fd = 0; fd < limit; fd++)
		EXPECT_EQ(fd < first, fcntl(fd, F_GETFD) >= 0);
}

TEST_HARNESS_MAIN
