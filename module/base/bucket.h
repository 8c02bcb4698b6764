/* SPDX-License-Identifier: GPL-2.0 */
/* Hash tables with a lock in each bucket, so that unrelated processes share no lock. */
#ifndef _VMPIN_BASE_BUCKET_H
#define _VMPIN_BASE_BUCKET_H

#include <linux/hash.h>
#include <linux/rculist.h>
#include <linux/spinlock.h>

struct vmpin_bucket {
	spinlock_t lock;		/* taken with interrupts off; most lookups use RCU */
	struct hlist_head head;
};

/* @table is an array whose length is a power of two, and whose elements have a member "lock". */
#define vmpin_bucket_of(table, key) \
	(&(table)[hash_long((unsigned long)(key), ilog2(ARRAY_SIZE(table)))])

#define vmpin_bucket_for_each(bucket, table) \
	for (bucket = (table); bucket < (table) + ARRAY_SIZE(table); bucket++)

/* This is a macro so that lockdep gives each table a class of its own. */
#define vmpin_bucket_init_all(table) do {			\
	unsigned int i;						\
								\
	for (i = 0; i < ARRAY_SIZE(table); i++)			\
		spin_lock_init(&(table)[i].lock);		\
} while (0)

#endif
