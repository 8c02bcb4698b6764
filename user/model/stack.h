/* SPDX-License-Identifier: GPL-2.0 */
/* A user stack as the module captured it, and whose code its frames are. */
#ifndef VMPIN_MODEL_STACK_H
#define VMPIN_MODEL_STACK_H

#include <sys/types.h>
#include <uapi/vmpin_chain.h>

#include "model/frame.h"
#include "model/mapping.h"

/* A label has this ending if no line of the script made the call, as at the interpreter's exit. */
#define FROM_PYTHON_ITSELF ", from Python itself"

/* The executable file mappings of one process at one moment, [vdso] included. */
struct image {
	struct mappings code;
	struct blob command;		/* the start of /proc/PID/cmdline */
	/* These name the owner of the mappings, which may be gone and its pid reused. */
	pid_t pid;
	uint64_t start_time;		/* nanoseconds after boot */
	uid_t uid;
};

/* An interpreter's frames, as a recipe copied them. */
struct interp_frames {
	struct maybe flags;		/* enum vmpin_chain_flags; unknown if there was no recipe */
	uint32_t recipe;		/* the recipe's name; 0 if none fitted */
	ARRAY(struct blob) links;
};

struct site {
	const struct image *image;	/* NULL if the mappings could not be read */
	uint32_t machine;		/* EM_* */
	uint64_t ip, sp;
	struct blob regs;		/* uint64_t[], in DWARF order; withheld ones are 0 */
	struct blob words;		/* struct vmpin_stack_word[] */
	struct interp_frames interp;
	struct stack stack;		/* filled by symbols_unwind() */
};

/* A variable, in a range of data. */
struct variable {
	char *name;
	uint64_t address, size;
};

struct variables {
	struct variable *items;
	size_t count, capacity;
};

/* Lists the objects that define one function, in the dynamic linker's order as far as known. */
struct override {
	char *symbol;
	ARRAY(char *) objects;
};

struct overrides {
	struct override *items;
	size_t count, capacity;
};

bool image_has_mpi(const struct image *image);

/*
 * Returns the innermost frame outside libc, the transports and their callees, else the innermost.
 * In a Python program, only native code that the user built wins over the user's Python line.
 */
const struct frame *stack_application_frame(const struct stack *stack);
/* Returns a waiting thread's stack without the innermost frames that a transport polls through. */
struct stack stack_steady_part(const struct stack *stack);
/* Returns the innermost MPI or RDMA frame, or NULL if the application's own code was running. */
const struct frame *stack_transport_frame(const struct stack *stack);
/* Returns the frame of the allocator function that was running, or NULL. */
const struct frame *stack_allocator(const struct stack *stack);
/* Returns the name of the communication call that the thread is in, or NULL. See call_name(). */
const char *stack_mpi_call(const struct stack *stack);
/* Returns the frame of the communication call, or NULL. */
const struct frame *stack_mpi_frame(const struct stack *stack);
/* Returns the address to which the communication call returns, or 0. */
uint64_t stack_return_address(const struct stack *stack);
/* Whether a signal came at @ip, and its handler has not returned. */
bool stack_interrupted_at(const struct stack *stack, uint64_t ip);
/* A cycle of calls that goes round at least twice, as runaway recursion does. */
struct loop {
	size_t first, length;		/* in frames; the length is 0 without a loop */
};

struct loop stack_find_loop(const struct stack *stack);
/* Returns whether two frames of one process are the same call. */
bool frames_are_same(const struct frame *a, const struct frame *b);
/* Returns "load_settings (solver.c:88)", or "libfoo.so+0x1234" without symbols. */
const char *frame_label(const struct frame *frame);
/* Returns a label without the offset in the function, which varies with the rank and with time. */
const char *frame_steady_label(const struct frame *frame);
/* Hides the C library's inlined calls, which only some of the threads that are alike have. */
bool frame_is_shown(const struct frame *frame);
/* Whether the frame is of a runtime, an interpreter or a library that only acts for the user's code. */
bool frame_is_scaffolding(const struct stack *stack, const struct frame *frame);
bool stack_has_own_code(const struct stack *stack);
/* Whether text leaves the frame out: it is scaffolding, and not what the user's code called. */
bool frame_is_folded(const struct stack *stack, const struct frame *frame);
/* Returns a hash that is equal for equal chains of calls in one process. */
uint64_t stack_path(const struct stack *stack);
/* Returns an empty stack if @site is NULL. */
const struct stack *site_stack(const struct site *site);
/*
 * Returns the label of the application's frame, or NULL. The frame's MPI call comes before the
 * label. The frame's caller follows if the frame is a helper in a header or is called from Python.
 */
const char *stack_label(const struct stack *stack);
/* Returns the label of the stack's steady part, or NULL if a cut stack may be inside any call. */
const char *stack_place(const struct stack *whole);

#endif
