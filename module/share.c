// SPDX-License-Identifier: GPL-2.0
/* Counted objects, stored once when equal: a loop of registrations costs one stack. */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/refcount.h>
#include <linux/spinlock.h>
#include <linux/string.h>

#include "share.h"

struct shared {
	struct rcu_head rcu;
	struct hlist_node node;
	const struct vmpin_share_ops *ops;
	refcount_t refs;
	u32 hash;
	size_t size;
	u64 data[];
};

static DEFINE_HASHTABLE(table, 12);
static DEFINE_SPINLOCK(table_lock);

static struct shared *shared_of(const void *object)
{
	return (struct shared *)((char *)object - offsetof(struct shared, data));
}

static struct shared *find(struct vmpin_pool *pool, const void *data, size_t size, u32 hash,
			   const struct vmpin_share_ops *ops)
{
	struct shared *shared;

	rcu_read_lock();
	hash_for_each_possible_rcu(table, shared, node, hash)
		if (shared->hash == hash && shared->size == size && shared->ops == ops &&
		    vmpin_quota_pool_of(shared) == pool && !memcmp(shared->data, data, size) &&
		    refcount_inc_not_zero(&shared->refs))
			break;
	rcu_read_unlock();
	return shared;
}

void *vmpin_share_private(struct vmpin_pool *pool, size_t size, const struct vmpin_share_ops *ops)
{
	struct shared *shared = vmpin_quota_alloc(pool, sizeof(*shared) + size);

	if (!shared)
		return NULL;
	refcount_set(&shared->refs, 1);
	shared->ops = ops;
	shared->size = size;
	return shared->data;
}

const void *vmpin_share(struct vmpin_pool *pool, const void *data, size_t size,
			const struct vmpin_share_ops *ops)
{
	u32 hash = jhash(data, size, hash32_ptr(pool));
	struct shared *shared = find(pool, data, size, hash, ops);
	unsigned long flags;
	void *copy;

	if (shared)
		return shared->data;

	/* Two CPUs may each add a copy here, which only wastes it. */
	copy = vmpin_share_private(pool, size, ops);
	if (!copy)
		return NULL;
	memcpy(copy, data, size);
	if (ops && ops->hold)
		ops->hold(copy);
	shared = shared_of(copy);
	shared->hash = hash;
	spin_lock_irqsave(&table_lock, flags);
	hash_add_rcu(table, &shared->node, hash);
	spin_unlock_irqrestore(&table_lock, flags);
	return copy;
}

const char *vmpin_share_string(struct vmpin_pool *pool, const char *text)
{
	return vmpin_share(pool, text, strlen(text) + 1, NULL);
}

size_t vmpin_share_size(const void *object)
{
	return shared_of(object)->size;
}

struct vmpin_pool *vmpin_share_pool(const void *object)
{
	return vmpin_quota_pool_of(shared_of(object));
}

void __vmpin_share_get(const void *object)
{
	if (object)
		refcount_inc(&shared_of(object)->refs);
}

void vmpin_share_put(const void *object)
{
	struct shared *shared;
	unsigned long flags;

	if (!object)
		return;
	shared = shared_of(object);
	if (!refcount_dec_and_test(&shared->refs))
		return;

	if (shared->ops && shared->ops->release)
		shared->ops->release(object);
	if (hlist_unhashed_lockless(&shared->node)) {
		vmpin_quota_free(shared);
		return;
	}
	spin_lock_irqsave(&table_lock, flags);
	hash_del_rcu(&shared->node);
	spin_unlock_irqrestore(&table_lock, flags);
	vmpin_quota_free_rcu(&shared->rcu);
}
