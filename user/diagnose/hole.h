/* SPDX-License-Identifier: GPL-2.0 */
/* Finds who marked a range VM_DONTCOPY and what else it holds, for the two dontcopy causes. */
#ifndef VMPIN_DIAGNOSE_HOLE_H
#define VMPIN_DIAGNOSE_HOLE_H

#include "diagnose/finding.h"

enum marker {
	MARKER_UNSEEN,
	MARKER_DRIVER,
	MARKER_UCX,
	MARKER_FORK_SAFE,	/* libibverbs or libcxi, for a caller other than UCX */
	MARKER_GPU,
	MARKER_LIBRARY,
	MARKER_PROGRAM,
};

enum marker marker_of(const struct hole *hole);
/* Returns the number of bytes in the hole that belong to no registration. */
struct maybe bystanders_of(const struct inquiry *inquiry, const struct hole *hole);
/* Returns the kind of unregistered memory that shares the hole's pages, such as "heap", or NULL. */
const char *takes_from_others(const struct inquiry *inquiry, const struct hole *hole);
void explain_hole(const struct inquiry *inquiry, json_t *finding, const struct hole *hole);

#endif
