/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VMPIN_DIAGNOSE_PIN_REGISTRATION_H
#define VMPIN_DIAGNOSE_PIN_REGISTRATION_H

#include "diagnose/rules.h"
#include "model/owner.h"

/* A count is near a limit from nine tenths of the limit on. */
#define NEAR(limit) ((limit) - (limit) / 10)

static inline const struct owner *owner_of(const struct event *event)
{
	return owner_named(event->owner);
}

/* Returns the size of the event's range after both ends are rounded outwards to @unit. */
static inline uint64_t rounded(const struct event *event, uint64_t unit)
{
	uint64_t start = event->address.value;

	return ((start + event->length + unit - 1) & ~(unit - 1)) - (start & ~(unit - 1));
}

/* Says why a range cannot be pinned. All members are NULL if the range can be pinned. */
struct obstacle {
	const char *property, *reason, *fix;
	const struct mapping *mapping;
};

struct obstacle first_obstacle(const struct event *event, uint64_t page_size);

#endif
