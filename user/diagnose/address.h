/* SPDX-License-Identifier: GPL-2.0 */
/* All that is known of one address in one process. */
#ifndef VMPIN_DIAGNOSE_ADDRESS_H
#define VMPIN_DIAGNOSE_ADDRESS_H

#include "lib/json.h"
#include "model/pin_index.h"

struct address_space {
	const struct process *process;
	/* Of a dead process only its code, heap, stack and a few mappings and holes are known. */
	bool alive;
	uint64_t page_size;
	unsigned int user_bits;
	struct pin_index pins;
};

/* @frame holds the address, and what symbols_describe() found for it. */
json_t *address_describe(const struct address_space *space, const struct frame *frame);

#endif
