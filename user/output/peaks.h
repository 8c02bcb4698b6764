/* SPDX-License-Identifier: GPL-2.0 */
/* The most that each call site of a job has had pinned. */
#ifndef VMPIN_OUTPUT_PEAKS_H
#define VMPIN_OUTPUT_PEAKS_H

#include "lib/json.h"
#include "output/terminal.h"

/* @history is the "history" member of an answer, or NULL. */
void peaks_print(const struct terminal *term, const json_t *history);

#endif
