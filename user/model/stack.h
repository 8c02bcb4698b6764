/* SPDX-License-Identifier: GPL-2.0 */
/* A user stack as the module captured it, and as frames once it is unwound. */
#ifndef VMPIN_MODEL_STACK_H
#define VMPIN_MODEL_STACK_H

#include <sys/types.h>

#include "model/mapping.h"

/* The executable file mappings of one process at one moment, [vdso] included. */
struct image {
	struct mappings code;
	/* Whose files they are. The process may be gone, and its pid reused. */
	pid_t pid;
	uint64_t start_time;		/* nanoseconds after boot */
	uid_t uid;
};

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
};

struct stack {
	struct frame *items;		/* innermost first */
	size_t count, capacity;
	bool complete;			/* unwound to the thread's first function */
};

struct site {
	const struct image *image;	/* NULL if the mappings could not be read */
	uint32_t machine;		/* EM_* */
	uint64_t ip, sp;
	struct blob regs;		/* uint64_t[], in DWARF order; withheld ones are 0 */
	struct blob words;		/* struct vmpin_stack_word[] */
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

/* The path's last component. */
const char *base_name(const char *path);
/* Whether the frame's object has a base name that starts with @prefix. */
bool frame_in(const struct frame *frame, const char *prefix);
bool frame_in_c_library(const struct frame *frame);
/* Whether that base name matches one of the patterns, as in matches_any(). */
bool frame_in_any(const struct frame *frame, const char *const *patterns);
const struct frame *stack_find_object(const struct stack *stack, const char *prefix);
const struct frame *stack_find_function(const struct stack *stack, const char *function);
/* The innermost frame outside libc, transports and what they call; failing that, the innermost. */
const struct frame *stack_application_frame(const struct stack *stack);
/* The innermost frame of an MPI or RDMA library, if it was acting and not the application. */
const struct frame *stack_transport_frame(const struct stack *stack);
/* The allocator function that was running, or NULL. */
const struct frame *stack_allocator(const struct stack *stack);
/* The MPI call that the thread is in, as C spells it: "MPI_Abort". Or NULL. */
const char *stack_mpi_call(const struct stack *stack);
/* Its frame, or NULL. */
const struct frame *stack_mpi_frame(const struct stack *stack);
/* Whether a signal came at @ip, and its handler has not returned. */
bool stack_interrupted_at(const struct stack *stack, uint64_t ip);
/* A cycle of calls that goes round at least twice, as runaway recursion does. */
struct loop {
	size_t first, length;		/* in frames; the length is 0 if there is none */
};

struct loop stack_find_loop(const struct stack *stack);
/* Equal for equal chains of calls in one process. */
uint64_t stack_path(const struct stack *stack);
/* The site's frames; none for NULL. */
const struct stack *site_stack(const struct site *site);
/*
 * The application's frame by its label, after the MPI call that it made, and with its caller if it
 * is a helper in a header. Or NULL.
 */
const char *stack_label(const struct stack *stack);

#endif
