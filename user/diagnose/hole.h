/* SPDX-License-Identifier: GPL-2.0 */
/* Who made a VM_DONTCOPY range, and what went with it: for fork.dontcopy and ptrace.dontcopy. */
#ifndef VMPIN_DIAGNOSE_HOLE_H
#define VMPIN_DIAGNOSE_HOLE_H

#include "diagnose/finding.h"

enum marker {
	MARKER_UNSEEN,
	MARKER_DRIVER,
	MARKER_UCX,
	MARKER_FORK_SAFE,	/* libibverbs or libcxi, for anyone but UCX */
	MARKER_GPU,
	MARKER_LIBRARY,
	MARKER_PROGRAM,
};

enum marker marker_of(const struct hole *hole);
/* The bytes in it that nobody registered. */
struct maybe bystanders_of(const struct inquiry *inquiry, const struct hole *hole);
/* The kind of memory that a hole takes from its unregistered neighbours, or NULL. */
const char *takes_from_others(const struct inquiry *inquiry, const struct hole *hole);
/* Adds the evidence, the explanation and the fix. */
void explain_hole(const struct inquiry *inquiry, json_t *finding, const struct hole *hole);

#endif
