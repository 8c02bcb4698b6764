/* SPDX-License-Identifier: GPL-2.0 */
/* The frames of an unwound stack. */
#ifndef VMPIN_MODEL_FRAME_H
#define VMPIN_MODEL_FRAME_H

#include "lib/util.h"

/* A frame tells what an address stands for. Unknown text is NULL. */
struct frame {
	uint64_t address;		/* in the process, where the stack was taken */
	char *object;			/* the path of the ELF file */
	char *build_id;			/* in hex */
	/* objdump and addr2line take this offset. If the file is missing, it is a file offset. */
	struct maybe offset;
	char *function;			/* demangled; for data, the variable */
	uint64_t symbol_offset;		/* of the address, in the function or variable */
	char *file;			/* source */
	uint32_t line;
	bool inlined;			/* into the next frame, which has the same address */
	bool interrupted;		/* by a signal: the inner frames are the handler's */
	char *problem;			/* why the file gave no symbols: "rebuilt", "deleted"... */
	/*
	 * A Python frame has no object, and its address is in the interpreter. If @problem is set,
	 * the frame stands for unknown frames, and @file is the script.
	 */
	bool python;
};

/* The labels of nonblocking MPI calls, such as "MPI_Irecv (halo.c:12)". */
struct starts {
	const char **items;
	size_t count, capacity;
};

struct stack {
	struct frame *items;		/* innermost first */
	size_t count, capacity;
	bool complete;			/* unwound to the thread's first function */
	bool holds_gil;
	uint16_t python;		/* the minor version of the stack's Python 3, or 0 */
	const char *python_problem;	/* why some or all of Python's frames are missing */
	const char *source;		/* the user's line: "halo.c:18: MPI_Recv(...);" */
	struct starts starts;		/* if it is in a wait: those just before that, in its caller */
};

const char *base_name(const char *path);
bool is_dynamic_linker(const char *path);
/* Returns whether the base name of the frame's object starts with @prefix. */
bool frame_in(const struct frame *frame, const char *prefix);
/* These two ignore Python frames, as Python code may have a malloc or an abort of its own. */
const char *frame_symbol(const struct frame *frame);
bool frame_is(const struct frame *frame, const char *function);
bool frame_in_c_library(const struct frame *frame);
/* Returns whether the base name of the frame's object matches a pattern, as in matches_any(). */
bool frame_in_any(const struct frame *frame, const char *const *patterns);
const struct frame *stack_find_object(const struct stack *stack, const char *prefix);
const struct frame *stack_find_function(const struct stack *stack, const char *function);
const struct frame *stack_find_any(const struct stack *stack, const char *const *patterns);

#endif
