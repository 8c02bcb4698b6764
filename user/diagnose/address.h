/* SPDX-License-Identifier: GPL-2.0 */
/* Describes one address of one process, for "vmpin addr". */
#ifndef VMPIN_DIAGNOSE_ADDRESS_H
#define VMPIN_DIAGNOSE_ADDRESS_H

#include "lib/json.h"
#include "model/pin_index.h"

struct address_space {
	const struct process *process;
	/* For a dead process, only code, heap, stack and a few mappings and holes are known. */
	bool alive;
	uint64_t page_size;
	unsigned int user_bits;
	struct pin_index pins;
};

/* @frame holds the address, and the symbol that symbols_describe() found for the address. */
json_t *address_describe(const struct address_space *space, const struct frame *frame);

#endif
