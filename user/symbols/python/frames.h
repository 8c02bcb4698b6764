/* SPDX-License-Identifier: GPL-2.0 */
/* Replaces the interpreter's native frames in a stack with the Python frames that they run. */
#ifndef VMPIN_SYMBOLS_PYTHON_FRAMES_H
#define VMPIN_SYMBOLS_PYTHON_FRAMES_H

#include "model/stack.h"

/* @site must be unwound already. A stack that runs no Python is left unchanged. */
void python_add_frames(struct site *site);
/*
 * Returns the recipe for the image's interpreter, in the arena, or NULL if the interpreter is
 * absent or unknown. This opens files, so the caller must call symbols_resolve() afterwards.
 */
const struct vmpin_recipe *python_recipe(const struct image *image);

#endif
