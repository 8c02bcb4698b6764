/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Notices that a running job hangs, at next to no cost to a healthy one.
 *
 * Only if a glance shows no work does a look follow, which examines the job as "check" does.
 */
#ifndef VMPIN_CMD_HANG_WATCH_H
#define VMPIN_CMD_HANG_WATCH_H

#include "cmd/glance.h"
#include "lib/json.h"

#define GLANCE_PAUSE_NS (2 * NSEC_PER_SEC)

/* All zeroes is one that has seen nothing yet. */
struct hang_watch {
	json_t *answer;			/* the "findings" and "stacks" of the last look that found a hang */
	uint64_t began, ended;		/* that hang, by the monotonic clock; it goes on while @ended is 0 */

	struct glance_memory memory;
	uint32_t sleepers;		/* a digest of the threads that had slept for long at the last look */
	uint64_t next_look, pause;
	uint64_t helper_worked;		/* when a helper was last at work while ranks waited */
	bool has_ranks;			/* some glance has seen an MPI rank */
};

/* Glances at the job's processes, and looks if need be. Returns whether a look found a hang. */
bool hang_watch_step(struct hang_watch *watch, struct source *source, const struct pids *members,
		     int stop_fd);
/* Returns the answer of one look. With @is_killed it is instant, and stands in for the last stacks. */
json_t *hang_watch_last_look(struct source *source, const struct pids *members, bool is_killed);
/* For how long the job is proven to have hung; or 0. */
uint64_t hang_watch_proven(const struct hang_watch *watch);
void hang_watch_close(struct hang_watch *watch);

#endif
