/* SPDX-License-Identifier: GPL-2.0 */
/* What the rules for a failed registration share. */
#ifndef VMPIN_DIAGNOSE_PIN_REGISTRATION_H
#define VMPIN_DIAGNOSE_PIN_REGISTRATION_H

#include "diagnose/rules.h"
#include "model/owner.h"

/* "Near" a limit is within a tenth of it. */
#define NEAR(limit) ((limit) - (limit) / 10)

static inline const struct owner *owner_of(const struct event *event)
{
	return owner_named(event->owner);
}

/* The size of the range, once it is widened to multiples of @unit. */
static inline uint64_t rounded(const struct event *event, uint64_t unit)
{
	uint64_t start = event->address.value;

	return ((start + event->length + unit - 1) & ~(unit - 1)) - (start & ~(unit - 1));
}

/* What keeps a range from being pinned. All NULL if nothing does. */
struct obstacle {
	const char *property, *reason, *fix;
	const struct mapping *mapping;
};

/* unpinnable.c */
struct obstacle first_obstacle(const struct event *event, uint64_t page_size);

#endif
