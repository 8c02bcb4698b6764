/* SPDX-License-Identifier: GPL-2.0 */
/* Puts Python's frames in the place of the native ones that evaluate them. */
#ifndef VMPIN_SYMBOLS_PYTHON_FRAMES_H
#define VMPIN_SYMBOLS_PYTHON_FRAMES_H

#include "model/stack.h"

/* For an unwound site. A thread that runs no Python stays as it is. */
void python_add_frames(struct site *site);
/*
 * The one for the image's interpreter, in the arena, or NULL if it has none that is known. It opens
 * files, so symbols_resolve() must follow.
 */
const struct vmpin_recipe *python_recipe(const struct image *image);

#endif
