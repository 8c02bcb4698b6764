// SPDX-License-Identifier: GPL-2.0
/*
 * Keep the ranges that a process has hidden from fork, and the stack that hid each range. A range
 * is described when it is marked, so a fork has only to copy the set.
 *
 * Drivers hide ranges too, and not every change of a mapping is probed. A sync compares the marks
 * with the mappings, and corrects the marks.
 */
#include <linux/slab.h>

#include "base/counted.h"
#include "ledger/mark.h"
#include "ledger/mm_work.h"
#include "ledger/pin.h"
#include "ledger/site.h"
#include "mm/lock.h"

#define LOOKUP_COST	200
#define CHANGE_COST	1500

struct sync {
	struct mm_struct *mm;
	struct vmpin_pool *pool;
	struct vmpin_budget *budget;
	const struct vmpin_mark *advice;	/* the madvise() that has just covered the range */
	struct vmpin_space *space;		/* NULL until there is something to keep */
	struct vmpin_file_buffer *buffer;
	unsigned long done;			/* the marks below this address are right */
};

struct pending_sync {
	struct vmpin_mm_work work;
	unsigned long start, end;
};

static void hold(const void *object)
{
	const struct vmpin_mark *mark = object;

	vmpin_counted_get(mark->site);
	vmpin_counted_get(mark->vma.file);
}

static void release(const void *object)
{
	const struct vmpin_mark *mark = object;

	vmpin_counted_put(mark->site);
	vmpin_counted_put(mark->vma.file);
}

static const struct vmpin_counted_ops mark_ops = { .hold = hold, .release = release };

static void store(struct vmpin_space *space, struct vmpin_pool *pool, unsigned long start,
		  unsigned long end, const struct vmpin_mark *mark)
{
	const struct vmpin_range range = {
		start, end, vmpin_counted_intern(pool, mark, sizeof(*mark), &mark_ops)
	};

	lockdep_assert_held(&space->lock);
	if (!range.value)
		vmpin_ranges_erase(&space->marks, pool, start, end);
	if (!range.value || vmpin_ranges_set(&space->marks, pool, &range))
		vmpin_space_dropped(space, VMPIN_PARTIAL_MARKS);
	vmpin_counted_put(range.value);
}

static void erase(struct vmpin_space *space, struct vmpin_pool *pool, unsigned long start,
		  unsigned long end)
{
	unsigned long flags;

	if (!space || start >= end || vmpin_ranges_empty(&space->marks))
		return;
	spin_lock_irqsave(&space->lock, flags);
	if (vmpin_ranges_erase(&space->marks, pool, start, end))
		vmpin_space_dropped(space, VMPIN_PARTIAL_MARKS);
	spin_unlock_irqrestore(&space->lock, flags);
}

void vmpin_mark_erase(struct vmpin_space *space, unsigned long start, unsigned long end)
{
	erase(space, vmpin_quota_pool(VMPIN_POOL_STATE), start, end);
}

bool vmpin_mark_find(struct vmpin_space *space, unsigned long addr, struct vmpin_range *mark)
{
	const struct vmpin_range *first;
	unsigned long flags;

	spin_lock_irqsave(&space->lock, flags);
	first = vmpin_ranges_first(&space->marks, addr, ULONG_MAX);
	if (first)
		*mark = (struct vmpin_range){ first->start, first->end, vmpin_counted_get(first->value) };
	spin_unlock_irqrestore(&space->lock, flags);
	return first;
}

static u64 offset_of_address_0(const struct vm_area_struct *vma)
{
	return vma->vm_file ? ((u64)vma->vm_pgoff << PAGE_SHIFT) - vma->vm_start : 0;
}

static bool is_of_mapping(const struct vmpin_mark *mark, const struct vm_area_struct *vma)
{
	return mark->vma.offset == offset_of_address_0(vma) && vmpin_file_is_behind(mark->vma.file, vma);
}

