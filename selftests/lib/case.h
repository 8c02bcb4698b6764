/* SPDX-License-Identifier: GPL-2.0 */
/* What surrounds each case. Tests do not call these: lib/test.h and the helpers do. */
#ifndef SELFTESTS_CASE_H
#define SELFTESTS_CASE_H

#include <stdbool.h>
#include <sys/types.h>

void case_begin(void);

/* Kills what the case left running, undoes its changes, and after a failure shows what it ran. */
void case_end(pid_t group, bool failed);

/* A path in the case's own folder. Scenarios and other descendants share it. */
char *case_path(const char *name);

void case_log(const char *text);
void case_restore_at_end(const char *path);

#endif
