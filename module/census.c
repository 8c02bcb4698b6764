// SPDX-License-Identifier: GPL-2.0
/* Sums over an address space: its kinds of mapping, and what a fork would leave out or copy. */
#include <linux/hugetlb.h>
#include <linux/slab.h>

#include "census.h"
#include "scan.h"
#include "share.h"

struct counter {
	struct vmpin_census *census;
	struct vmpin_file_buffer *buffer;
	/* The private hugetlb VMA at which the walk stopped, to have it scanned. */
	unsigned long huge_start, huge_page_size;
	/* A majority vote among the folders of mapped files. The dentry is only compared. */
	const struct dentry *folder;
	unsigned long lead, named_at;
};

static void release(const void *object)
{
	const struct vmpin_census *census = object;
	int i;

	for (i = 0; i < ARRAY_SIZE(census->largest); i++)
		vmpin_share_put(census->largest[i].file);
	vmpin_share_put(census->typical_file.file);
}

static const struct vmpin_share_ops census_ops = { .release = release };

static unsigned long size_of(const struct vmpin_vma *vma)
{
	return vma->end - vma->start;
}

static void rank(struct counter *counter, struct vm_area_struct *vma)
{
	struct vmpin_pool *pool = vmpin_share_pool(counter->census);
	struct vmpin_vma *largest = counter->census->largest;
	int i = ARRAY_SIZE(counter->census->largest) - 1;

	if (vma->vm_end - vma->vm_start <= size_of(&largest[i]))
		return;
	vmpin_share_put(largest[i].file);
	/* Without memory for its name, the mapping still has a size. */
	if (vmpin_vma_keep(&largest[i], vma, counter->buffer, pool))
		vmpin_quota_detail_lost(pool->account);
	for (; i && size_of(&largest[i]) > size_of(&largest[i - 1]); i--)
		swap(largest[i], largest[i - 1]);
}

static void vote(struct counter *counter, struct vm_area_struct *vma)
{
	const struct dentry *folder = READ_ONCE(vma->vm_file->f_path.dentry->d_parent);
	struct vmpin_vma *typical = &counter->census->typical_file;

	/* Files in no folder, such as memfds, are their own parents, and vote together. */
	if (folder == vma->vm_file->f_path.dentry)
		folder = NULL;
	if (!counter->lead)
		counter->folder = folder;
	counter->lead += counter->folder == folder ? 1 : -1;
	/* Naming a file takes time, so only a lead that has doubled is worth it. */
	if (counter->lead <= 2 * counter->named_at)
		return;
	counter->named_at = counter->lead;
	vmpin_share_put(typical->file);
	vmpin_vma_keep(typical, vma, counter->buffer, vmpin_share_pool(counter->census));
}

static void count_kind(struct counter *counter, struct vm_area_struct *vma)
{
	if (vma->vm_file) {
		counter->census->files++;
		vote(counter, vma);
	} else if (vma->vm_flags & VM_ACCESS_FLAGS) {
		counter->census->anonymous++;
	} else {
		counter->census->guards++;
	}
}

static int count_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	unsigned long start = max(vma->vm_start, cursor->addr);
	struct counter *counter = context;
	struct vmpin_census *census = counter->census;

	count_kind(counter, vma);
	if (vma->vm_flags & VM_DONTCOPY) {
		census->hidden_bytes += vma->vm_end - start;
		census->hidden_ranges++;
	} else if (vma->vm_flags & VM_ACCOUNT) {
		census->charge += vma->vm_end - start;
		rank(counter, vma);
	} else if ((vma->vm_flags & (VM_HUGETLB | VM_MAYSHARE | VM_MAYWRITE)) ==
		   (VM_HUGETLB | VM_MAYWRITE)) {
		counter->huge_start = start;
		counter->huge_page_size = vma_kernel_pagesize(vma);
		cursor->addr = vma->vm_end;
		return -EAGAIN;
	}
	return 0;
}

static int count_huge(const struct vmpin_pinned *range, void *context)
{
	struct counter *counter = context;
	struct vmpin_census *census = counter->census;

	if (!census->huge_page_size)
		census->huge_page_size = counter->huge_page_size;
	if (census->huge_page_size == counter->huge_page_size &&
	    !(range->flags & VMPIN_PINNED_SHARED))
		census->huge_pinned += range->end - range->start;
	return 0;
}

const struct vmpin_census *vmpin_census_take(struct mm_struct *mm, unsigned long patience,
					     struct vmpin_pool *pool)
{
	struct vmpin_cursor cursor = VMPIN_CURSOR(mm, patience);
	struct counter counter = {
		.census = vmpin_share_private(pool, sizeof(*counter.census), &census_ops),
		.buffer = vmpin_file_buffer_alloc(GFP_KERNEL, false),
	};
	int err = counter.census && counter.buffer ? 0 : -ENOMEM;

	while (!err && (err = vmpin_vma_walk(&cursor, count_vma, &counter)) == -EAGAIN) {
		struct vmpin_scan scan = { .sink = count_huge, .context = &counter };

		cursor.end = cursor.addr;
		cursor.addr = counter.huge_start;
		err = vmpin_scan_run(&scan, &cursor);
		cursor.end = ULONG_MAX;
	}
	kfree(counter.buffer);
	if (!err)
		return counter.census;
	vmpin_share_put(counter.census);
	return ERR_PTR(err);
}
