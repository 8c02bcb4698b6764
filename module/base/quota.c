// SPDX-License-Identifier: GPL-2.0
/* Charge every lasting allocation to a user, so that one user's flood cannot harm another user. */
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/user_namespace.h>

#include "base/quota.h"

#define MAX_ACCOUNTS	16384
/* The node's limit is this many times a user's limit. */
#define NODE_SHARES	4
/* Each CPU adds up this many bytes before it writes to the counters that all CPUs share. */
#define CHARGE_BATCH	SZ_32K

static unsigned int state_mib;
module_param(state_mib, uint, 0444);
MODULE_PARM_DESC(state_mib, "MiB a user for pins, marks and holes (1/32 of memory, 1024 at most)");

static unsigned int evidence_mib = 16;
module_param(evidence_mib, uint, 0444);
MODULE_PARM_DESC(evidence_mib, "MiB a user for recorded failures (16)");

struct charged {
	struct vmpin_pool *pool;
	struct rcu_head object;
};

struct pending_charge {
	struct vmpin_pool *pool;
	long bytes;
};

static DEFINE_PER_CPU(struct pending_charge, pending_charges[VMPIN_POOL_KINDS]);

struct vmpin_account vmpin_quota_node;
/* Users who could not get an account of their own share this account. */
static struct vmpin_account overflow;
static DEFINE_HASHTABLE(accounts, 8);
static DEFINE_SPINLOCK(accounts_lock);
static unsigned int nr_accounts;

static void account_init(struct vmpin_account *account, kuid_t uid)
{
	int kind, weight;

	account->uid = uid;
	for (kind = 0; kind < VMPIN_POOL_KINDS; kind++) {
		account->pools[kind].account = account;
		account->pools[kind].kind = kind;
	}
	for (weight = 0; weight < VMPIN_WEIGHTS; weight++)
		INIT_LIST_HEAD(&account->events[weight]);
}

/* Charge the outermost namespace's owner, or subordinate ids would open any number of accounts. */
static kuid_t payer(const struct cred *cred)
{
	const struct user_namespace *ns = cred->user_ns;

	if (!ns->parent)
		return cred->uid;
	while (ns->parent->parent)
		ns = ns->parent;
	return ns->owner;
}

static struct vmpin_account *account_find(kuid_t uid)
{
	struct vmpin_account *account;

	rcu_read_lock();
	hash_for_each_possible_rcu(accounts, account, node, __kuid_val(uid))
		if (uid_eq(account->uid, uid))
			break;
	rcu_read_unlock();
	return account;
}

struct vmpin_account *vmpin_quota_account(const struct cred *cred)
{
	kuid_t uid = payer(cred);
	struct vmpin_account *account = account_find(uid);
	unsigned long flags;

	if (account)
		return account;

	spin_lock_irqsave(&accounts_lock, flags);
	account = account_find(uid);
	if (!account && nr_accounts < MAX_ACCOUNTS) {
		account = kzalloc(sizeof(*account), GFP_ATOMIC | __GFP_NOWARN);
		if (account) {
			account_init(account, uid);
			hash_add_rcu(accounts, &account->node, __kuid_val(uid));
			nr_accounts++;
		}
	}
	spin_unlock_irqrestore(&accounts_lock, flags);
	return account ?: &overflow;
}

struct vmpin_account *vmpin_quota_task_account(const struct task_struct *task)
{
	struct vmpin_account *account;

	rcu_read_lock();
	account = vmpin_quota_account(__task_cred(task));
	rcu_read_unlock();
	return account;
}

struct vmpin_account *vmpin_quota_largest(enum vmpin_pool_kind kind)
{
	struct vmpin_account *account, *largest = &overflow;
	int bucket;

	rcu_read_lock();
	hash_for_each_rcu(accounts, bucket, account, node)
		if (vmpin_quota_used(account, kind) > vmpin_quota_used(largest, kind))
			largest = account;
	rcu_read_unlock();
	return largest;
}

long vmpin_quota_limit(const struct vmpin_account *account, enum vmpin_pool_kind kind)
{
	long shares = account == &vmpin_quota_node ? NODE_SHARES : 1;

	if (kind == VMPIN_POOL_TASKS)
		return LONG_MAX;
	return shares * SZ_1M * (kind == VMPIN_POOL_STATE ? state_mib : evidence_mib);
}

static bool has_room(const struct vmpin_account *account, enum vmpin_pool_kind kind, long size)
{
	return vmpin_quota_used(account, kind) + size <= vmpin_quota_limit(account, kind);
}

