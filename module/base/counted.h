/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_BASE_COUNTED_H
#define _VMPIN_BASE_COUNTED_H

#include "base/quota.h"

/* For objects that hold references of their own. Either may be NULL. */
struct vmpin_counted_ops {
	void (*hold)(const void *object);	/* a new copy has been made */
	void (*release)(const void *object);
};

/* A reference to the pool's one copy of these bytes, or NULL. */
const void *vmpin_counted_intern(struct vmpin_pool *pool, const void *data, size_t size,
				 const struct vmpin_counted_ops *ops);
/* A zeroed, counted object that is never matched against others, so it may be changed. */
void *vmpin_counted_new(struct vmpin_pool *pool, size_t size,
			const struct vmpin_counted_ops *ops);

size_t vmpin_counted_size(const void *object);
struct vmpin_pool *vmpin_counted_pool(const void *object);

/* These accept NULL. */
void __vmpin_counted_get(const void *object);
void vmpin_counted_put(const void *object);
/* For one from vmpin_counted_new() whose release takes long: that is left to the worker. */
void vmpin_counted_put_later(const void *object);

void vmpin_counted_init(void);

#define vmpin_counted_get(object) \
	({ typeof(object) __object = (object); __vmpin_counted_get(__object); __object; })

#endif
