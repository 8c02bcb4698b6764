/* SPDX-License-Identifier: GPL-2.0 */
/* Where each version of CPython keeps a thread's frames, and the recipe that copies them. */
#ifndef VMPIN_SYMBOLS_PYTHON_LAYOUT_H
#define VMPIN_SYMBOLS_PYTHON_LAYOUT_H

#include "model/stack.h"

/* Offsets in bytes, for a 64-bit build with a GIL. */
struct python_layout {
	uint16_t version;		/* the minor one */
	/* In PyThreadState. */
	uint16_t thread_id, frame, status;
	uint16_t in_cframe;		/* 3.11 and 3.12 reach the frame through one more pointer */
	uint16_t runtime, gil_holder;	/* before 3.12: in the interpreter, and in its runtime */
	/* In a frame. */
	uint16_t previous, code, instruction, entry;
	/* In a code object. */
	uint16_t name, file, first_line, line_table;
	/* tp_basicsize: of a frame before 3.11, and then of code, whose instructions follow it. */
	uint16_t basic_size;
};

/* The pieces of a link. */
enum python_field {
	PYTHON_BASIC_SIZE,
	PYTHON_CODE,
	PYTHON_INSTRUCTION,
	PYTHON_ENTRY,
	PYTHON_NAME,
	PYTHON_FILE,
	PYTHON_FIRST_LINE,
	PYTHON_LINE_TABLE,
	PYTHON_FIELDS
};

/*
 * @description is the start of the interpreter's _PyRuntime, which is believed from 3.13 on.
 * Returns whether the build is known.
 */
bool python_layout_find(unsigned int version, struct blob description, struct python_layout *layout);
/* Its name differs between layouts, so a chain tells which one it was copied by. */
struct vmpin_recipe python_layout_recipe(const struct python_layout *layout);
/* A struct vmpin_recipe for each version in the table, in the arena. */
struct blob python_layout_all_recipes(void);

#endif
