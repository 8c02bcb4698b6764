/* SPDX-License-Identifier: GPL-2.0 */
/* Parses the values of options. Each parser returns NULL, or says what is wrong with the text. */
#ifndef VMPIN_CMD_VALUES_H
#define VMPIN_CMD_VALUES_H

#include <stdint.h>
#include <sys/types.h>

/* Returns a scratch copy of @text without the white space at either end. */
const char *value_trim(const char *text);

const char *value_parse_pid(const char *text, pid_t *pid);
/* Parses "1.5s", "10m", "1h 30min" or "2 days". A bare number means seconds. */
const char *value_parse_duration(const char *text, uint64_t *nanoseconds);
/* Parses the value of --since. @now and @time are in nanoseconds since the epoch. */
const char *value_parse_time(const char *text, uint64_t now, uint64_t *time);

#endif
