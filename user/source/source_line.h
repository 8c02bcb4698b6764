/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the line of the user's source at which a stack is, with the rights of the process's owner. */
#ifndef VMPIN_SOURCE_SOURCE_LINE_H
#define VMPIN_SOURCE_SOURCE_LINE_H

#include "model/stack.h"

/* Sets site->stack.source, unless the file has changed since the program was built or started. */
void source_line_read(struct site *site);

#endif
