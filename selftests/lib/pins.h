/* SPDX-License-Identifier: GPL-2.0 */
/* What "vmpin pins" and the kernel say of the calling process's pins. */
#ifndef SELFTESTS_PINS_H
#define SELFTESTS_PINS_H

#include <stdbool.h>
#include <stddef.h>

#include "lib/command.h"

struct command *own_pins(void);
size_t count_pins(const struct command *answer);

/* The first row with exactly that range. Fails if there is none. */
json_t *pin_row(const struct command *answer, const void *start, size_t length);
/* Its owner, kind and state: "rdma pinned live". */
const char *pin_summary(const struct command *answer, const void *start, size_t length);

/* Whether the answer is incomplete, and gives unexplained pins as a reason. */
bool admits_unexplained(const struct command *answer);

/* Pins on the whole node in bytes, by nr_foll_pin_* in /proc/vmstat. Needs root. */
long node_pinned_bytes(void);

#endif
