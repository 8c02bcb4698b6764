/* SPDX-License-Identifier: GPL-2.0 */
/* Follows a recipe as the module would. */
#ifndef VMPIN_SOURCE_INTERP_FRAMES_H
#define VMPIN_SOURCE_INTERP_FRAMES_H

#include "model/stack.h"
#include "source/memory.h"
#include "symbols/wire.h"

/* @anchor is the address of the thread's list of robust futexes. */
void interp_frames_put(const struct memory *memory, uint64_t anchor, const struct vmpin_recipe *recipe,
		       struct message *message);
struct interp_frames interp_frames_get(struct cursor *message);

#endif
