/* SPDX-License-Identifier: GPL-2.0 */
/* What follows from a process's ledger, its page scan and its DONTCOPY ranges together. */
#ifndef VMPIN_MODEL_PINS_H
#define VMPIN_MODEL_PINS_H

#include "model/process.h"

/* In bytes of whole pages. */
struct pin_totals {
	uint64_t count;
	uint64_t recorded;		/* by the ledger, overlaps counted each time */
	uint64_t distinct;		/* the same, each page once */
	uint64_t chargeable;		/* recorded, of owners that VmPin counts */
	uint64_t stale, released;
	uint64_t unknown;		/* found by the scan alone */
	bool overcharged;		/* VmPin may count whole huge pages for some */
};

/* The bytes of VmPin that the ledger cannot account for. */
uint64_t pins_unexplained(const struct process *process, uint64_t page_size);

/* Clears VMPIN_PINNED_SHARED where the process's own ledger shows that the pin is its own. */
void pins_claim_shared(struct process *process, uint64_t page_size);

/*
 * Adds, as pins of an unknown owner, what the scan found and the ledger lacks. Shared pages may
 * be pinned by anybody, so they are left out unless VmPin suggests this process; returns the
 * bytes left out.
 */
uint64_t pins_add_unknown(struct process *process, uint64_t page_size);

struct pin_totals pins_total(const struct pins *pins, uint64_t page_size);
/* Bytes as the kernel counts them: a page once for each pin on it. */
uint64_t pins_held(const struct pins *pins, uint64_t page_size);

/* Fills process->hidden from its mappings, marks and pins. */
void pins_find_hidden(struct process *process);

static inline bool pin_overlaps(const struct pin *pin, uint64_t start, uint64_t end)
{
	return pin->start < end && start < pin->start + pin->length;
}

#endif
