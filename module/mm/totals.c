// SPDX-License-Identifier: GPL-2.0
/* Sum up an address space: its kinds of mapping, and what a fork would leave out or copy. */
#include <linux/hugetlb.h>
#include <linux/slab.h>

#include "base/counted.h"
#include "mm/totals.h"

static void release(const void *object)
{
	const struct vmpin_totals *totals = object;
	int i;

	for (i = 0; i < ARRAY_SIZE(totals->largest); i++)
		vmpin_counted_put(totals->largest[i].file);
	vmpin_counted_put(totals->typical_file.file);
}

static const struct vmpin_counted_ops totals_ops = { .release = release };

static unsigned long size_of(const struct vmpin_vma *vma)
{
	return vma->end - vma->start;
}

static void keep(struct vmpin_totals *totals, struct vmpin_vma *to, struct vm_area_struct *vma)
{
	struct vmpin_pool *pool = vmpin_counted_pool(totals);

	vmpin_counted_put(to->file);
	/* Without memory for its name, the mapping still has a size. */
	if (vmpin_vma_keep(to, vma, totals->buffer, pool))
		vmpin_quota_detail_lost(pool->account);
}

static void rank(struct vmpin_totals *totals, struct vm_area_struct *vma)
{
	struct vmpin_vma *largest = totals->largest;
	int i = ARRAY_SIZE(totals->largest) - 1;

	if (vma->vm_end - vma->vm_start <= size_of(&largest[i]))
		return;
	keep(totals, &largest[i], vma);
	for (; i && size_of(&largest[i]) > size_of(&largest[i - 1]); i--)
		swap(largest[i], largest[i - 1]);
}

static void vote(struct vmpin_totals *totals, struct vm_area_struct *vma)
{
	const struct dentry *folder = READ_ONCE(vma->vm_file->f_path.dentry->d_parent);

	/* Files in no folder, such as memfds, are their own parents, and vote together. */
	if (folder == vma->vm_file->f_path.dentry)
		folder = NULL;
	if (!totals->lead)
		totals->folder = folder;
	totals->lead += totals->folder == folder ? 1 : -1;
	/* Naming a file takes time, so name one only when the lead has doubled. */
	if (totals->lead <= 2 * totals->named_at)
		return;
	totals->named_at = totals->lead;
	keep(totals, &totals->typical_file, vma);
}

static void count_kind(struct vmpin_totals *totals, struct vm_area_struct *vma)
{
	if (vma->vm_file) {
		totals->files++;
		vote(totals, vma);
	} else if (vma->vm_flags & VM_ACCESS_FLAGS) {
		totals->anonymous++;
	} else {
		totals->guards++;
	}
}

static bool is_private_huge(const struct vm_area_struct *vma)
{
	return (vma->vm_flags & (VM_HUGETLB | VM_MAYSHARE | VM_MAYWRITE)) ==
	       (VM_HUGETLB | VM_MAYWRITE);
}

static int count_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	unsigned long start = max(vma->vm_start, cursor->addr);
	struct vmpin_totals *totals = context;
	int ret;

	if (start == vma->vm_start)
		count_kind(totals, vma);
	if (vma->vm_flags & VM_DONTCOPY) {
		totals->hidden_bytes += vma->vm_end - start;
		totals->hidden_ranges++;
	} else if (vma->vm_flags & VM_ACCOUNT) {
		totals->charge += vma->vm_end - start;
		rank(totals, vma);
	} else if (is_private_huge(vma)) {
		totals->scanned_page_size = vma_kernel_pagesize(vma);
		ret = vmpin_scan_vma(vma, cursor, &totals->scan);
		vmpin_scan_flush(&totals->scan);
		return ret;
	}
	return 0;
}

static int count_huge(const struct vmpin_pinned *range, void *context)
{
	struct vmpin_totals *totals = context;

	if (!totals->huge_page_size)
		totals->huge_page_size = totals->scanned_page_size;
	if (totals->huge_page_size == totals->scanned_page_size &&
	    !(range->flags & VMPIN_PINNED_SHARED))
		totals->huge_pinned += range->end - range->start;
	return 0;
}

struct vmpin_totals *vmpin_totals_new(struct vmpin_pool *pool)
{
	struct vmpin_totals *totals = vmpin_counted_new(pool, sizeof(*totals), &totals_ops);

	if (totals)
		totals->scan = (struct vmpin_scan){ .sink = count_huge, .context = totals };
	return totals;
}

int vmpin_totals_step(struct vmpin_totals *totals, struct mm_struct *mm, struct vmpin_budget *budget)
{
	struct vmpin_cursor cursor = { mm, totals->next, ULONG_MAX };
	int err;

	totals->buffer = vmpin_file_buffer_alloc(false, budget);
	if (!totals->buffer)
		return -ENOMEM;
	err = vmpin_vma_slice(&cursor, budget, count_vma, totals);
	kfree(totals->buffer);
	totals->next = cursor.addr;
	totals->complete = !err;
	return err;
}

const struct vmpin_totals *vmpin_totals_take(struct mm_struct *mm, unsigned long timeout,
					     struct vmpin_pool *pool)
{
	struct vmpin_cursor cursor = VMPIN_CURSOR(mm, timeout);
	struct vmpin_totals *totals = vmpin_totals_new(pool);
	int err;

	if (!totals)
		return ERR_PTR(-ENOMEM);
	totals->buffer = vmpin_file_buffer_alloc(false, NULL);
	err = totals->buffer ? vmpin_vma_walk(&cursor, count_vma, totals) : -ENOMEM;
	kfree(totals->buffer);
	totals->complete = !err;
	if (!err)
		return totals;
	vmpin_counted_put(totals);
	return ERR_PTR(err);
}
