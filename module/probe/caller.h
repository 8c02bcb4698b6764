/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_CALLER_H
#define _VMPIN_PROBE_CALLER_H

#include <linux/hash.h>

#define VMPIN_CALLER_BITS	10
#define VMPIN_DRIVER_BITS	8

/* An entry packs a return address and its driver's number in one word, so readers need no lock. */
extern unsigned long vmpin_callers[1 << VMPIN_CALLER_BITS];

/* This number stands for a caller whose return address a tracer has replaced beyond recovery. */
#define VMPIN_CALLER_UNKNOWN	(BIT(VMPIN_DRIVER_BITS) - 1)

unsigned int vmpin_caller_look_up(unsigned long address);

/* Return the number of the module that has code at @address, or 0 for the kernel itself. */
static __always_inline unsigned int vmpin_caller_driver(unsigned long address)
{
	unsigned long entry = READ_ONCE(vmpin_callers[hash_long(address, VMPIN_CALLER_BITS)]);

	return likely(entry == address << VMPIN_DRIVER_BITS) ? 0 : vmpin_caller_look_up(address);
}

/* The name stays valid until vmpin is unloaded. */
const char *vmpin_caller_name(unsigned int driver);
/* Empty the cache when a module comes or goes. Each driver keeps its number. */
void vmpin_caller_forget_all(void);

#endif
