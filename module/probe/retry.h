/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_RETRY_H
#define _VMPIN_PROBE_RETRY_H

#include "event/event.h"

/* Record this thread's refusal. A later success with the same @token marks it as recovered. */
void vmpin_retry_expect(const struct vmpin_failure *failure, unsigned long token);
/* Forget the tokens of earlier refusals, where their success would say nothing of the next one. */
void vmpin_retry_forget(enum vmpin_event_kind kind);
bool vmpin_retry_expected(enum vmpin_event_kind kind);
/* Return whether @token was expected. */
bool vmpin_retry_succeeded(enum vmpin_event_kind kind, unsigned long token);

#endif
