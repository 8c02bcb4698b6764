/* SPDX-License-Identifier: GPL-2.0 */
/* procfs does not tell how long a thread has slept. It has slept on while its count of switches stays. */
#ifndef VMPIN_SOURCE_PROCFS_SLEEPS_H
#define VMPIN_SOURCE_PROCFS_SLEEPS_H

#include "model/process.h"

/* Returns the time since this sleep was first seen; or unknown, if that is now. */
struct maybe sleeps_seen(pid_t tid, uint64_t switches);
/* The thread is in the same sleep, although vmpin has stopped it for a moment. */
void sleeps_went_on(pid_t tid, uint64_t switches);
/* Looks at every thread, and waits until the sleeps of @processes are long enough to judge. */
void sleeps_settle(const struct processes *processes);

#endif
