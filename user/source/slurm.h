/* SPDX-License-Identifier: GPL-2.0 */
/* Asks Slurm about a job, and runs vmpin on the job's nodes, through Slurm's own commands. */
#ifndef VMPIN_SOURCE_SLURM_H
#define VMPIN_SOURCE_SLURM_H

#include "model/hosts.h"
#include "model/process.h"
#include "source/saved.h"

struct allocation {
	const char *id;
	struct hosts nodes;
	uint64_t end_time;		/* 0 without a time limit */
};

/* Finds the running job that squeue knows as @job. Returns NULL, or why there is none. */
const char *slurm_find(const char *job, struct allocation *allocation);
/* Returns the job's running steps whose srun is one of @pids, as --job takes them; or NULL. */
const char *slurm_steps_of(const char *job, const struct pids *pids);

struct inquest {
	const char *const *words;	/* vmpin's arguments */
	uint64_t patience;
	int stop_fd;			/* the asking ends early once this is readable; -1 for none */
	bool shows_progress;		/* if stderr is a terminal */
	struct saved_visitor visitor;
};

/* Gives the visitor each node's answer, and returns the nodes that gave none in time. */
struct hosts slurm_ask_nodes(const struct allocation *allocation, const struct inquest *inquest);

#endif
