/* SPDX-License-Identifier: GPL-2.0 */
/* Combines a process's recorded pins, its page-table scan and its VM_DONTCOPY ranges. */
#ifndef VMPIN_MODEL_PINS_H
#define VMPIN_MODEL_PINS_H

#include "model/process.h"

/* All sizes are in bytes, rounded to whole pages. */
struct pin_totals {
	uint64_t count;
	uint64_t recorded;		/* the ledger's pins, with overlaps counted each time */
	uint64_t distinct;		/* the ledger's pins, with each page counted once */
	uint64_t chargeable;		/* the part of @recorded whose owners VmPin counts */
	uint64_t stale, released;
	uint64_t unknown;		/* found by the scan alone */
	bool overcharged;		/* VmPin may count whole huge pages for some pins */
};

/* Returns the bytes of VmPin that the ledger cannot account for. */
uint64_t pins_unexplained(const struct process *process, uint64_t page_size);

/* Clears VMPIN_PINNED_SHARED on the scanned ranges that the process's own recorded pins cover. */
void pins_claim_shared(struct process *process, uint64_t page_size);

/*
 * Adds the ranges that the scan found and the ledger lacks, as pins of an unknown owner. Any
 * process may have pinned a shared page, so shared pages are left out unless VmPin suggests this
 * process. Returns the bytes left out.
 */
uint64_t pins_add_unknown(struct process *process, uint64_t page_size);

struct pin_totals pins_total(const struct pins *pins, uint64_t page_size);
/* Returns the pinned bytes as the kernel counts them: a page counts once for each pin on it. */
uint64_t pins_held(const struct pins *pins, uint64_t page_size);

/* Fills process->hidden with the VM_DONTCOPY ranges, each with its madvise call and its pins. */
void pins_find_hidden(struct process *process);

static inline bool pin_overlaps(const struct pin *pin, uint64_t start, uint64_t end)
{
	return pin->start < end && start < pin->start + pin->length;
}

#endif
