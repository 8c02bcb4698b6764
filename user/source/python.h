/* SPDX-License-Identifier: GPL-2.0 */
/* Python's frames of a live process, through the module. */
#ifndef VMPIN_SOURCE_PYTHON_H
#define VMPIN_SOURCE_PYTHON_H

#include "source/source.h"

/* Call after the threads are read and before they are unwound. symbols_resolve() must follow. */
void python_read_threads(struct source *source, struct process *process);

#endif
