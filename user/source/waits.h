/* SPDX-License-Identifier: GPL-2.0 */
/* Follows the waits of threads to the processes that can end them. */
#ifndef VMPIN_SOURCE_WAITS_H
#define VMPIN_SOURCE_WAITS_H

#include "source/source.h"

/*
 * Gives each of @processes its targets. Returns them followed by every other process that their waits
 * lead to, with its threads and targets. Needs the module, which alone knows how long a thread has slept.
 */
struct processes waits_follow(struct source *source, struct processes *processes);

#endif
