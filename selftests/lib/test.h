/* SPDX-License-Identifier: GPL-2.0 */
/* All that a kernel test needs. */
#ifndef SELFTESTS_TEST_H
#define SELFTESTS_TEST_H

#include <signal.h>

#include "lib/answer.h"
#include "lib/command.h"
#include "lib/file.h"
#include "lib/fixture.h"
#include "lib/harness.h"
#include "lib/node.h"
#include "lib/process.h"
#include "lib/rdma.h"
#include "lib/scenario.h"

/* Skips the case unless the condition holds. For the body of a case. */
#define REQUIRE(condition, reason) do {			\
	if (!(condition))				\
		SKIP(return, "%s", reason);		\
} while (0)

#define REQUIRE_MODULE() REQUIRE(module_is_loaded("vmpin"), "vmpin.ko is not loaded")
#define REQUIRE_ROOT() REQUIRE(!geteuid(), "needs root")
#define REQUIRE_PROGRAM(path) REQUIRE(!access(path, X_OK), text_of("needs %s", path))
#define REQUIRE_RDMA() REQUIRE(rdma_is_present(), "needs an RDMA device")
#define REQUIRE_FORK_SAFE_MODE() \
	REQUIRE(rdma_is_present() && rdma_has_fork_safe_mode(), "needs RDMA with a fork-safe mode")
#define REQUIRE_SLOW() REQUIRE(node_runs_slow_cases(), "slow: needs VMPIN_SLOW=1")
#define REQUIRE_DISPOSABLE() \
	REQUIRE(node_is_disposable() && !geteuid(), "changes the node: needs VMPIN_DISPOSABLE=1")
#define REQUIRE_FIXTURE() do {						\
	REQUIRE_DISPOSABLE();						\
	REQUIRE(fixture_load(), "needs the fixture module");		\
} while (0)

/* Shows the whole text when it lacks the part. */
#define EXPECT_CONTAINS(text, part) do {				\
	const char *_text = (text), *_part = (part);			\
									\
	EXPECT_NE(NULL, strstr(_text, _part))				\
		TH_LOG("no '%s' in: %.2000s", _part, _text);		\
} while (0)

#endif
