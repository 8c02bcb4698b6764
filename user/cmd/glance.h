/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A glance tells whether a job seems to be at work. It reads threads without unwinding them, and stops
 * at the first rank that works. A helper is any process of the job that is no rank.
 */
#ifndef VMPIN_CMD_GLANCE_H
#define VMPIN_CMD_GLANCE_H

#include "source/source.h"

struct glance {
	bool rank_works;
	bool rank_waits;		/* in MPI or another transport */
	bool rank_sleeps;		/* outside MPI, so it may be waiting for a helper */
	bool rank_is_busy_elsewhere;	/* it sleeps where it was found to be healthy */
	bool helper_works;		/* at this moment */
	bool helper_used_cpu;		/* since the last glance */
	bool any_may_work;		/* a thread is runnable outside MPI */
	uint32_t sleepers;		/* a digest of the threads that have slept for long */
};

struct cpu_time {
	pid_t pid;
	uint64_t used;
};

struct cpu_times {
	struct cpu_time *items;
	size_t count, capacity;
};

/* What is kept between glances. All zeroes is one that has seen nothing yet. */
struct glance_memory {
	struct breakpoint sentinel;	/* in a rank whose calls were returning at the last look */
	ARRAY(uint32_t) harmless;	/* digests of where ranks were, when they were in no call */
	struct cpu_times helpers;
	uint64_t time;			/* of the last glance */
	uint64_t next_search;		/* for ranks that wait behind a helper that runs */
};

struct glance glance_at_job(struct glance_memory *memory, struct source *source, const struct pids *members);
/* A helper's work does not count if all ranks wait in MPI, since it cannot end their wait. */
bool glance_shows_work(const struct glance *glance);
/* Saves what showed a moving rank to be healthy: its call's return address, or a digest of where it works. */
void glance_learn(struct glance_memory *memory, const struct processes *processes);
void glance_forget(struct glance_memory *memory);

#endif
