// SPDX-License-Identifier: GPL-2.0
/* Reference-counted objects. Equal objects are stored once, so a loop of pins costs one stack. */
#include <linux/llist.h>
#include <linux/refcount.h>
#include <linux/string.h>
#include <linux/stringhash.h>

#include "base/bucket.h"
#include "base/counted.h"
#include "base/state.h"

struct counted {
	union {
		struct rcu_head rcu;
		struct llist_node unwanted;
	};
	struct hlist_node node;
	const struct vmpin_counted_ops *ops;
	refcount_t refs;
	u32 hash;
	size_t size;
	u64 data[];
};

/* A search gives up after this many objects of a bucket, which only wastes a copy. */
#define MAX_COMPARED 32

static struct vmpin_bucket interned[1 << 14];

static struct counted *counted_of(const void *object)
{
	return (struct counted *)((char *)object - offsetof(struct counted, data));
}

static struct counted *find(struct vmpin_pool *pool, const void *data, size_t size, u32 hash,
			    const struct vmpin_counted_ops *ops)
{
	struct counted *counted, *found = NULL;
	int left = MAX_COMPARED;

	rcu_read_lock();
	hlist_for_each_entry_rcu(counted, &vmpin_bucket_of(interned, hash)->head, node) {
		if (counted->hash == hash && counted->size == size && counted->ops == ops &&
		    vmpin_quota_pool_of(counted) == pool && !memcmp(counted->data, data, size) &&
		    refcount_inc_not_zero(&counted->refs))
			found = counted;
		if (found || !--left)
			break;
	}
	rcu_read_unlock();
	return found;
}

void *vmpin_counted_new(struct vmpin_pool *pool, size_t size, const struct vmpin_counted_ops *ops)
{
	struct counted *counted = vmpin_quota_alloc(pool, sizeof(*counted) + size);

	if (!counted)
		return NULL;
	refcount_set(&counted->refs, 1);
	counted->ops = ops;
	counted->size = size;
	return counted->data;
}

const void *vmpin_counted_intern(struct vmpin_pool *pool, const void *data, size_t size,
				 const struct vmpin_counted_ops *ops)
{
	u32 hash = full_name_hash(pool, data, size);
	struct counted *counted = find(pool, data, size, hash, ops);
	struct vmpin_bucket *bucket = vmpin_bucket_of(interned, hash);
	unsigned long flags;
	void *copy;

	if (counted)
		return counted->data;

	/* Two CPUs may each add a copy here, which only wastes memory. */
	copy = vmpin_counted_new(pool, size, ops);
	if (!copy)
		return NULL;
	memcpy(copy, data, size);
	if (ops && ops->hold)
		ops->hold(copy);
	counted = counted_of(copy);
	counted->hash = hash;
	spin_lock_irqsave(&bucket->lock, flags);
	hlist_add_head_rcu(&counted->node, &bucket->head);
	spin_unlock_irqrestore(&bucket->lock, flags);
	return copy;
}

size_t vmpin_counted_size(const void *object)
{
	return counted_of(object)->size;
}

struct vmpin_pool *vmpin_counted_pool(const void *object)
{
	return vmpin_quota_pool_of(counted_of(object));
}

void __vmpin_counted_get(const void *object)
{
	if (object)
		refcount_inc(&counted_of(object)->refs);
}

void vmpin_counted_put(const void *object)
{
	struct vmpin_bucket *bucket;
	struct counted *counted;
	unsigned long flags;

	if (!object)
		return;
	counted = counted_of(object);
	if (!refcount_dec_and_test(&counted->refs))
		return;

	if (counted->ops && counted->ops->release)
		counted->ops->release(object);
	if (hlist_unhashed_lockless(&counted->node)) {
		vmpin_quota_free(counted);
		return;
	}
	bucket = vmpin_bucket_of(interned, counted->hash);
	spin_lock_irqsave(&bucket->lock, flags);
	hlist_del_init_rcu(&counted->node);
	spin_unlock_irqrestore(&bucket->lock, flags);
	vmpin_quota_free_rcu(&counted->rcu);
}

static LLIST_HEAD(unwanted);

static void put_unwanted(struct work_struct *work)
{
	struct counted *counted, *next;

	llist_for_each_entry_safe(counted, next, llist_del_all(&unwanted), unwanted) {
		vmpin_counted_put(counted->data);
		cond_resched();
	}
}

void vmpin_counted_put_later(const void *object)
{
	static DECLARE_WORK(work, put_unwanted);

	if (!object || refcount_dec_not_one(&counted_of(object)->refs))
		return;
	llist_add(&counted_of(object)->unwanted, &unwanted);
	queue_work(vmpin_worker, &work);
}

void __init vmpin_counted_init(void)
{
	vmpin_bucket_init_all(interned);
}
