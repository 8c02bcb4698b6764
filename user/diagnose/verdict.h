/* SPDX-License-Identifier: GPL-2.0 */
/* What an answer tells of each finding and each rank. The text and the page only render this. */
#ifndef VMPIN_DIAGNOSE_VERDICT_H
#define VMPIN_DIAGNOSE_VERDICT_H

#include "job/place.h"

/* In the order in which the page shows findings. A harmless one is shown only on request. */
enum weight { WEIGHT_ERROR, WEIGHT_WARNING, WEIGHT_SUSPECT, WEIGHT_KILL, WEIGHT_HARMLESS, WEIGHTS };

struct weighed {
	json_t *finding;		/* folded */
	const struct job *job;
	struct ranks ranks;
	enum weight weight;
	bool is_sequel;			/* a kill that ended a job of which more is known */
};

/* An ending, cut down to the ranks whose end no finding tells. */
struct untold_ending {
	struct ending ending;
	bool unexplained;		/* else it follows from another rank's failure */
};

/* Something that became of some ranks. Exactly one of the pointers is set. */
struct fate {
	const struct weighed *finding;
	const struct place *place;
	const struct ending *ending;
};

struct job_verdict {
	const struct job *job;
	ARRAY(const struct weighed *) findings;
	struct places places;
	bool tell_places;
	ARRAY(struct untold_ending) endings;
	struct ranks clean;
	ARRAY(struct fate) fates;	/* the first one that has a rank is that rank's */
};

struct verdict {
	ARRAY(struct weighed) findings;
	ARRAY(struct job_verdict) jobs;	/* each at its job's index */
	json_t *folded;
	bool silent;			/* there is nothing to tell but what was not seen */
};

/* Returns a verdict in the arena. It refers to both arguments, and adds the findings' jobs. */
struct verdict verdict_of(struct jobs *jobs, json_t *folded);
/* Whether the threads of this class are ranks at an odd place. */
bool verdict_is_odd(const struct job_verdict *verdict, const struct thread_class *class);

#endif
