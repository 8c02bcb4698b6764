/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes the bytes that the module copied from a Python frame into a function, file and line. */
#ifndef VMPIN_SYMBOLS_PYTHON_LINK_H
#define VMPIN_SYMBOLS_PYTHON_LINK_H

#include "symbols/python/layout.h"

struct python_call {
	struct frame frame;		/* has no names if the code object is invalid */
	uint64_t code;
	bool is_shim;			/* the frame is the interpreter's, not the program's */
	bool ends_group;		/* the outermost call that one native frame evaluates */
};

/* @link may hold any bytes. */
struct python_call python_read_link(const struct python_layout *layout, struct blob link);

#endif
