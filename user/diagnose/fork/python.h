/* SPDX-License-Identifier: GPL-2.0 */
/* Advises a Python program on how to start its workers without a plain fork. */
#ifndef VMPIN_DIAGNOSE_FORK_PYTHON_H
#define VMPIN_DIAGNOSE_FORK_PYTHON_H

#include "diagnose/finding.h"

/* Adds the advice and returns true if @site, a forked child's stack, has Python frames. */
bool fix_start_method(json_t *finding, const struct site *site);

#endif
