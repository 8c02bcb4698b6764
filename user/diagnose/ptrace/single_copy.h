/* SPDX-License-Identifier: GPL-2.0 */
/* How MPI libraries reach into a peer's memory, and what they do when they cannot. */
#ifndef VMPIN_DIAGNOSE_PTRACE_SINGLE_COPY_H
#define VMPIN_DIAGNOSE_PTRACE_SINGLE_COPY_H

#include "diagnose/finding.h"

enum recovery {
	RECOVERY_NONE,		/* not a library's call, or nothing shows that it did without */
	RECOVERY_PROBE,		/* the library only tested whether it can reach the peer */
	RECOVERY_FALLBACK,	/* it was refused a transfer, and sent the data another way */
};

enum recovery single_copy_recovery(const struct inquiry *inquiry);
/* The setting that makes the calling library do without the call, as a command. Or NULL. */
const char *single_copy_switch(const struct event *event);

#endif
