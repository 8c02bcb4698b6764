/* SPDX-License-Identifier: GPL-2.0 */
/* A user stack as the module captured it, and whose code its frames are. */
#ifndef VMPIN_MODEL_STACK_H
#define VMPIN_MODEL_STACK_H

#include <sys/types.h>
#include <uapi/vmpin_chain.h>

#include "model/frame.h"
#include "model/mapping.h"

/* A label ends in this if no line of the script made the call, as at the interpreter's exit. */
#define FROM_PYTHON_ITSELF ", from Python itself"

/* The executable file mappings of one process at one moment, [vdso] included. */
struct image {
	struct mappings code;
	struct blob command;		/* the start of /proc/PID/cmdline */
	/* Whose files they are. The process may be gone, and its pid reused. */
	pid_t pid;
	uint64_t start_time;		/* nanoseconds after boot */
	uid_t uid;
};

/* An interpreter's frames, as a recipe copied them. */
struct interp_frames {
	struct maybe flags;		/* enum vmpin_chain_flags; unknown if there was no recipe */
	uint32_t recipe;		/* its name; 0 if none fitted */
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

/* One function that several objects define, in the dynamic linker's order as far as it is known. */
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
 * The innermost frame outside libc, transports and what they call; failing that, the innermost.
 * Below Python, only native code that the user built comes before the user's line of it.
 */
const struct frame *stack_application_frame(const struct stack *stack);
/* For a thread that waits: without the innermost frames, if a transport polls through their library. */
struct stack stack_steady_part(const struct stack *stack);
/* The innermost frame of an MPI or RDMA library, if it was acting and not the application. */
const struct frame *stack_transport_frame(const struct stack *stack);
/* The allocator function that was running, or NULL. */
const struct frame *stack_allocator(const struct stack *stack);
/* The communication call that the thread is in, as call_name() spells it. Or NULL. */
const char *stack_mpi_call(const struct stack *stack);
/* The frame of that call, or NULL. */
const struct frame *stack_mpi_frame(const struct stack *stack);
/* The address at which that call returns to its caller, or 0. */
uint64_t stack_return_address(const struct stack *stack);
/* Whether a signal came at @ip, and its handler has not returned. */
bool stack_interrupted_at(const struct stack *stack, uint64_t ip);
/* A cycle of calls that goes round at least twice, as runaway recursion does. */
struct loop {
	size_t first, length;		/* in frames; the length is 0 if there is none */
};

struct loop stack_find_loop(const struct stack *stack);
/* Whether they are the same call, in one process. */
bool frames_are_same(const struct frame *a, const struct frame *b);
/* "load_settings (solver.c:88)", or "libfoo.so+0x1234" without symbols. */
const char *frame_label(const struct frame *frame);
/* A label without the address in a function, which differs from rank to rank and with time. */
const char *frame_steady_label(const struct frame *frame);
/* Only some stacks have the C library's inlined calls, which would part threads that are alike. */
bool frame_is_shown(const struct frame *frame);
/* Equal for equal chains of calls in one process. */
uint64_t stack_path(const struct stack *stack);
/* The site's frames; none for NULL. */
const struct stack *site_stack(const struct site *site);
/*
 * The application's frame by its label, after the MPI call that it made, and with its caller if it
 * is a helper in a header or is called from Python. Or NULL.
 */
const char *stack_label(const struct stack *stack);
/* The label of the stack's steady part. A stack that was cut may be inside any call, and has none. */
const char *stack_place(const struct stack *whole);

#endif
