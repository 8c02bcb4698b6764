/* SPDX-License-Identifier: GPL-2.0 */
/* Addresses as people paste them, and the parts of the address space that no process maps. */
#ifndef VMPIN_MODEL_ADDRESS_H
#define VMPIN_MODEL_ADDRESS_H

#include "lib/util.h"

struct addresses {
	uint64_t *items;
	size_t count, capacity;
};

/*
 * Appends the addresses in one line, in the arena: "0x7F3A10", "7f3a10", "ip=0x7f3a10", a frame
 * of gdb, or the kernel's segfault message. Returns how many, or -ERANGE for one over 64 bits.
 */
int address_parse_line(const char *line, struct addresses *addresses);

/* "vsyscall", "kernel", "non-canonical", or NULL if a process could map it. */
const char *address_region(uint64_t address, unsigned int user_bits);

#endif
