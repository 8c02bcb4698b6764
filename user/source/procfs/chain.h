/* SPDX-License-Identifier: GPL-2.0 */
/* Follows a recipe as the module would, by process_vm_readv. */
#ifndef VMPIN_SOURCE_PROCFS_CHAIN_H
#define VMPIN_SOURCE_PROCFS_CHAIN_H

#include "model/stack.h"
#include "symbols/wire.h"

/* For the tracer, since it can block. */
void chain_put(pid_t tid, const struct vmpin_recipe *recipe, struct message *message);
struct chain chain_get(struct cursor *message);

#endif
