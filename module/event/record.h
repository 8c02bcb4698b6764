/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_EVENT_RECORD_H
#define _VMPIN_EVENT_RECORD_H

#include "event/threads.h"
#include "ledger/hole.h"
#include "ledger/mm_work.h"
#include "ledger/usage.h"
#include "mm/totals.h"
#include "task/fork_limits.h"
#include "task/relation.h"
#include "task/shortage.h"

/* Two failures with equal keys are one event. The key is compared as bytes, and has no padding. */
struct vmpin_failure {
	/* A repeat adds to an event, so it must have the same program and the same readers. */
	u64 program, target_program;	/* see vmpin_event_program() */
	u64 identity;			/* a digest of struct vmpin_identity */
	pid_t pid, target;		/* in the initial namespace */
	u64 where;			/* a hole, a page, a range's start or a system call */
	u64 request;			/* for an exit, whether it is worth a stack */
	u32 detail;			/* whatever else tells causes apart */
	u16 error;
	u8 kind;			/* enum vmpin_event_kind */
	u8 call;			/* enum vmpin_call */
};

/* The evidence that mm work collects for an event, under the mmap lock. */
struct vmpin_vma_evidence {
	struct vmpin_vma vmas[4];
	unsigned int nr_vmas;
	bool walked;			/* @vmas and @gap can be relied on */
	bool has_gap;
	unsigned long gap, covered;	/* addresses below @covered have been searched for a gap */
	u64 fs_size, fs_free;
	/* One mapped file of each character driver, among the mappings below @devices_sought. */
	struct {
		const struct vmpin_file *file;
		dev_t driver;
	} devices[6];
	unsigned int nr_devices;
	unsigned long devices_sought;
	struct vmpin_range regrown;	/* a hole that the main stack has grown into */
	struct vmpin_totals *totals;
};

/* A counted object. See enum vmpin_event_attr. */
struct vmpin_event {
	struct vmpin_failure failure;
	const struct vmpin_actor *actor, *target;
	struct vmpin_pid target_pid;
	const struct vmpin_site *site, *fault_site;
	u32 flags;			/* enum vmpin_event_flags */
	bool has_address, has_usage, has_relation;
	unsigned long address, length, asked;
	int signal, signal_code, fault_signal, fault_code;
	unsigned int exit_status;
	const struct vmpin_descriptors *descriptors;
	const struct vmpin_verb *verb;
	struct vmpin_usage usage;
	struct vmpin_relation relation;
	struct vmpin_range hole;
	struct vmpin_pin_request pin;
	const struct vmpin_fork_limits *limits;
	const char *cgroup;
	u64 memory_limit;
	const struct vmpin_shortage *shortage;
	struct vmpin_holders holders;
	const struct vmpin_ending *ending;
	struct vmpin_kill *kill;
	const struct vmpin_histories *histories;

	struct vmpin_mm_work work;
	struct vmpin_vma_evidence evidence;
	bool evidence_ready;			/* read it with vmpin_event_vma_evidence() */

	/* The recorder's lock guards the next four members. */
	struct rb_node by_id;
	struct list_head by_age;
	enum vmpin_weight weight;
	u64 id;

	/* The lock of the event's bucket in the recorder guards the rest. */
	struct hlist_node by_failure;
	u64 stamp, aged, announced;		/* last change, move in @by_age, and announcement */
	struct vmpin_event_tally {
		u64 count, first_time, last_time;
		bool recovered;
	} tally;
};

/* A trial's tag is even. Its processes fail on purpose, to see whether the probes notice. */
static inline u64 vmpin_tag(u64 random, bool trial)
{
	return (random << 2 | 2) + !trial;
}

/* An exit or a kill need not be a failure, so only readers who ask for such events get them. */
static inline bool vmpin_event_is_failure(const struct vmpin_event *event)
{
	return event->failure.kind != VMPIN_EVENT_KIND_EXIT &&
	       event->failure.kind != VMPIN_EVENT_KIND_KILL;
}

static inline bool vmpin_event_is_trial(const struct vmpin_event *event)
{
	return event->actor->lineage.tags[0] && !(event->actor->lineage.tags[0] & 1);
}

static inline const struct vmpin_vma_evidence *
vmpin_event_vma_evidence(const struct vmpin_event *event)
{
	/* Pairs with end_evidence(). */
	return smp_load_acquire(&event->evidence_ready) ? &event->evidence : NULL;
}

#endif
