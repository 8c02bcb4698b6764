/* SPDX-License-Identifier: GPL-2.0 */
/* How a Python program starts its workers without a plain fork. */
#ifndef VMPIN_DIAGNOSE_FORK_PYTHON_H
#define VMPIN_DIAGNOSE_FORK_PYTHON_H

#include "diagnose/finding.h"

/* @site is a forked child's, which still has the frames that forked it. Returns whether it runs Python. */
bool fix_start_method(json_t *finding, const struct site *site);

#endif