/* Fill in @mark->vma, with a reference to its file. Return false without memory. */
static bool describe(struct sync *sync, struct vmpin_mark *mark, struct vm_area_struct *vma)
{
	if (!sync->buffer && vmpin_file_has_name(vma)) {
		sync->buffer = vmpin_file_buffer_alloc(false, sync->budget);
		if (!sync->buffer)
			return false;
	}
	if (vmpin_vma_keep(&mark->vma, vma, sync->buffer, sync->pool))
		return false;
	mark->vma.start = 0;
	mark->vma.end = 0;
	mark->vma.offset = offset_of_address_0(vma);
	return true;
}

/* Store a new mark for @vma from sync->done to @end. @old is the previous mark, or NULL. */
static void renew(struct sync *sync, struct vm_area_struct *vma, unsigned long end,
		  const struct vmpin_mark *old)
{
	const struct vmpin_mark *advice = sync->advice ?: old;
	struct vmpin_space *space = sync->space;
	const struct vmpin_range *present;
	struct vmpin_mark mark = {};
	unsigned long flags;
	bool described;

	/* A mark that outlived its mapping says nothing of the mapping that is there now. */
	if (advice && (!advice->synced || is_of_mapping(advice, vma))) {
		mark.site = advice->site;
		mark.advised = advice->advised;
	}
	described = describe(sync, &mark, vma);
	if (!described)
		vmpin_quota_detail_lost(sync->pool->account);

	spin_lock_irqsave(&space->lock, flags);
	/* Another thread's madvise() may have returned meanwhile, and syncs its own range. */
	present = sync->advice ? NULL : vmpin_ranges_first(&space->marks, sync->done, end);
	if (!present || present->value == old) {
		mark.synced = described && vmpin_pin_hide(space, sync->done, end, sync->budget);
		store(space, sync->pool, sync->done, end, &mark);
	}
	spin_unlock_irqrestore(&space->lock, flags);
	vmpin_counted_put(mark.vma.file);
}

/* Neighbouring marks merge into one VMA, so sync only the VMA's next part that has one mark. */
static bool sync_part(struct sync *sync, struct vm_area_struct *vma, unsigned long end)
{
	const struct vmpin_mark *mark = NULL;
	struct vmpin_range found = {};
	long cost = LOOKUP_COST;

	if (!sync->advice && vmpin_mark_find(sync->space, sync->done, &found)) {
		mark = found.start <= sync->done ? found.value : NULL;
		end = min(end, mark ? found.end : found.start);
	}
	if (!mark || !mark->synced || mark->vma.flags != vmpin_vma_flags(vma) ||
	    !is_of_mapping(mark, vma)) {
		renew(sync, vma, end, mark);
		cost += CHANGE_COST;
	}
	vmpin_counted_put(found.value);
	sync->done = end;
	return vmpin_budget_spend(sync->budget, cost);
}

static int sync_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	struct sync *sync = context;
	unsigned long end;

	if (likely(!(vma->vm_flags & VM_DONTCOPY)))
		return 0;
	sync->space = sync->space ?: vmpin_space_make(sync->mm, sync->pool->account);
	if (!sync->space)
		return -ENOMEM;
	erase(sync->space, sync->pool, sync->done, vma->vm_start);
	sync->done = max(sync->done, vma->vm_start);
	for (end = min(vma->vm_end, cursor->end); sync->done < end;)
		if (!sync_part(sync, vma, end)) {
			cursor->addr = sync->done;
			return VMPIN_VMA_YIELD;
		}
	return 0;
}

static int run_sync(struct vmpin_cursor *cursor, struct vmpin_pool *pool,
		    struct vmpin_budget *budget, const struct vmpin_mark *advice)
{
	struct sync sync = {
		cursor->mm, pool, budget, advice, vmpin_space_find(cursor->mm), .done = cursor->addr
	};
	int err = vmpin_vma_slice(cursor, budget, sync_vma, &sync);

	erase(sync.space, pool, sync.done, min(cursor->addr, cursor->end));
	kfree(sync.buffer);
	return err;
}

