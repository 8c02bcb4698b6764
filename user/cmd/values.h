/* SPDX-License-Identifier: GPL-2.0 */
/* The values of options, as people type them. Each returns NULL, or what is wrong. */
#ifndef VMPIN_CMD_VALUES_H
#define VMPIN_CMD_VALUES_H

#include <stdint.h>
#include <sys/types.h>

/* Without white space at either end. A scratch string. */
const char *value_trim(const char *text);

const char *value_parse_pid(const char *text, pid_t *pid);
/* "90", "1.5s", "10m", "1h 30min", "2 days": a bare number is seconds. */
const char *value_parse_duration(const char *text, uint64_t *nanoseconds);
/* What journalctl's --since takes, before @now. Both are nanoseconds since the epoch. */
const char *value_parse_time(const char *text, uint64_t now, uint64_t *time);

#endif
