/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_DESCRIPTORS_H
#define _VMPIN_TASK_DESCRIPTORS_H

#include "uapi/vmpin.h"

/* Return whether the current task has used up its descriptors. If it has, fill in @descriptors. */
bool vmpin_descriptors_ran_out(struct vmpin_descriptors *descriptors);
/* List the current task's first pipes, and return their number. */
unsigned int vmpin_descriptors_list_pipes(struct vmpin_pipe_end ends[VMPIN_MAX_PIPE_ENDS]);

#endif
