/* SPDX-License-Identifier: GPL-2.0 */
/* Knows where each CPython version keeps its frames, and builds the module's recipe for them. */
#ifndef VMPIN_SYMBOLS_PYTHON_LAYOUT_H
#define VMPIN_SYMBOLS_PYTHON_LAYOUT_H

#include "model/stack.h"

/* Holds offsets in bytes, for a 64-bit build with a GIL. */
struct python_layout {
	uint16_t version;		/* the minor version */
	/* These are offsets in PyThreadState. */
	uint16_t thread_id, frame, status;
	uint16_t in_cframe;		/* 3.11 and 3.12 reach the frame through one more pointer */
	uint16_t runtime, gil_holder;	/* before 3.12: in PyInterpreterState and in _PyRuntime */
	/* These are offsets in a frame. */
	uint16_t previous, code, instruction, entry;
	/* These are offsets in a code object. */
	uint16_t name, file, first_line, line_table;
	/* This is tp_basicsize of a frame before 3.11, and of a code object from 3.11 on. */
	uint16_t basic_size;
};

/* The module copies these fields of each Python frame, in this order. */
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
 * Returns whether the build is known. From 3.13 on, the layout is read from @description, which
 * holds the first bytes of the interpreter's _PyRuntime.
 */
bool python_layout_find(unsigned int version, struct blob description, struct python_layout *layout);
/* The recipe's name is a hash of the layout, so copied frames show which layout was used. */
struct vmpin_recipe python_layout_recipe(const struct python_layout *layout);
/* Returns a struct vmpin_recipe for each known version, in the arena. */
struct blob python_layout_all_recipes(void);

#endif
