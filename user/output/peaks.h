/* SPDX-License-Identifier: GPL-2.0 */
/* The most that each call site of a job has had pinned. */
#ifndef VMPIN_OUTPUT_PEAKS_H
#define VMPIN_OUTPUT_PEAKS_H

#include "lib/json.h"
#include "output/page.h"

/* @history is an answer's, or NULL. */
void peaks_print(const struct page *page, const json_t *history);

#endif
