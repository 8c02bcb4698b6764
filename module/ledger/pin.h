/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_PIN_H
#define _VMPIN_LEDGER_PIN_H

#include "ledger/held_pages.h"
#include "ledger/space.h"
#include "ledger/stale.h"

/* A pin as its owner asked for it. */
struct vmpin_pin_request {
	unsigned long start, length;
	const char *driver;		/* its module's name, if it pins for itself; never freed */
	u32 device;
	u8 owner;			/* enum vmpin_owner */
	u8 kind;			/* enum vmpin_pin_kind */
	bool writable;
	u8 history;			/* the ledger's own */
};

/* A copy of what the ledger knows of a pin. It holds a reference to the site. */
struct vmpin_pin_facts {
	struct vmpin_pin_request request;
	const struct vmpin_site *site;
	u64 time;
};

struct vmpin_pin_report {
	struct vmpin_pin_facts facts;
	enum vmpin_pin_state state;
	struct vmpin_staleness staleness;
	unsigned long released_pages, repeated_pages;
};

/* A position among a space's pins, which are ordered by start and then by age. */
struct vmpin_pin_cursor {
	unsigned long start;
	u64 id;
	bool unpinned;			/* among the registrations that hold no page */
	unsigned long timeout;		/* for the mmap lock; spent once it has run out */
	unsigned long covered;		/* where the pins so far end, of those that are not stale */
	struct xarray *seen;		/* the frames of the pins so far; NULL not to count repeats */
};

/* The current task has pinned this. @key is what the owner will name at the release. */
void vmpin_pin_add(const struct vmpin_pin_request *request, unsigned long key);
/*
 * The same for a driver that has no key and will give back @pages themselves. They join the pin
 * @key, which may be 0, if they continue it. Returns the key of their pin.
 */
unsigned long vmpin_pin_add_pages(const struct vmpin_pin_request *request, unsigned int driver,
				  struct page *const *pages, unsigned long key);
/* From any context. A pin leaves with its last page. */
void vmpin_pin_release_pages(const struct vmpin_page_batch *batch);
/* One more release will come before the last. */
void vmpin_pin_hold(enum vmpin_owner owner, unsigned long key);
/* From any context. An unknown key is no error: the pin may be older than the module. */
void vmpin_pin_release(enum vmpin_owner owner, unsigned long key);
void vmpin_pin_forget_all(struct vmpin_space *space);

/*
 * Offers each pin after the cursor, checked for staleness, until @sink returns an errno. The caller
 * has a user of the space's mm, or of an orphan. @space may be NULL.
 */
int vmpin_pin_walk(struct vmpin_space *space, struct vmpin_pin_cursor *cursor,
		   int (*sink)(const struct vmpin_pin_report *, void *), void *context);

/* Whatever counts pins or holes with interrupts off stops at this number. */
#define VMPIN_MOST_COUNTED 1024

/* Both need the space's lock. */
unsigned long vmpin_pin_count_in(struct vmpin_space *space, unsigned long start, unsigned long end);
/* Adds the pins on a marked range to the hidden ones. Returns false if @budget did not suffice. */
bool vmpin_pin_hide(struct vmpin_space *space, unsigned long start, unsigned long end,
		    struct vmpin_budget *budget);

/* The pages that all pins on the node hold, each as often as it is pinned. */
unsigned long vmpin_pin_node_pages(void);
const char *vmpin_pin_owner_name(const struct vmpin_pin_request *request);

void vmpin_pin_init(void);

#endif
