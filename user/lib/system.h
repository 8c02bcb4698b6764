/* SPDX-License-Identifier: GPL-2.0 */
/* What glibc 2.28 and the headers of Linux 4.18 lack. Newer systems use these too. */
#ifndef VMPIN_LIB_SYSTEM_H
#define VMPIN_LIB_SYSTEM_H

#include <stdbool.h>

/* Every CPU shares these numbers. */
#define CALL_CLONE3		435
#define CALL_PIDFD_GETFD	438
#define CLONE_FLAG_INTO_CGROUP	(1ULL << 33)
#define FS_MAGIC_SECRETMEM	0x5345434d

/* "EPERM" and "SIGHUP". NULL for a number that has no name. */
const char *system_error_name(unsigned int error);
const char *system_signal_name(unsigned int signal);

/* Closes every descriptor from @first up. */
bool system_close_from(int first);

#endif
