/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Unwinds stacks and finds symbols from the files that a process maps. A user controls those files,
 * so a child process reads them, with that user's rights and a time limit. A file that differs from
 * the mapped one gives no symbols.
 *
 * Queue the queries first, then call symbols_resolve() once. The structs that receive the results
 * must not move until then. Results are allocated from the arena.
 */
#ifndef VMPIN_SYMBOLS_SYMBOLS_H
#define VMPIN_SYMBOLS_SYMBOLS_H

#include "model/stack.h"

/* Fills site->stack, with at least the innermost frame. A repeated or NULL @site is ignored. */
void symbols_unwind(struct site *site);

/* Describes frame->address, code or data. frame->object stays NULL outside every object. */
void symbols_describe(const struct image *image, struct frame *frame);

/* Lists the first 64 variables that overlap [start, end), in address order. */
void symbols_list_variables(const struct image *image, uint64_t start, uint64_t end,
			    struct variables *variables);

/*
 * Lists the functions that both the C library (or libdl or libpthread) and another object of the
 * image export. In each function's list of objects, the C library comes last.
 */
void symbols_list_overrides(const struct image *image, struct overrides *overrides);

/* Gives the addresses of Open MPI's lists of receives and of sends, if the image has them. */
void symbols_find_request_lists(const struct image *image, uint64_t lists[2]);

/* These two answer at once, but symbols_resolve() must follow all the same. */
void symbols_read_code(const struct image *image, uint64_t address, void *to, size_t size);
/* Returns the first library that the image's program needs and that is not mapped, or NULL. */
const char *symbols_missing_library(const struct image *image);

void symbols_resolve(void);

#endif
