/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_IMAGE_H
#define _VMPIN_IMAGE_H

#include "file.h"
#include "space.h"

struct vmpin_code {
	unsigned long start, end;
	u64 offset;
	const struct vmpin_file *file;
};

/* Where a process had its code: what turns its addresses into symbols once it has gone. */
struct vmpin_image {
	unsigned long count;
	struct vmpin_code code[];	/* by address */
};

/* Each returns a shared object, or NULL. */
const struct vmpin_image *vmpin_image_cached(struct mm_struct *mm);
/* Sleeps, and gives -EBUSY or -ENOMEM in place of NULL. */
const struct vmpin_image *vmpin_image_get(struct mm_struct *mm, struct vmpin_pool *pool);
/* For a probe that holds no spinlock. Gives up on a busy or very large address space. */
const struct vmpin_image *vmpin_image_get_now(struct mm_struct *mm, struct vmpin_pool *pool);

bool vmpin_image_overlaps(const struct vmpin_image *image, unsigned long start, unsigned long end);

#endif
