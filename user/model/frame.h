/* SPDX-License-Identifier: GPL-2.0 */
/* The frames of an unwound stack. */
#ifndef VMPIN_MODEL_FRAME_H
#define VMPIN_MODEL_FRAME_H

#include "lib/util.h"

/* What an address stands for. Text that is not known is NULL. */
struct frame {
	uint64_t address;		/* as it was in that run */
	char *object;			/* the path of the ELF file */
	char *build_id;			/* in hex */
	/* As objdump and addr2line want it. Without the file, the offset in it. */
	struct maybe offset;
	char *function;			/* demangled; for data, the variable */
	uint64_t symbol_offset;		/* of the address, in the function or variable */
	char *file;			/* source */
	uint32_t line;
	bool inlined;			/* into the next frame, which has the same address */
	bool interrupted;		/* by a signal: the frames before it are the handler */
	char *problem;			/* why the file gave no symbols: "rebuilt", "deleted"... */
	/*
	 * It has no object, and the address is in the interpreter. With a problem it stands for frames
	 * that are not known, and its file is the script.
	 */
	bool python;
};

struct stack {
	struct frame *items;		/* innermost first */
	size_t count, capacity;
	bool complete;			/* unwound to the thread's first function */
	bool holds_gil;
	uint16_t python;		/* the minor version of the Python 3 that it runs, or 0 */
	const char *python_problem;	/* why some or all of Python's frames are missing */
};

/* The path's last component. */
const char *base_name(const char *path);
/* Whether the frame's object has a base name that starts with @prefix. */
bool frame_in(const struct frame *frame, const char *prefix);
/* These two are about native functions: Python code may have a malloc or an abort of its own. */
const char *frame_symbol(const struct frame *frame);
bool frame_is(const struct frame *frame, const char *function);
bool frame_in_c_library(const struct frame *frame);
/* Whether that base name matches one of the patterns, as in matches_any(). */
bool frame_in_any(const struct frame *frame, const char *const *patterns);
const struct frame *stack_find_object(const struct stack *stack, const char *prefix);
const struct frame *stack_find_function(const struct stack *stack, const char *function);
const struct frame *stack_find_any(const struct stack *stack, const char *const *patterns);

#endif
