/* SPDX-License-Identifier: GPL-2.0 */
/* Who else defines the C library's functions. */
#ifndef VMPIN_SYMBOLS_CONTESTS_H
#define VMPIN_SYMBOLS_CONTESTS_H

#include "model/stack.h"

/* By name. */
void contests_list(const struct image *image, struct contests *contests);

#endif
