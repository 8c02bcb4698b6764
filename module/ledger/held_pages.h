/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_HELD_PAGES_H
#define _VMPIN_LEDGER_HELD_PAGES_H

#include "ledger/pfns.h"
#include "ledger/space.h"

/* Tracks which pages of one pin the driver still holds. */
struct vmpin_held_pages;

/* The pages that a driver gives back in one call: an array, or consecutive pages from @first. */
struct vmpin_page_batch {
	unsigned int driver;
	struct page *const *pages;
	struct page *first;
	unsigned long count;
};

/* This callback is told, with no lock held, of a pin that has no page left. */
typedef void (*vmpin_pin_emptied)(enum vmpin_owner owner, unsigned long key);

struct vmpin_held_pages *vmpin_held_pages_new(struct vmpin_pool *pool,
					      const struct vmpin_space *space,
					      enum vmpin_owner owner, unsigned long key);
/*
 * Append pages whose pfns are saved in @pfns, which must outlive @held. After an error, the pin's
 * release cannot be seen. Return -ENOMEM, or -ENODATA if the pin holds only the zero page.
 */
int vmpin_held_pages_add(struct vmpin_held_pages *held, const struct vmpin_pfns *pfns,
			 unsigned int driver, struct page *const *pages, unsigned long count);
void vmpin_held_pages_release(const struct vmpin_page_batch *batch, vmpin_pin_emptied emptied);
/* Drop the pages whose pin counts show a missed release. Count all released pages. This sleeps. */
unsigned long vmpin_held_pages_verify(struct vmpin_held_pages *held, vmpin_pin_emptied emptied);
/* @held may be NULL. */
void vmpin_held_pages_free(struct vmpin_held_pages *held);

/* Return how many pages the pins that are still in the ledger have released. */
long vmpin_held_pages_node_released(void);

void vmpin_held_pages_init(void);

#endif
