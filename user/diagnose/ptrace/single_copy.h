/* SPDX-License-Identifier: GPL-2.0 */
/* Knows how MPI libraries copy from a peer's memory, and how they recover from a refusal. */
#ifndef VMPIN_DIAGNOSE_PTRACE_SINGLE_COPY_H
#define VMPIN_DIAGNOSE_PTRACE_SINGLE_COPY_H

#include "diagnose/finding.h"

enum recovery {
	RECOVERY_NONE,		/* no library made the call, or no recovery was seen */
	RECOVERY_PROBE,		/* the library only tested whether it can reach the peer */
	RECOVERY_FALLBACK,	/* the library sent the refused data another way */
};

static inline bool is_transfer(const struct event *event)
{
	return event->call == VMPIN_CALL_VM_READV || event->call == VMPIN_CALL_VM_WRITEV;
}

enum recovery single_copy_recovery(const struct inquiry *inquiry);
/* Returns advice on the setting that makes the calling library avoid the call, or NULL. */
const char *single_copy_switch(const struct event *event);

#endif
