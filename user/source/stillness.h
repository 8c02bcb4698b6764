/* SPDX-License-Identifier: GPL-2.0 */
/* Tells ranks that stand still from ranks that are slow, by looking again and again. */
#ifndef VMPIN_SOURCE_STILLNESS_H
#define VMPIN_SOURCE_STILLNESS_H

#include "source/source.h"

/* Sets "still" in all of them, whose threads are unwound, or in none. It takes some 2 s. */
void stillness_watch(struct source *source, struct processes *processes);

#endif
