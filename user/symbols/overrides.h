/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the objects that define the same functions as the C library. */
#ifndef VMPIN_SYMBOLS_OVERRIDES_H
#define VMPIN_SYMBOLS_OVERRIDES_H

#include "model/stack.h"

/* The list is sorted by function name. */
void overrides_list(const struct image *image, struct overrides *overrides);

#endif
