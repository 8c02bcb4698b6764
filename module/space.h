/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_SPACE_H
#define _VMPIN_SPACE_H

#include <linux/mm_types.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "span.h"

enum vmpin_owner {
	VMPIN_OWNER_RDMA,
	VMPIN_OWNER_IO_URING,
	VMPIN_OWNER_VFIO,
	VMPIN_OWNER_XDP,
	VMPIN_OWNER_DRIVER,
	VMPIN_OWNERS
};

/* Bits of vmpin_space.partial: some of these were dropped, or are older than the module. */
enum vmpin_partial {
	VMPIN_PARTIAL_PINS,
	VMPIN_PARTIAL_HOLES,
};

/* What is remembered of one address space. It lives as long as the mm has users. */
struct vmpin_space {
	struct rcu_head rcu;
	struct hlist_node node;
	struct mm_struct *mm;
	struct work_struct teardown;
	unsigned long partial;
	bool born_with_holes;

	spinlock_t lock;		/* guards the rest; pins are released from interrupts */
	struct vmpin_ranges marks;	/* values: struct vmpin_site */
	struct vmpin_ranges holes;	/* values: struct vmpin_origin */
	struct rb_root_cached pins;
	u64 last_pin_id;
	unsigned long nr_pins[VMPIN_OWNERS], pin_pages[VMPIN_OWNERS];
	const struct vmpin_image *image;
	unsigned long image_exec_vm;	/* the image is current while the mm's is the same */
	struct vmpin_failed_pins *failed_pins;
};

/* The caller holds a user of @mm, which keeps the space alive. */
struct vmpin_space *vmpin_space_find(const struct mm_struct *mm);
struct vmpin_space *vmpin_space_make(struct mm_struct *mm, struct vmpin_account *account);
/* The current task's, made if need be. */
struct vmpin_space *vmpin_space_current(void);
/* The last user of @mm has gone. */
void vmpin_space_end(struct mm_struct *mm);

bool vmpin_space_complete(const struct vmpin_space *space, enum vmpin_partial what);
void vmpin_space_dropped(struct vmpin_space *space, enum vmpin_partial what);

/* vmpin_ranges_find() on the space's marks or holes, under its lock. */
bool vmpin_space_find_range(struct vmpin_space *space, struct vmpin_ranges *ranges,
			    unsigned long start, unsigned long end, struct vmpin_range *found);

void vmpin_space_uninit(void);

#endif
