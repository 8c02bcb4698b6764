/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_SHARE_H
#define _VMPIN_SHARE_H

#include "quota.h"

/* For objects that hold references of their own. Either may be NULL. */
struct vmpin_share_ops {
	void (*hold)(const void *object);	/* a new copy has been made */
	void (*release)(const void *object);
};

/* A reference to the pool's one copy of these bytes, or NULL. */
const void *vmpin_share(struct vmpin_pool *pool, const void *data, size_t size,
			const struct vmpin_share_ops *ops);
const char *vmpin_share_string(struct vmpin_pool *pool, const char *text);
/* A zeroed, counted object that is never matched against others, so it may be changed. */
void *vmpin_share_private(struct vmpin_pool *pool, size_t size,
			  const struct vmpin_share_ops *ops);

size_t vmpin_share_size(const void *object);
struct vmpin_pool *vmpin_share_pool(const void *object);

/* Both accept NULL. */
void __vmpin_share_get(const void *object);
void vmpin_share_put(const void *object);

#define vmpin_share_get(object) \
	({ typeof(object) __object = (object); __vmpin_share_get(__object); __object; })

#endif
