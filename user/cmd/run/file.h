/* SPDX-License-Identifier: GPL-2.0 */
/* The file that run --output saves its answer in. */
#ifndef VMPIN_CMD_RUN_FILE_H
#define VMPIN_CMD_RUN_FILE_H

#include "lib/json.h"
#include "model/rank.h"

/* Expands %h, %r, %j and %%, each to one harmless part of a name. The caller frees the result. */
char *file_expand(const char *pattern, const char *host, const struct rank *rank);

/* The @name "-" means standard output. Complains and returns -1 on failure. */
int file_open(const char *name);
/*
 * Saves a draft if the file is regular. file_save() replaces the draft, unless another rank has
 * written since.
 */
void file_save_draft(int fd, const json_t *answer);
/* Writes the answer and closes the file. Complains and returns false on failure. */
bool file_save(int fd, const char *name, const json_t *answer);

#endif
