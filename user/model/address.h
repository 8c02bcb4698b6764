/* SPDX-License-Identifier: GPL-2.0 */
/* Parses addresses as people paste them, and classifies the ones that no process can map. */
#ifndef VMPIN_MODEL_ADDRESS_H
#define VMPIN_MODEL_ADDRESS_H

#include "lib/util.h"

struct addresses {
	uint64_t *items;
	size_t count, capacity;
};

/*
 * Appends the addresses in a line such as "0x7F3A10", "7f3a10", "ip=0x7f3a10", a gdb frame or the
 * kernel's segfault message. Uses the arena. Returns the count, or -ERANGE for over 64 bits.
 */
int address_parse_line(const char *line, struct addresses *addresses);

/* Returns "vsyscall", "kernel", "non-canonical", or NULL if a process could map the address. */
const char *address_region(uint64_t address, unsigned int user_bits);

#endif
