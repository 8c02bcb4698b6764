/* SPDX-License-Identifier: GPL-2.0 */
/* A fact that a source cannot supply is unknown, never zero. */
#ifndef VMPIN_LIB_MAYBE_H
#define VMPIN_LIB_MAYBE_H

#include <stdbool.h>
#include <stdint.h>

#define UNLIMITED UINT64_MAX

/* All zeroes is unknown. */
struct maybe {
	uint64_t value;
	bool known;
};

static inline struct maybe known(uint64_t value)
{
	return (struct maybe){ .value = value, .known = true };
}

static inline bool is_finite(struct maybe limit)
{
	return limit.known && limit.value != UNLIMITED;
}

#endif
