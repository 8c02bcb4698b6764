/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_BASE_COUNTED_H
#define _VMPIN_BASE_COUNTED_H

#include "base/quota.h"

/* These callbacks get and put the references that an object holds. Either may be NULL. */
struct vmpin_counted_ops {
	void (*hold)(const void *object);	/* called when a new copy has been made */
	void (*release)(const void *object);
};

/* Return a reference to the pool's single copy of these bytes, or NULL without memory. */
const void *vmpin_counted_intern(struct vmpin_pool *pool, const void *data, size_t size,
				 const struct vmpin_counted_ops *ops);
/* Return a zeroed, counted object. It is never shared by interning, so the caller may change it. */
void *vmpin_counted_new(struct vmpin_pool *pool, size_t size,
			const struct vmpin_counted_ops *ops);

size_t vmpin_counted_size(const void *object);
struct vmpin_pool *vmpin_counted_pool(const void *object);

/* The get and put functions accept NULL. */
void __vmpin_counted_get(const void *object);
void vmpin_counted_put(const void *object);
/* Put an object from vmpin_counted_new(), and leave its slow release to the worker. */
void vmpin_counted_put_later(const void *object);

void vmpin_counted_init(void);

#define vmpin_counted_get(object) \
	({ typeof(object) __object = (object); __vmpin_counted_get(__object); __object; })

#endif
