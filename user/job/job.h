/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is known of jobs: their ranks, where their threads were, and how they ended.
 *
 * Live processes, past events and saved answers all add facts to a struct jobs, and jobs_merge()
 * then sorts the facts and drops the repeated and the outdated ones. So the result does not depend
 * on the order or the grouping of the inputs, and an input that is added twice counts once.
 */
#ifndef VMPIN_JOB_JOB_H
#define VMPIN_JOB_JOB_H

#include "job/ranks.h"
#include "lib/group.h"
#include "model/hosts.h"
#include "model/rank.h"

/* Text that is not known is NULL. */
struct job_id {
	const char *job, *scheduler_job, *launcher;
	uint64_t uid;
	const char *step;
};

#define STATE_RUNNING "running"
#define FOLDED_WORDS 8

/* What threads that are alike have in common. Its texts come from jobs_text(). */
struct thread_class {
	const char *comm, *state, *call, *waits_on, *stopped_by, *python_problem;
	const char *place, *mpi_call;		/* only a rank's own thread has a place */
	ARRAY(const char *) frames;		/* innermost first */
	const char *source;			/* the user's line */
	struct starts starts;
	uint64_t folded[FOLDED_WORDS];		/* a bit for each frame that text leaves out */
	bool is_helper;				/* a library's own thread, with no code of the user's */
	size_t mpi_frames;			/* how many of the frames lie inside the MPI call */
	bool killed, complete, holds_gil;
	size_t order;				/* among all classes, after jobs_merge() */
};

/* Some threads of one process, as one look at that process found them. */
struct sighting {
	const struct thread_class *class;
	const char *node;
	struct maybe rank, asleep;
	uint64_t look;				/* from job_look() */
	uint64_t time, start_time;
	pid_t pid, tid;				/* 0 if a saved answer does not give them */
	uint32_t threads;
	struct rank_watch watch;
};

/* A part of a job's array of sightings, all of one class. */
struct sightings {
	struct sighting *items;
	size_t count, capacity;
};

/* The ranks that ended badly in one way. It has no ranks if the command was none. */
struct ending {
	const char *signal;			/* NULL after an exit */
	uint64_t status;
	struct ranks ranks;
	struct hosts nodes;
};

struct placement {
	const char *node;
	uint64_t rank;
};

struct node_ranks {
	const char *node;
	struct ranks ranks;
	size_t next;
};

struct job {
	struct job_id id;
	const char *key;
	size_t index;				/* in jobs->all, after jobs_merge() */
	uint64_t size;				/* 0 if unknown */
	struct ranks watched;			/* a failure of these ranks would have been seen */
	ARRAY(struct placement) placements;	/* by node */
	struct sightings sightings;		/* by class, and then by rank */
	size_t merged;				/* how many there were after the last jobs_merge() */
	ARRAY(struct ending) endings;
};

/* All zeroes is an empty one. It lives in the arena, but needs jobs_close(). */
struct jobs {
	struct groups all, texts;
	ARRAY(struct thread_class *) classes;
	void *class_tree;			/* the same classes, for tsearch() */
	struct hosts unanswered;		/* nodes that were asked, and stayed silent */
};

#define jobs_for_each(job, jobs) \
	for (struct job **at_ = (struct job **)(jobs)->all.items, *job; \
	     at_ && at_ < (struct job **)(jobs)->all.items + (jobs)->all.count && (job = *at_); at_++)

struct job_id job_id_of(const struct actor *actor);
/* Reads the members that findings and the entries of an answer have in common. */
struct job_id job_id_of_json(const json_t *object);
json_t *job_id_json(struct job_id id);
/* A scratch string that is equal for the ids of one job. */
const char *job_key(struct job_id id);
/* The id by which users know the job, or NULL. */
const char *job_name(struct job_id id);
/* The same with its step, which tells it from the other launches under that id. */
const char *job_label(struct job_id id);
/* Of two looks at a process, the greater one counts: one that watched it, and then the later. */
uint64_t job_look(uint64_t time, bool watched);

/* These return the one copy of an object, which they make if there is none. */
struct job *jobs_find(struct jobs *jobs, struct job_id id);
const char *jobs_text(struct jobs *jobs, const char *text);
const struct thread_class *jobs_class(struct jobs *jobs, const struct thread_class *class);
struct ending *job_ending(struct job *job, const char *signal, uint64_t status);

void jobs_merge(struct jobs *jobs);
void jobs_close(struct jobs *jobs);

static inline bool class_folds(const struct thread_class *class, size_t frame)
{
	return frame / 64 < FOLDED_WORDS && class->folded[frame / 64] >> frame % 64 & 1;
}

static inline void class_fold(struct thread_class *class, size_t frame)
{
	if (frame / 64 < FOLDED_WORDS)
		class->folded[frame / 64] |= 1ULL << frame % 64;
}

json_t *class_frames_json(const struct thread_class *class);
/* Returns a sighting that says only who the actor is. */
struct sighting sighting_of(const struct actor *actor, const char *host);
/* Gives @object the members that say which process a finding or an entry is about. */
void sighting_put_json(json_t *object, struct job_id id, const struct sighting *who, const char *comm);

/* Steps @run, which starts as zeroes, to the job's next class. Returns false after the last. */
bool job_next_class(const struct job *job, struct sightings *run);
/* Steps @on, which starts as zeroes, to the ranks of the job's next node. */
bool job_next_node(const struct job *job, struct node_ranks *on);
/* The first sighting whose pid is known, or else the first. */
const struct sighting *sightings_example(const struct sightings *run);
/* Adds their ranks and nodes to these sets, and returns the number of threads. @nodes may be NULL. */
uint64_t sightings_count(const struct sightings *run, struct ranks *ranks, struct hosts *nodes);
/* Unknown unless all of the threads were asleep. */
struct maybe sightings_shortest_sleep(const struct sightings *run);
/* The least that all of them have shown. */
struct rank_watch sightings_watch(const struct sightings *run);

#endif
