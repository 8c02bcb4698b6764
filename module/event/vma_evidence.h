/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_EVENT_VMA_EVIDENCE_H
#define _VMPIN_EVENT_VMA_EVIDENCE_H

#include "event/record.h"

/* Take one step of the mm work that fills the event's VMA evidence. */
int vmpin_vma_evidence_step(struct vmpin_event *event, struct mm_struct *mm,
			    struct vmpin_budget *budget);
void vmpin_vma_evidence_put(const struct vmpin_vma_evidence *evidence);

#endif
