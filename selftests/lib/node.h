/* SPDX-License-Identifier: GPL-2.0 */
/* The state of the node, and changes to it. Changes need REQUIRE_DISPOSABLE(). */
#ifndef SELFTESTS_NODE_H
#define SELFTESTS_NODE_H

#include <stdbool.h>

#define DEBUGFS "/sys/kernel/debug/vmpin/"

bool node_is_disposable(void);
bool node_runs_slow_cases(void);
bool module_is_loaded(const char *name);
/* For a system call that refuses -1 as its first two arguments. */
bool kernel_has_call(long number);

/* Both last until the case ends, however it ends. The file holds one line, as it is written. */
void set_sysctl(const char *name, const char *value);
void set_node_file(const char *path, const char *value);

/* A quick run's guest has its second CPU offline. This starts it, until the case ends. */
void use_two_cpus(void);

#endif
