// SPDX-License-Identifier: GPL-2.0
/* Walk and describe VMAs. No page table is read here. */
#include <linux/hugetlb.h>
#include <linux/sched/signal.h>

#include "base/counted.h"
#include "compat/mm.h"
#include "mm/lock.h"
#include "mm/vma.h"

#define VMA_COST	40
#define VMAS_A_SLICE	2048
/* With a writer waiting, a slice ends after this many VMAs. */
#define VMAS_IF_WANTED	32
/* Limit the total wait, or a target could use up the timeout before each of a thousand slices. */
#define LONG_WAITS	8

/* This table gives vmpin's flags for each value of each nibble of vm_flags. */
static u64 flag_table[BITS_PER_LONG / 4][16] __ro_after_init;

static void __init add_flag(unsigned long vm_flag, int bit)
{
	int nibble, value;

	for (nibble = 0; nibble < ARRAY_SIZE(flag_table); nibble++)
		for (value = 0; value < 16; value++)
			if (((unsigned long)value << (4 * nibble)) & vm_flag)
				flag_table[nibble][value] |= BIT_ULL(bit);
}

void __init vmpin_vma_init(void)
{
#define KERNEL_FLAG(bit, NAME, name)	\
	[bit] = VM_##NAME,
	const unsigned long kernel_flags[] = { VMPIN_VM_FLAGS(KERNEL_FLAG) };
	int bit;

	for (bit = 0; bit < ARRAY_SIZE(kernel_flags); bit++)
		add_flag(kernel_flags[bit], bit);
}

u64 vmpin_vma_flags(const struct vm_area_struct *vma)
{
	unsigned long left = vma->vm_flags;
	u64 flags = 0;
	int nibble;

	for (nibble = 0; left; nibble++, left >>= 4)
		flags |= flag_table[nibble][left & 15];
	return flags;
}

void vmpin_vma_describe(struct vmpin_vma *to, struct vm_area_struct *vma,
			struct vmpin_file_buffer *buffer)
{
	*to = (struct vmpin_vma){
		.start = vma->vm_start,
		.end = vma->vm_end,
		.offset = vma->vm_file ? (u64)vma->vm_pgoff << PAGE_SHIFT : 0,
		.flags = vmpin_vma_flags(vma),
		.huge_page_size = vma->vm_flags & VM_HUGETLB ? vma_kernel_pagesize(vma) : 0,
		.file = vmpin_file_describe(vma, buffer),
	};
}

int vmpin_vma_keep(struct vmpin_vma *to, struct vm_area_struct *vma,
		   struct vmpin_file_buffer *buffer, struct vmpin_pool *pool)
{
	vmpin_vma_describe(to, vma, buffer);
	if (!to->file)
		return 0;
	to->file = vmpin_counted_intern(pool, to->file,
					sizeof(*to->file) + strlen(to->file->name) + 1, NULL);
	return to->file ? 0 : -ENOMEM;
}

/* Walk one slice for a query, and stop as soon as another task wants the lock or the CPU. */
static int walk_politely(struct vmpin_cursor *cursor, vmpin_vma_visitor visit, void *context)
{
	VMA_ITERATOR(vmi, cursor->mm, cursor->addr);
	struct vm_area_struct *vma;
	unsigned int seen = 0;
	int ret;

	for_each_vma_range(vmi, vma, cursor->end) {
		ret = visit(vma, cursor, context);
		if (ret)
			return ret;
		cursor->addr = vma->vm_end;
		if (++seen == VMAS_A_SLICE || need_resched() ||
		    (!(seen % VMAS_IF_WANTED) && rwsem_is_contended(&cursor->mm->mmap_lock)))
			return VMPIN_VMA_YIELD;
	}
	cursor->addr = cursor->end;
	return 0;
}

static bool is_spent(const struct vmpin_cursor *cursor)
{
	return cursor->waited > LONG_WAITS * cursor->timeout;
}

int vmpin_vma_walk(struct vmpin_cursor *cursor, vmpin_vma_visitor visit, void *context)
{
	unsigned long last_progress = jiffies;

	while (cursor->addr < cursor->end) {
		unsigned long began = jiffies;
		int ret = vmpin_lock_take(cursor->mm, is_spent(cursor) ? 0 : cursor->timeout);

		cursor->waited += jiffies - began;
		if (ret)
			return ret;
		ret = walk_politely(cursor, visit, context);
		mmap_read_unlock(cursor->mm);
		if (ret < 0)
			return ret;
		if (fatal_signal_pending(current))
			return -EINTR;
		if (ret != VMPIN_VMA_BLOCKED) {
			last_progress = jiffies;
			cond_resched();
			continue;
		}
		if (is_spent(cursor) || time_after(jiffies, last_progress + cursor->timeout))
			return -EBUSY;
		schedule_timeout_killable(1);
		cursor->waited++;
	}
	return 0;
}

int vmpin_vma_slice(struct vmpin_cursor *cursor, struct vmpin_budget *budget,
		    vmpin_vma_visitor visit, void *context)
{
	VMA_ITERATOR(vmi, cursor->mm, cursor->addr);
	struct vm_area_struct *vma;
	int ret;

	if (cursor->addr >= cursor->end)
		return 0;
	for_each_vma_range(vmi, vma, cursor->end) {
		if (!vmpin_budget_spend(budget, VMA_COST))
			return -EAGAIN;
		ret = visit(vma, cursor, context);
		if (ret)
			return ret == VMPIN_VMA_YIELD ? -EAGAIN : ret == VMPIN_VMA_BLOCKED ? -EBUSY : ret;
		cursor->addr = vma->vm_end;
	}
	cursor->addr = cursor->end;
	return 0;
}
