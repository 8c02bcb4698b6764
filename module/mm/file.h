/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_FILE_H
#define _VMPIN_MM_FILE_H

#include <linux/mm_types.h>

#include "base/budget.h"
#include "base/quota.h"
#include "uapi/vmpin.h"

/* Describes the file behind a VMA. With inode 0 there is only a name, such as "[heap]". */
struct vmpin_file {
	u64 inode, size, mtime;
	u32 device, fs_magic, mode;
	u16 has_details;		/* size, mtime and build id have been read */
	u16 build_id_size;
	u8 build_id[VMPIN_MAX_BUILD_ID];
	char name[];
};

struct vmpin_file_buffer;

/* A caller that cannot sleep passes a @budget, which is charged for the length of each path. */
struct vmpin_file_buffer *vmpin_file_buffer_alloc(bool details, struct vmpin_budget *budget);

/* Return false for plain anonymous memory, which needs no buffer. */
bool vmpin_file_has_name(struct vm_area_struct *vma);
/* Tell whether @vma maps @file, which may be NULL. This reads no path. */
bool vmpin_file_is_behind(const struct vmpin_file *file, const struct vm_area_struct *vma);

/* Call under the mmap lock. Return NULL for plain anonymous memory, or without a buffer. */
const struct vmpin_file *vmpin_file_describe(struct vm_area_struct *vma,
					     struct vmpin_file_buffer *buffer);

#endif
