/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VMPIN_CMD_REPORT_REPORT_H
#define VMPIN_CMD_REPORT_REPORT_H

#include "cmd/command.h"
#include "cmd/report/merge.h"

/* Finishes and prints the merged answers, and returns the exit status. Fails if there are none. */
int report_print(struct merge *merge, const struct options *options);

#endif
