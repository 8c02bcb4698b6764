/* SPDX-License-Identifier: GPL-2.0 */
/* Where an image has its objects, and what an address in one stands for. */
#ifndef VMPIN_SYMBOLS_PLACE_H
#define VMPIN_SYMBOLS_PLACE_H

#include "symbols/object.h"

struct place {
	struct object *object;		/* NULL if none holds the address */
	const struct mapping *mapping;	/* some code of that object */
	struct maybe bias;		/* an address in the process, less the file's own */
};

/* @image may be NULL. */
struct place place_find(const struct image *image, uint64_t address);
/* Empty without a bias. @address is the process's. */
struct cursor place_ask(const struct place *place, enum request type, uint64_t address,
			uint64_t argument);
/*
 * Appends the frame at @address, after those inlined into it. @lookup is the instruction that it
 * stands for: for a return address, the call.
 */
void place_add_frames(const struct place *place, uint64_t address, uint64_t lookup,
		      bool with_lines, struct stack *stack);
void place_list_variables(const struct image *image, uint64_t start, uint64_t end,
			  struct variables *variables);

#endif
