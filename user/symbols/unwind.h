/* SPDX-License-Identifier: GPL-2.0 */
/* Unwinds the registers and stack words that the module captured into a list of frames. */
#ifndef VMPIN_SYMBOLS_UNWIND_H
#define VMPIN_SYMBOLS_UNWIND_H

#include "model/stack.h"

void unwind_site(struct site *site);

#endif
