/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_PIN_H
#define _VMPIN_LEDGER_PIN_H

#include "ledger/held_pages.h"
#include "ledger/space.h"
#include "ledger/stale.h"

/* A pin as its owner asked for it. */
struct vmpin_pin_request {
	unsigned long start, length;
	const char *driver;		/* name of a module that pins for itself; never freed */
	u32 device;
	u8 owner;			/* enum vmpin_owner */
	u8 kind : 7;			/* enum vmpin_pin_kind */
	u8 empty : 1;			/* the length is 0, and not merely unknown */
	bool writable;
	u8 history;			/* the history's number; set by the ledger */
};

/* A copy of what the ledger knows of a pin. The copy holds a reference to the site. */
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
	bool unpinned;			/* walk the registrations that hold no page */
	unsigned long timeout;		/* jiffies to wait for the mmap lock; 0 after a timeout */
	unsigned long covered;		/* the highest end so far of a pin that is not stale */
	struct xarray *seen;		/* the pfns of the pins so far; NULL not to count repeats */
};

/* Record a pin of the current task. The owner will name @key when it releases the pin. */
void vmpin_pin_add(const struct vmpin_pin_request *request, unsigned long key);
/*
 * Record a pin by a driver that has no key, and will give back @pages themselves. If the pages
 * continue the pin @key, which may be 0, they join that pin. Return the key of the pages' pin.
 */
unsigned long vmpin_pin_add_pages(const struct vmpin_pin_request *request, unsigned int driver,
				  struct page *const *pages, unsigned long key);
/* Call from any context. A pin leaves the ledger with its last page. */
void vmpin_pin_release_pages(const struct vmpin_page_batch *batch);
/* Record that the pin has one more holder, and so needs one more release. */
void vmpin_pin_hold(enum vmpin_owner owner, unsigned long key);
/* Call from any context. An unknown key is no error, as the pin may be older than the module. */
void vmpin_pin_release(enum vmpin_owner owner, unsigned long key);
void vmpin_pin_forget_all(struct vmpin_space *space);

/*
 * Pass each pin after the cursor, checked for staleness, to @sink, until @sink returns an errno.
 * The caller has a user of the space's mm, or of an orphan. @space may be NULL.
 */
int vmpin_pin_walk(struct vmpin_space *space, struct vmpin_pin_cursor *cursor,
		   int (*sink)(const struct vmpin_pin_report *, void *), void *context);

/* A count of pins or holes with interrupts off stops at this number. */
#define VMPIN_MOST_COUNTED 1024

/* The next two functions need the space's lock. */
unsigned long vmpin_pin_count_in(struct vmpin_space *space, unsigned long start, unsigned long end);
/* Add the pins on a marked range to hidden_pins. Return false if @budget ran out. */
bool vmpin_pin_hide(struct vmpin_space *space, unsigned long start, unsigned long end,
		    struct vmpin_budget *budget);

/* Return the pages that all pins on the node hold. A page counts once for each pin on it. */
unsigned long vmpin_pin_node_pages(void);
const char *vmpin_pin_owner_name(const struct vmpin_pin_request *request);

void vmpin_pin_init(void);

#endif
