/* SPDX-License-Identifier: GPL-2.0 */
/* Follows a recipe as the module would, by process_vm_readv. */
#ifndef VMPIN_SOURCE_PROCFS_INTERP_FRAMES_H
#define VMPIN_SOURCE_PROCFS_INTERP_FRAMES_H

#include "model/stack.h"
#include "symbols/wire.h"

/* Call only in the tracer child, because reading another process's memory can block. */
void interp_frames_put(pid_t tid, const struct vmpin_recipe *recipe, struct message *message);
struct interp_frames interp_frames_get(struct cursor *message);

#endif
