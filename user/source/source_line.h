/* SPDX-License-Identifier: GPL-2.0 */
/* Reads one line of a program's source, with the rights of the process's owner. */
#ifndef VMPIN_SOURCE_SOURCE_LINE_H
#define VMPIN_SOURCE_SOURCE_LINE_H

#include "model/process.h"

/* Returns the frame's line without its indent, in the arena; or NULL if the file has changed since. */
const char *source_line_of(const struct actor *actor, const struct frame *frame);

#endif
