/* SPDX-License-Identifier: GPL-2.0 */
/* Saves the HTML page of "report --html" to a file. */
#ifndef VMPIN_CMD_REPORT_SAVE_H
#define VMPIN_CMD_REPORT_SAVE_H

#include "cmd/command.h"
#include "diagnose/verdict.h"
#include "lib/json.h"

/* Exits if the HTML file is unwritable or would overwrite data. Call this before reading input. */
void save_check(const struct options *options);
/* Replaces the file atomically. On failure, prints the reason and returns false. */
bool save_page(const char *name, const json_t *report, const struct verdict *verdict);

#endif
