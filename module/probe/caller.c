// SPDX-License-Identifier: GPL-2.0
/* Cache which module each return address is in. Only a slow lookup of the symbol can tell. */
#include <linux/kallsyms.h>
#include <linux/module.h>

#include "compat/task.h"
#include "probe/caller.h"

#define DRIVER_MASK	(BIT(VMPIN_DRIVER_BITS) - 1)
#define MAX_TRIES	16
/* This number stands for the trampoline that return probes put in place of a caller's address. */
#define RETURN_PROBE	(VMPIN_CALLER_UNKNOWN - 1)

unsigned long vmpin_callers[1 << VMPIN_CALLER_BITS] __read_mostly;
static char names[RETURN_PROBE][MODULE_NAME_LEN];
static DEFINE_SPINLOCK(names_lock);

/* Drivers past the last number are not followed, and their pins show as unexplained. */
static unsigned int number_of(unsigned long address)
{
	static char symbol[KSYM_SYMBOL_LEN];
	unsigned int driver;
	char *name;

	lockdep_assert_held(&names_lock);
	sprint_symbol_no_offset(symbol, address);
	if (strstr(symbol, "kretprobe_trampoline") || !strcmp(symbol, "arch_rethook_trampoline"))
		return RETURN_PROBE;
	if (!strcmp(symbol, "return_to_handler"))
		return VMPIN_CALLER_UNKNOWN;
	/* The format is "function [module]". A return address may lie just past its function. */
	sprint_symbol_no_offset(symbol, address - 1);
	name = strchr(symbol, '[');
	if (!name)
		return 0;
	name++;
	name[strcspn(name, "] ")] = '\0';
	for (driver = 1; driver < ARRAY_SIZE(names); driver++) {
		if (!names[driver][0])
			strscpy(names[driver], name, sizeof(names[driver]));
		if (!strcmp(names[driver], name))
			return driver;
	}
	return 0;
}

static unsigned int look_up(unsigned long address)
{
	unsigned long shifted = address << VMPIN_DRIVER_BITS, entry, flags, *slot;
	unsigned int first = hash_long(address, VMPIN_CALLER_BITS), driver, i;

	for (i = 0; i < MAX_TRIES; i++) {
		slot = &vmpin_callers[(first + i) % ARRAY_SIZE(vmpin_callers)];
		entry = READ_ONCE(*slot);
		if ((entry & ~DRIVER_MASK) == shifted)
			return entry & DRIVER_MASK;
		if (!entry)
			break;
	}
	spin_lock_irqsave(&names_lock, flags);
	driver = number_of(address);
	/* A reader that sees the driver's number must also see the driver's name. */
	smp_store_release(slot, shifted | driver);
	spin_unlock_irqrestore(&names_lock, flags);
	return driver;
}

unsigned int vmpin_caller_look_up(unsigned long address)
{
	unsigned int driver = look_up(address);

	if (driver != RETURN_PROBE)
		return driver;
	address = vmpin_task_probed_return(address);
	return address ? look_up(address) : VMPIN_CALLER_UNKNOWN;
}

const char *vmpin_caller_name(unsigned int driver)
{
	return names[driver];
}

void vmpin_caller_forget_all(void)
{
	int i;

	spin_lock_irq(&names_lock);
	for (i = 0; i < ARRAY_SIZE(vmpin_callers); i++)
		WRITE_ONCE(vmpin_callers[i], 0);
	spin_unlock_irq(&names_lock);
}
