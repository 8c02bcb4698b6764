/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the nonblocking MPI calls that come before a wait. They have returned, and so have no frame. */
#ifndef VMPIN_SYMBOLS_STARTS_H
#define VMPIN_SYMBOLS_STARTS_H

#include "model/stack.h"

/* Fills site->stack.starts, if the stack is in MPI_Wait() or its like, and its caller has lines. */
void starts_find(struct site *site);

#endif
