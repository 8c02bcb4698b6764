/* SPDX-License-Identifier: GPL-2.0 */
/* Follows waits on pipes and children among processes that were killed together. */
#ifndef VMPIN_JOB_WAIT_KILLED_H
#define VMPIN_JOB_WAIT_KILLED_H

#include "job/snapshot.h"

/*
 * Gives each of @kills its targets, and appends the other kills among @events that those lead to.
 * Returns whether there is any target.
 */
bool kills_follow(struct snapshots *kills, const struct events *events);

#endif
