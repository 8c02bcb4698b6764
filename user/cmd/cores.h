/* SPDX-License-Identifier: GPL-2.0 */
/* why --core and stacks --core */
#ifndef VMPIN_CMD_CORES_H
#define VMPIN_CMD_CORES_H

#include "cmd/command.h"

/* Prints the causes of the crashes in the core files, or with @tree all their threads. Returns the exit status. */
int cores_answer(const struct options *options, bool tree);

#endif
