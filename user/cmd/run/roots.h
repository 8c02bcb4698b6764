/* SPDX-License-Identifier: GPL-2.0 */
/* A container's files are gone when it ends. "run" keeps a way to them, for the symbols of its stacks. */
#ifndef VMPIN_CMD_RUN_ROOTS_H
#define VMPIN_CMD_RUN_ROOTS_H

#include "lib/json.h"
#include "model/process.h"

/* All zeroes is one that holds nothing. */
struct roots {
	json_t *seen;			/* mount namespaces, and copied files */
	size_t held;
	uint64_t copied_bytes;
};

/* Has files also be sought under the paths that the command names, as a container's starter does. */
void roots_add_arguments(char *const *command);
/* Keeps the file systems of those of the processes that have a mount namespace of their own. */
void roots_hold(struct roots *roots, const struct pids *pids);

#endif
