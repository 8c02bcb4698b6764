/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_FILE_H
#define _VMPIN_MM_FILE_H

#include <linux/mm_types.h>

#include "base/budget.h"
#include "base/quota.h"
#include "uapi/vmpin.h"

/* What is behind a VMA: a file, or with inode 0 just a name such as "[heap]". */
struct vmpin_file {
	u64 inode, size, mtime;
	u32 device, fs_magic, mode;
	u16 has_details;		/* size, mtime and build id */
	u16 build_id_size;
	u8 build_id[VMPIN_MAX_BUILD_ID];
	char name[];
};

/* Space for one description at a time. */
struct vmpin_file_buffer;

/* A caller that cannot sleep gives a @budget, which then pays for the length of each path. */
struct vmpin_file_buffer *vmpin_file_buffer_alloc(bool details, struct vmpin_budget *budget);

/* False for plain anonymous memory, which needs no buffer. */
bool vmpin_file_has_name(struct vm_area_struct *vma);
/* Whether @file, which may be NULL, is what @vma maps. This reads no path. */
bool vmpin_file_is_behind(const struct vmpin_file *file, const struct vm_area_struct *vma);

/* Under the mmap lock; does not sleep. NULL for plain anonymous memory, or without a buffer. */
const struct vmpin_file *vmpin_file_describe(struct vm_area_struct *vma,
					     struct vmpin_file_buffer *buffer);

#endif
