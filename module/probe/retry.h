/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_RETRY_H
#define _VMPIN_PROBE_RETRY_H

#include "event/event.h"

/* The current thread was refused. A success at @place will show that it found another way. */
void vmpin_retry_expect(const struct vmpin_failure *failure, unsigned long token);
bool vmpin_retry_expected(enum vmpin_event_kind kind);
void vmpin_retry_succeeded(enum vmpin_event_kind kind, unsigned long token);

#endif
