/* SPDX-License-Identifier: GPL-2.0 */
/* From the bytes that a recipe copied of one of Python's frames to its function, file and line. */
#ifndef VMPIN_SYMBOLS_PYTHON_LINK_H
#define VMPIN_SYMBOLS_PYTHON_LINK_H

#include "symbols/python/layout.h"

struct python_call {
	struct frame frame;		/* without names if its code is not to be believed */
	uint64_t code;
	bool is_shim;			/* the interpreter's own, and no call of the program's */
	bool ends_group;		/* it is the outermost that one native frame evaluates */
};

/* @link may be any bytes. */
struct python_call python_read_link(const struct python_layout *layout, struct blob link);

#endif