int vmpin_mark_sync(struct vmpin_cursor *cursor, struct vmpin_pool *pool,
		    struct vmpin_budget *budget)
{
	return run_sync(cursor, pool, budget, NULL);
}

static int step_sync(struct vmpin_mm_work *work, struct mm_struct *mm, struct vmpin_budget *budget)
{
	struct pending_sync *pending = container_of(work, struct pending_sync, work);
	struct vmpin_cursor cursor = { mm, pending->start, pending->end };
	int err;

	/* An address space that has ended cannot fork, so its marks no longer matter. */
	if (!atomic_read(&mm->mm_users))
		return 0;
	err = vmpin_mark_sync(&cursor, vmpin_quota_pool_of(pending), budget);
	pending->start = cursor.addr;
	return err;
}

static void end_sync(struct vmpin_mm_work *work, int err)
{
	vmpin_quota_free(container_of(work, struct pending_sync, work));
}

/* If this work fails, the next fork syncs the range, or reports its child's holes as incomplete. */
void vmpin_mark_sync_soon(unsigned long start, unsigned long end, bool now)
{
	struct vmpin_pool *pool = vmpin_quota_pool(VMPIN_POOL_STATE);
	struct pending_sync *pending = vmpin_quota_alloc(pool, sizeof(*pending));

	if (!pending) {
		vmpin_quota_detail_lost(pool->account);
		return;
	}
	*pending = (struct pending_sync){ { step_sync, end_sync, pool->account }, start, end };
	vmpin_mm_work_start(&pending->work, current->mm, now);
}

void vmpin_mark_set(unsigned long start, unsigned long end)
{
	struct vmpin_pool *pool = vmpin_quota_pool(VMPIN_POOL_STATE);
	struct vmpin_cursor cursor = { current->mm, start, end };
	struct vmpin_space *space = vmpin_space_current();
	struct vmpin_mark advice = { .advised = true };
	struct vmpin_budget budget = VMPIN_BUDGET;
	unsigned long flags;

	if (!space)
		return;
	advice.site = vmpin_site_capture(pool, NULL, 0);
	if (vmpin_lock_try(current->mm)) {
		run_sync(&cursor, pool, &budget, &advice);
		mmap_read_unlock(current->mm);
	}
	if (cursor.addr < end) {
		spin_lock_irqsave(&space->lock, flags);
		store(space, pool, cursor.addr, end, &advice);
		spin_unlock_irqrestore(&space->lock, flags);
		vmpin_mark_sync_soon(cursor.addr, end, false);
	}
	vmpin_counted_put(advice.site);
}

/* Marks that the budget does not reach lose their stacks. The sync finds their ranges again. */
void vmpin_mark_copy(struct vmpin_space *space, const struct vmpin_range *from,
		     const struct vmpin_range *to)
{
	unsigned long end = min(from->end, from->start + (to->end - to->start));
	struct vmpin_pool *pool = vmpin_quota_pool(VMPIN_POOL_STATE);
	unsigned long shift = to->start - from->start, addr, flags;
	struct vmpin_budget budget = VMPIN_BUDGET;
	struct vmpin_range found;

	for (addr = from->start; addr < end && vmpin_mark_find(space, addr, &found); addr = found.end) {
		const struct vmpin_mark *old = found.value;
		const struct vmpin_mark mark = { .site = old->site, .advised = old->advised };

		/* If the mapping grows, its last mark covers the growth. */
		if (found.start < end) {
			spin_lock_irqsave(&space->lock, flags);
			store(space, pool, max(found.start, addr) + shift,
			      found.end < end ? found.end + shift : to->end, &mark);
			spin_unlock_irqrestore(&space->lock, flags);
		}
		vmpin_counted_put(old);
		if (found.start >= end)
			break;
		if (!vmpin_budget_spend(&budget, CHANGE_COST)) {
			vmpin_space_dropped(space, VMPIN_PARTIAL_MARKS);
			break;
		}
	}
	if (addr != from->start)
		vmpin_mark_sync_soon(to->start, to->end, true);
}
