/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stacks and symbols from the files of an image. The files are their owner's to choose, so they
 * are read in a child process, with that user's rights and a time limit. A file that is not the
 * one that was mapped gives no symbols.
 *
 * Ask first, then call symbols_resolve() once: it fills in all the answers, which must stay at
 * their addresses until then. Results are allocated from the arena.
 */
#ifndef VMPIN_SYMBOLS_SYMBOLS_H
#define VMPIN_SYMBOLS_SYMBOLS_H

#include "model/stack.h"

/* Fills site->stack, with at least the innermost frame. Asking twice, or for NULL, is harmless. */
void symbols_unwind(struct site *site);

/* Describes frame->address, code or data. frame->object stays NULL if no object holds it. */
void symbols_describe(const struct image *image, struct frame *frame);

/* The variables that overlap [start, end), by address: the first 64. */
void symbols_list_variables(const struct image *image, uint64_t start, uint64_t end,
			    struct variables *variables);

/*
 * The functions that the C library (or libdl or libpthread) exports and another object of the
 * image exports too. The C library comes last among their objects.
 */
void symbols_list_overrides(const struct image *image, struct overrides *overrides);

void symbols_resolve(void);

#endif
