/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_HELD_PAGES_H
#define _VMPIN_LEDGER_HELD_PAGES_H

#include "ledger/pfns.h"
#include "ledger/space.h"

/* The pages that one pin still holds. */
struct vmpin_held_pages;

/* What a driver gives back in one call: an array, or else consecutive frames from @first. */
struct vmpin_page_batch {
	unsigned int driver;
	struct page *const *pages;
	struct page *first;
	unsigned long count;
};

/* Called, with no lock held, for a pin that has no page left. */
typedef void (*vmpin_pin_emptied)(enum vmpin_owner owner, unsigned long key);

struct vmpin_held_pages *vmpin_held_pages_new(struct vmpin_pool *pool,
					      const struct vmpin_space *space,
					      enum vmpin_owner owner, unsigned long key);
/*
 * Appends pages, which @frames has noted and must outlive. After an error the pin's release cannot
 * be seen: -ENOMEM, or -ENODATA if it holds nothing but the zero page.
 */
int vmpin_held_pages_add(struct vmpin_held_pages *held, const struct vmpin_pfns *pfns,
			 unsigned int driver, struct page *const *pages, unsigned long count);
void vmpin_held_pages_release(const struct vmpin_page_batch *batch, vmpin_pin_emptied emptied);
/* Drops what the kernel's counts show to have gone unseen, and counts all released pages. Sleeps. */
unsigned long vmpin_held_pages_verify(struct vmpin_held_pages *held, vmpin_pin_emptied emptied);
/* Accepts NULL. */
void vmpin_held_pages_free(struct vmpin_held_pages *held);

/* The pages that the pins in the ledger have released. */
long vmpin_held_pages_node_released(void);

void vmpin_held_pages_init(void);

#endif
