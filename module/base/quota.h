/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_BASE_QUOTA_H
#define _VMPIN_BASE_QUOTA_H

#include <linux/atomic.h>
#include <linux/cred.h>
#include <linux/list.h>

enum vmpin_pool_kind {
	VMPIN_POOL_TASKS,	/* a few small records a task, so the task limits bound it */
	VMPIN_POOL_STATE,	/* pins, marks, holes and their stacks */
	VMPIN_POOL_EVIDENCE,	/* events */
	VMPIN_POOL_KINDS
};

struct vmpin_pool {
	struct vmpin_account *account;
	enum vmpin_pool_kind kind;
	atomic_long_t used;
};

struct vmpin_loss {
	atomic64_t count;
	atomic64_t latest;
};

/* A weight tells how much an event matters. When room is needed, lighter events go first. */
enum vmpin_weight {
	VMPIN_CLEAN_EXIT,	/* can never be an error */
	VMPIN_KILLED,		/* last stacks with no sign of a hang */
	VMPIN_FAILED_EXIT,
	VMPIN_MAY_HAVE_HUNG,
	VMPIN_DOUBTFUL,		/* a refusal that programs often expect */
	VMPIN_FAILURE,
	VMPIN_WEIGHTS
};

/* An account covers one user and the user namespaces that the user owns. It lasts until unload. */
struct vmpin_account {
	struct hlist_node node;
	kuid_t uid;
	struct vmpin_pool pools[VMPIN_POOL_KINDS];
	struct vmpin_loss details_lost, events_lost;
	u64 missed_at;			/* when a probe last missed a call of this user's */
	/* The recorder's lock guards these. Each list has its least recently seen event first. */
	struct list_head events[VMPIN_WEIGHTS];
	unsigned long nr_events, nr_by_weight[VMPIN_WEIGHTS];
	atomic_t nr_mm_work;		/* the user's items that wait for the worker */
	u64 mm_work_paid_at;		/* when the user's share covers the worker's time so far */
	atomic_t spares;		/* spare kretprobe instances that the user holds */
	atomic_t return_watches;	/* hardware breakpoints that the user holds */
	unsigned int listeners[2];	/* silent and notified ones, under the listeners' lock */
};

/* This account sums all users, for reports and for the node's limits. Its lists are unused. */
extern struct vmpin_account vmpin_quota_node;

/* A probe may call any of these functions. */
struct vmpin_account *vmpin_quota_account(const struct cred *cred);
struct vmpin_account *vmpin_quota_task_account(const struct task_struct *task);
struct vmpin_account *vmpin_quota_largest(enum vmpin_pool_kind kind);
long vmpin_quota_limit(const struct vmpin_account *account, enum vmpin_pool_kind kind);

void *vmpin_quota_alloc(struct vmpin_pool *pool, size_t size);
struct vmpin_pool *vmpin_quota_pool_of(const void *object);
void vmpin_quota_free(const void *object);
void vmpin_quota_free_rcu(struct rcu_head *first_member);

/* Record that a probe has missed a call of the current task. */
void vmpin_quota_call_missed(void);
void vmpin_quota_detail_lost(struct vmpin_account *account);
void vmpin_quota_event_lost(struct vmpin_account *account, enum vmpin_weight weight, u64 time);

/* The largest allocation that fits into a slab object of @slab bytes. */
#define VMPIN_QUOTA_FIT(slab)	((slab) - sizeof(void *))

static inline struct vmpin_pool *vmpin_quota_pool(enum vmpin_pool_kind kind)
{
	return &vmpin_quota_account(current_real_cred())->pools[kind];
}

/* The result lags by the charges that each CPU has not yet posted. */
static inline long vmpin_quota_used(const struct vmpin_account *account,
				    enum vmpin_pool_kind kind)
{
	return atomic_long_read(&account->pools[kind].used);
}

long vmpin_quota_used_exactly(const struct vmpin_account *account, enum vmpin_pool_kind kind);

int vmpin_quota_init(void);
void vmpin_quota_uninit(void);

#endif
