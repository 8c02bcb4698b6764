/* SPDX-License-Identifier: GPL-2.0 */
/* Who else defines the C library's functions. */
#ifndef VMPIN_SYMBOLS_OVERRIDES_H
#define VMPIN_SYMBOLS_OVERRIDES_H

#include "model/stack.h"

/* By name. */
void overrides_list(const struct image *image, struct overrides *overrides);

#endif
