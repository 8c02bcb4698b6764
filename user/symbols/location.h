/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the object that holds an address of a process, and the symbols at the address. */
#ifndef VMPIN_SYMBOLS_LOCATION_H
#define VMPIN_SYMBOLS_LOCATION_H

#include "symbols/object.h"

struct location {
	struct object *object;		/* NULL if no object holds the address */
	const struct mapping *mapping;	/* a code mapping of the object */
	struct maybe bias;		/* process address minus file address */
};

/* @image may be NULL. */
struct location location_find(const struct image *image, uint64_t address);
/* Sends a request about @address, which is the process's. The reply is empty without a bias. */
struct cursor location_ask(const struct location *location, enum request type, uint64_t address,
			uint64_t argument);
/*
 * Appends the frame at @address, after the frames inlined there. Names and lines are those of
 * @lookup, which for a return address lies in the call instruction.
 */
void location_add_frames(const struct location *location, uint64_t address, uint64_t lookup,
		      bool with_lines, struct stack *stack);
void location_list_variables(const struct image *image, uint64_t start, uint64_t end,
			  struct variables *variables);

#endif
