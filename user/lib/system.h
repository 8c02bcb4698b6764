/* SPDX-License-Identifier: GPL-2.0 */
/* Provides what glibc 2.28 and the headers of Linux 4.18 lack. Newer systems use this code too. */
#ifndef VMPIN_LIB_SYSTEM_H
#define VMPIN_LIB_SYSTEM_H

#include <stdbool.h>

/* These numbers are the same on every architecture. */
#define CALL_CLONE3		435
#define CALL_PIDFD_GETFD	438
#define CLONE_FLAG_INTO_CGROUP	(1ULL << 33)
#define FS_MAGIC_SECRETMEM	0x5345434d

/* Each returns a name such as "EPERM" or "SIGHUP", or NULL for a number that has no name. */
const char *system_error_name(unsigned int error);
const char *system_signal_name(unsigned int signal);

/* Closes every descriptor from @first up. */
bool system_close_from(int first);

#endif
