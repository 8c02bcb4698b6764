/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MISSED_H
#define _VMPIN_MISSED_H

#include "quota.h"

/* For a process that ends: notes in its account if calls were missed while it lived. */
void vmpin_missed_blame(struct task_struct *task);
/* The latest time at which a call of that user, or of anyone for NULL, may have been missed. */
u64 vmpin_missed_latest(struct vmpin_account *account);

#endif
