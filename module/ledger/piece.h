/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_PIECE_H
#define _VMPIN_LEDGER_PIECE_H

#include "ledger/frames.h"
#include "ledger/space.h"

/* The pages that one pin still holds. */
struct vmpin_pieces;

/* What a driver gives back in one call: an array, or else consecutive frames from @first. */
struct vmpin_page_batch {
	unsigned int driver;
	struct page *const *pages;
	struct page *first;
	unsigned long count;
};

/* Called, with no lock held, for a pin that has no page left. */
typedef void (*vmpin_pieces_emptied)(enum vmpin_owner owner, unsigned long key);

struct vmpin_pieces *vmpin_pieces_new(struct vmpin_pool *pool, const struct vmpin_space *space,
				      enum vmpin_owner owner, unsigned long key);
/*
 * Appends pages, which @frames has noted and must outlive. After an error the pin's release cannot
 * be seen: -ENOMEM, or -ENODATA if it holds nothing but the zero page.
 */
int vmpin_pieces_add(struct vmpin_pieces *pieces, const struct vmpin_frames *frames,
		     unsigned int driver, struct page *const *pages, unsigned long count);
void vmpin_pieces_release(const struct vmpin_page_batch *batch, vmpin_pieces_emptied emptied);
/* Drops what the kernel's counts show to have gone unseen, and counts all released pages. Sleeps. */
unsigned long vmpin_pieces_verify(struct vmpin_pieces *pieces, vmpin_pieces_emptied emptied);
/* Accepts NULL. */
void vmpin_pieces_free(struct vmpin_pieces *pieces);

/* The pages that the pins in the ledger have released. */
long vmpin_pieces_node_released(void);

void vmpin_pieces_init(void);

#endif
