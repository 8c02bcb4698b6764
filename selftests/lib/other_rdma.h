/* SPDX-License-Identifier: GPL-2.0 */
/* A test program whose cases all run with another driver in the place of Soft-RoCE. */
#ifndef SELFTESTS_OTHER_RDMA_H
#define SELFTESTS_OTHER_RDMA_H

#include "lib/test.h"

static bool rdma_is_replaced;

#define REQUIRE_OTHER_RDMA(reason) do {		\
	REQUIRE_MODULE();			\
	REQUIRE_DISPOSABLE();			\
	REQUIRE(rdma_is_replaced, reason);	\
} while (0)

/* Outside a case, where run_command() has no folder. */
static bool shell(const char *script)
{
	pid_t child = fork();

	if (!child)
		_exit(execlp("sh", "sh", "-ec", script, NULL));
	return !wait_for(child);
}

/*
 * For main(). enter and leave are shell commands, which find the network device in $netdev. Once
 * the driver is available, a failure of either is a failure of the test.
 */
static int run_with_other_rdma(int argc, char **argv, bool (*available)(void), const char *enter,
			       const char *leave)
{
	static const char parent[] = "/sys/class/infiniband/rxe0/parent";
	pid_t cases;
	int status;

	scenario_dispatch(argc, argv);
	if (!node_is_disposable() || geteuid() || access(parent, F_OK) || !available())
		harness_main(argc, argv);

	must(!setenv("netdev", strtok(file_read(parent), "\n"), 1));
	must(shell("rdma link delete rxe0"));
	rdma_is_replaced = shell(enter);
	cases = fork();
	if (!cases)
		harness_main(argc, argv);
	status = wait_for(cases);
	if (!shell(leave) || !rdma_is_replaced)
		status = KSFT_FAIL;
	must(shell("modprobe -a rdma_rxe rdma_ucm; rdma link add rxe0 type rxe netdev $netdev; "
		   "chmod 666 /dev/infiniband/*"));
	return status;
}

#endif
