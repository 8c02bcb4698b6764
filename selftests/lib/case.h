/* SPDX-License-Identifier: GPL-2.0 */
/* What surrounds each case. Tests do not call these: lib/test.h and the helpers do. */
#ifndef SELFTESTS_CASE_H
#define SELFTESTS_CASE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

void case_begin(void);

/* Kills what the case left running, undoes its changes, and after a failure shows what it ran. */
void case_end(pid_t group, bool failed);

/* A path in the case's own folder. Scenarios and other descendants share it. */
char *case_path(const char *name);

/* These keep the time at which the case began. An older record of a pid is of another process. */
void case_start_clock(void);
uint64_t case_wall_ns(void);
uint64_t case_boot_ns(void);

void case_log(const char *text);
void case_restore_at_end(const char *path);

#endif
