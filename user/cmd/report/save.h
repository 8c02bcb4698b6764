/* SPDX-License-Identifier: GPL-2.0 */
/* The file that report --html saves its page in. */
#ifndef VMPIN_CMD_REPORT_SAVE_H
#define VMPIN_CMD_REPORT_SAVE_H

#include "cmd/command.h"
#include "lib/json.h"

/* Fails if the page could not be saved, or not without a loss. Call it before reading any input. */
void save_check(const struct options *options);
/* Replaces the file whole or not at all. Complains and returns false on failure. */
bool save_page(const char *name, const json_t *report);

#endif
