/* SPDX-License-Identifier: GPL-2.0 */
/* The words of hang.stopped, for a rank and for any other process. */
#ifndef VMPIN_DIAGNOSE_HANG_STOP_H
#define VMPIN_DIAGNOSE_HANG_STOP_H

#include "diagnose/finding.h"

/* @stopped_by is as struct sample has it. */
bool is_by_tracer(const char *stopped_by);
/* Gives the finding its line, its evidence and its fix. @where is as words_in() gives it. */
void explain_stop(json_t *finding, const char *stopped_by, pid_t pid, struct maybe since, const char *where);

#endif
