/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_EVENT_H
#define _VMPIN_EVENT_H

#include "access.h"
#include "capture.h"
#include "census.h"
#include "hole.h"
#include "relation.h"
#include "shortage.h"
#include "tasks.h"
#include "usage.h"

/* What makes two failures one. Compared as bytes, so it has no padding. */
struct vmpin_failure {
	struct pid *process;
	struct pid *target;
	u64 where;			/* a hole, a page, a range's start or a system call */
	u64 request;
	u32 detail;			/* whatever else tells causes apart */
	u16 error;
	u8 kind;			/* enum vmpin_event_kind */
	u8 call;			/* enum vmpin_call */
};

/* What the worker finds out, under the mmap lock. */
struct vmpin_findings {
	struct vmpin_vma vmas[4];
	unsigned int nr_vmas;
	bool walked;			/* @vmas and @gap can be relied on */
	bool has_gap;
	unsigned long gap;
	u64 fs_size, fs_free;
	struct vmpin_range regrown;	/* a hole */
	const struct vmpin_census *census;
	struct vmpin_holders holders;
};

/* A shared object. See enum vmpin_event_attr. */
struct vmpin_event {
	struct vmpin_failure failure;
	const struct vmpin_actor *actor, *target;
	const struct vmpin_site *site, *fault_site;
	u32 flags;			/* enum vmpin_event_flags */
	bool has_address, has_usage, has_relation;
	unsigned long address, length, asked;
	int signal, signal_code, fault_signal, fault_code;
	unsigned int exit_status;
	enum vmpin_fork_stage stage;
	struct vmpin_usage usage;
	struct vmpin_relation relation;
	struct vmpin_range hole;
	struct vmpin_pin_request pin;
	const struct vmpin_tasks *tasks;
	const char *cgroup;
	u64 memory_limit;
	const struct vmpin_shortage *shortage;
	const struct vmpin_ending *ending;

	struct vmpin_capture capture;
	struct vmpin_findings findings;
	bool examined;			/* read it with vmpin_event_findings() */

	/* Under the event lock. */
	struct rb_node by_id;
	struct hlist_node by_failure;
	struct list_head by_age;
	enum vmpin_weight weight;
	u64 id, stamp, rung;
	struct vmpin_event_tally {
		u64 count, first_time, last_time;
		bool recovered;
	} tally;
};

/*
 * Starts the record of a failure of @task, whose mm is @mm. NULL if that is all there is to do:
 * it repeats one and has been counted, or there is no room. With its usage and, for the current
 * task, its stack.
 */
struct vmpin_event *vmpin_event_begin_for(struct task_struct *task, struct mm_struct *mm,
					  struct vmpin_failure *failure, enum vmpin_weight weight);

static inline struct vmpin_event *vmpin_event_begin(struct vmpin_failure *failure,
						    enum vmpin_weight weight)
{
	return vmpin_event_begin_for(current, current->mm, failure, weight);
}

/* Takes over the reference. @mm, if given, has a user and is where the address lies. */
void vmpin_event_submit(struct vmpin_event *event, struct mm_struct *mm);
/* Records that the current task has touched a hole. Takes over the hole's reference. */
void vmpin_event_hole_fault(const struct vmpin_range *hole, unsigned long address, int signal);

/* Counts a part of its evidence that could not be kept. */
void vmpin_event_detail_lost(const struct vmpin_event *event);
void vmpin_event_set_recovered(const struct vmpin_failure *failure);
void vmpin_event_set_weight(struct vmpin_event *event, enum vmpin_weight weight);

struct vmpin_event_filter {
	u64 after_id, last_id;		/* the position, and where the listing ends */
	u64 tag, since, after_stamp;
	pid_t pid;
	bool exits, withheld;
};

/* A reference to the next event that @reader may see, or with @withheld know of; or NULL. */
const struct vmpin_event *vmpin_event_next(struct vmpin_event_filter *filter,
					   const struct vmpin_reader *reader,
					   struct vmpin_event_tally *tally);
/* Every later id and stamp is larger. */
u64 vmpin_event_stamp(void);

static inline const struct vmpin_findings *vmpin_event_findings(const struct vmpin_event *event)
{
	/* Pairs with the end of the examination. */
	return smp_load_acquire(&event->examined) ? &event->findings : NULL;
}

void vmpin_event_uninit(void);

#endif
