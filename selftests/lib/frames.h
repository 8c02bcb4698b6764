/* SPDX-License-Identifier: GPL-2.0 */
/* Stacks written out by hand, for the rules that read them. */
#ifndef VMPIN_TEST_FRAMES_H
#define VMPIN_TEST_FRAMES_H

#include "model/stack.h"

/* A frame with a name and no source, one in a stripped library, and a line of the program. */
#define IN(library, name) { .object = "/opt/lib/" library, .function = (name) }
#define STRIPPED(library) IN(library, NULL)
#define OWN(name) { .object = "/home/solver", .function = (name), .file = "solver.c", .line = 7 }

/* Innermost first. */
#define STACK(...) \
	((struct stack){ .items = (struct frame[]){ __VA_ARGS__ }, \
			 .count = sizeof((struct frame[]){ __VA_ARGS__ }) / sizeof(struct frame) })

#endif