static void post_charge(struct pending_charge *pending)
{
	if (!pending->bytes)
		return;
	atomic_long_add(pending->bytes, &pending->pool->used);
	atomic_long_add(pending->bytes, &vmpin_quota_node.pools[pending->pool->kind].used);
	WRITE_ONCE(pending->bytes, 0);
}

static void charge(struct vmpin_pool *pool, long bytes)
{
	struct pending_charge *pending;
	unsigned long flags;

	local_irq_save(flags);
	pending = this_cpu_ptr(&pending_charges[pool->kind]);
	if (pending->pool != pool) {
		post_charge(pending);
		WRITE_ONCE(pending->pool, pool);
	}
	WRITE_ONCE(pending->bytes, pending->bytes + bytes);
	/* The recorder evicts events until their pool has room, so its count must not lag. */
	if (abs(pending->bytes) > CHARGE_BATCH || pool->kind == VMPIN_POOL_EVIDENCE)
		post_charge(pending);
	local_irq_restore(flags);
}

long vmpin_quota_used_exactly(const struct vmpin_account *account, enum vmpin_pool_kind kind)
{
	long used = vmpin_quota_used(account, kind);
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct pending_charge *pending = per_cpu_ptr(&pending_charges[kind], cpu);

		if (account == &vmpin_quota_node || READ_ONCE(pending->pool) == &account->pools[kind])
			used += READ_ONCE(pending->bytes);
	}
	return used;
}

void *vmpin_quota_alloc(struct vmpin_pool *pool, size_t size)
{
	/* State can be large, so it must not use the reserves that an OOM kill needs. */
	gfp_t gfp = pool->kind == VMPIN_POOL_STATE ? GFP_NOWAIT : GFP_ATOMIC;
	struct charged *charged;

	if (!has_room(pool->account, pool->kind, size) ||
	    !has_room(&vmpin_quota_node, pool->kind, size))
		return NULL;
	charged = kzalloc(offsetof(struct charged, object) + max(size, sizeof(charged->object)),
			  gfp | __GFP_NOWARN);
	if (!charged)
		return NULL;
	charged->pool = pool;
	charge(pool, ksize(charged));
	return &charged->object;
}

static struct charged *charged_of(const void *object)
{
	return container_of((struct rcu_head *)object, struct charged, object);
}

struct vmpin_pool *vmpin_quota_pool_of(const void *object)
{
	return charged_of(object)->pool;
}

static struct charged *uncharge(const void *object)
{
	struct charged *charged = charged_of(object);

	charge(charged->pool, -(long)ksize(charged));
	return charged;
}

void vmpin_quota_free(const void *object)
{
	if (object)
		kfree(uncharge(object));
}

void vmpin_quota_free_rcu(struct rcu_head *first_member)
{
	struct charged *charged = uncharge(first_member);

	kfree_rcu(charged, object);
}

static void count_loss(struct vmpin_loss *loss, s64 time)
{
	s64 latest = atomic64_read(&loss->latest);

	atomic64_inc(&loss->count);
	while (latest < time && !atomic64_try_cmpxchg(&loss->latest, &latest, time))
		;
}

void vmpin_quota_call_missed(void)
{
	u64 now = ktime_get_real_ns();

	WRITE_ONCE(vmpin_quota_account(current_real_cred())->missed_at, now);
	WRITE_ONCE(vmpin_quota_node.missed_at, now);
}

void vmpin_quota_detail_lost(struct vmpin_account *account)
{
	u64 now = ktime_get_real_ns();

	count_loss(&account->details_lost, now);
	count_loss(&vmpin_quota_node.details_lost, now);
}

void vmpin_quota_event_lost(struct vmpin_account *account, enum vmpin_weight weight, u64 time)
{
	if (weight <= VMPIN_KILLED)
		return;
	count_loss(&account->events_lost, time);
	count_loss(&vmpin_quota_node.events_lost, time);
}

int __init vmpin_quota_init(void)
{
	if (!evidence_mib)
		return -EINVAL;
	if (!state_mib)
		state_mib = clamp(totalram_pages() / (32 * SZ_1M / PAGE_SIZE), 1UL, 1024UL);
	account_init(&vmpin_quota_node, INVALID_UID);
	account_init(&overflow, INVALID_UID);
	return 0;
}

void vmpin_quota_uninit(void)
{
	struct vmpin_account *account;
	struct hlist_node *next;
	int i;

	for (i = 0; i < VMPIN_POOL_KINDS; i++)
		WARN(vmpin_quota_used_exactly(&vmpin_quota_node, i),
		     "vmpin: pool %d leaked %ld bytes\n", i,
		     vmpin_quota_used_exactly(&vmpin_quota_node, i));
	hash_for_each_safe(accounts, i, next, account, node)
		kfree(account);
}
