/* SPDX-License-Identifier: GPL-2.0 */
/* What follows from a process's mappings, for a source that has only the list. */
#ifndef VMPIN_SOURCE_PROCFS_SURVEY_H
#define VMPIN_SOURCE_PROCFS_SURVEY_H

#include "model/process.h"

/* From the actor and maps, fills the totals, the image, the map count and the heap's end. */
void survey_maps(struct process *process);

#endif
