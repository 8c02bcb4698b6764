/* SPDX-License-Identifier: GPL-2.0 */
/* From a captured site to its frames. */
#ifndef VMPIN_SYMBOLS_UNWIND_H
#define VMPIN_SYMBOLS_UNWIND_H

#include "model/stack.h"

void unwind_site(struct site *site);

#endif
