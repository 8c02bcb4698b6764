/* SPDX-License-Identifier: GPL-2.0 */
/* One short action for each of the module's hooks. Each checks that the kernel behaved as ever. */
#ifndef SELFTESTS_PROVOKE_H
#define SELFTESTS_PROVOKE_H

#include <stddef.h>
#include <sys/types.h>

struct provocation {
	const char *name;
	void (*act)(void);
};

extern const struct provocation provocations[];
extern const size_t provocation_count;

/* Root runs it in a child that is USER_ID, and the test fails if the child does. */
void provoke(const struct provocation *provocation);

/* The owner of those pins: io_uring, or rdma where the kernel has none. */
const char *anyhow_owner(void);
/* Pins the range until the descriptor is closed. -1 with errno if refused. */
int pin_anyhow(void *address, size_t length);

/* The count of process_vm_readv(), or the negative errno. */
long read_process(pid_t pid, const void *address, void *to, size_t length);

#endif
