/* SPDX-License-Identifier: GPL-2.0 */
/* The ranks that srun starts are slurmstepd's children, on any node. "run" reaches them through Slurm. */
#ifndef VMPIN_CMD_RUN_STEPS_H
#define VMPIN_CMD_RUN_STEPS_H

#include "lib/json.h"
#include "source/source.h"

/* It is on the heap, so it outlives the arena. */
struct steps {
	const char *job;		/* the allocation, if vmpin runs in its script or shell; else NULL */
	bool used;			/* the job has run srun */
	bool running;			/* and one srun runs now */
	char *own;			/* the steps that the job started, as --job takes them */
	json_t *known;			/* the steps that were seen on this node */
	struct pids members;
	uint64_t last_pid, pause;
	uint64_t asked, next_ask, suspected;	/* by the monotonic clock */
	json_t *hang;			/* as hang_watch.answer, for all nodes; NULL unless the last look found one */
	uint64_t proven;		/* when that hang was first proven; or 0 */
};

void steps_begin(struct steps *steps, char *const *command);
/* Returns the job's @descendants, and the processes that its steps have on this node. */
const struct pids *steps_members(struct steps *steps, struct source *source, const struct pids *descendants);
/* Whether the ranks on this node can show that the job is at work. */
bool steps_are_local(const struct steps *steps, const struct pids *descendants);

/* Returns the answer of "check" on all nodes, without its predictions; or NULL. */
json_t *steps_look(struct steps *steps, struct source *source, const struct pids *descendants, int stop_fd);
/* Looks if it is time to, and sets @hang. @suspect says that nothing here shows the job to be at work. */
void steps_watch(struct steps *steps, struct source *source, const struct pids *descendants, bool suspect,
		 int stop_fd);
/* Returns the answer of "why" on all nodes, for the time from @since on; or NULL. */
json_t *steps_explain(const struct steps *steps, uint64_t since, json_t *coverage);

#endif
