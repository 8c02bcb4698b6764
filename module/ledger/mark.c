// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the ranges that a process has hidden from fork, and the stack that hid each. A range is
 * described when it is marked, so a fork has only to copy the set.
 *
 * Drivers hide ranges too, and not every change of a mapping is probed. A survey compares the marks
 * with the mappings, and corrects them.
 */
#include <linux/slab.h>

#include "base/counted.h"
#include "ledger/mark.h"
#include "ledger/pin.h"
#include "ledger/site.h"
#include "ledger/visit.h"
#include "mm/lock.h"

#define LOOKUP_COST	200
#define CHANGE_COST	1500

struct survey {
	struct mm_struct *mm;
	struct vmpin_pool *pool;
	struct vmpin_budget *budget;
	const struct vmpin_mark *advice;	/* the madvise() that has just covered the range */
	struct vmpin_space *space;		/* NULL until there is something to keep */
	struct vmpin_file_buffer *buffer;
	unsigned long done;			/* the marks below this address are right */
};

struct pending_survey {
	struct vmpin_visit visit;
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

/* Fills in @mark->vma, with a reference to its file. Returns false without memory. */
static bool describe(struct survey *survey, struct vmpin_mark *mark, struct vm_area_struct *vma)
{
	if (!survey->buffer && vmpin_file_has_name(vma)) {
		survey->buffer = vmpin_file_buffer_alloc(false, survey->budget);
		if (!survey->buffer)
			return false;
	}
	if (vmpin_vma_keep(&mark->vma, vma, survey->buffer, survey->pool))
		return false;
	mark->vma.start = 0;
	mark->vma.end = 0;
	mark->vma.offset = offset_of_address_0(vma);
	return true;
}

/* Stores the part of @vma from survey->done to @end. @old is the mark that it had, or NULL. */
static void renew(struct survey *survey, struct vm_area_struct *vma, unsigned long end,
		  const struct vmpin_mark *old)
{
	const struct vmpin_mark *advice = survey->advice ?: old;
	struct vmpin_space *space = survey->space;
	const struct vmpin_range *present;
	struct vmpin_mark mark = {};
	unsigned long flags;
	bool described;

	/* A mark that outlived its mapping says nothing of the mapping that is there now. */
	if (advice && (!advice->surveyed || is_of_mapping(advice, vma))) {
		mark.site = advice->site;
		mark.advised = advice->advised;
	}
	described = describe(survey, &mark, vma);
	if (!described)
		vmpin_quota_detail_lost(survey->pool->account);

	spin_lock_irqsave(&space->lock, flags);
	/* Another thread's madvise() may have returned meanwhile. It surveys its range itself. */
	present = survey->advice ? NULL : vmpin_ranges_first(&space->marks, survey->done, end);
	if (!present || present->value == old) {
		mark.surveyed = described && vmpin_pin_hide(space, survey->done, end, survey->budget);
		store(space, survey->pool, survey->done, end, &mark);
	}
	spin_unlock_irqrestore(&space->lock, flags);
	vmpin_counted_put(mark.vma.file);
}

/* Neighbouring marks merge into one VMA, so this takes the VMA's next part that has one mark. */
static bool survey_part(struct survey *survey, struct vm_area_struct *vma, unsigned long end)
{
	const struct vmpin_mark *mark = NULL;
	struct vmpin_range found = {};
	long cost = LOOKUP_COST;

	if (!survey->advice && vmpin_mark_find(survey->space, survey->done, &found)) {
		mark = found.start <= survey->done ? found.value : NULL;
		end = min(end, mark ? found.end : found.start);
	}
	if (!mark || !mark->surveyed || mark->vma.flags != vmpin_vma_flags(vma) ||
	    !is_of_mapping(mark, vma)) {
		renew(survey, vma, end, mark);
		cost += CHANGE_COST;
	}
	vmpin_counted_put(found.value);
	survey->done = end;
	return vmpin_budget_spend(survey->budget, cost);
}

static int survey_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	struct survey *survey = context;
	unsigned long end;

	if (likely(!(vma->vm_flags & VM_DONTCOPY)))
		return 0;
	survey->space = survey->space ?: vmpin_space_make(survey->mm, survey->pool->account);
	if (!survey->space)
		return -ENOMEM;
	erase(survey->space, survey->pool, survey->done, vma->vm_start);
	survey->done = max(survey->done, vma->vm_start);
	for (end = min(vma->vm_end, cursor->end); survey->done < end;)
		if (!survey_part(survey, vma, end)) {
			cursor->addr = survey->done;
			return VMPIN_VMA_YIELD;
		}
	return 0;
}

static int run_survey(struct vmpin_cursor *cursor, struct vmpin_pool *pool,
		      struct vmpin_budget *budget, const struct vmpin_mark *advice)
{
	struct survey survey = {
		cursor->mm, pool, budget, advice, vmpin_space_find(cursor->mm), .done = cursor->addr
	};
	int err = vmpin_vma_slice(cursor, budget, survey_vma, &survey);

	erase(survey.space, pool, survey.done, min(cursor->addr, cursor->end));
	kfree(survey.buffer);
	return err;
}

int vmpin_mark_survey(struct vmpin_cursor *cursor, struct vmpin_pool *pool,
		      struct vmpin_budget *budget)
{
	return run_survey(cursor, pool, budget, NULL);
}

static int step_survey(struct vmpin_visit *visit, struct mm_struct *mm, struct vmpin_budget *budget)
{
	struct pending_survey *pending = container_of(visit, struct pending_survey, visit);
	struct vmpin_cursor cursor = { mm, pending->start, pending->end };
	int err;

	/* An address space that has ended forks no more. */
	if (!atomic_read(&mm->mm_users))
		return 0;
	err = vmpin_mark_survey(&cursor, vmpin_quota_pool_of(pending), budget);
	pending->start = cursor.addr;
	return err;
}

static void end_survey(struct vmpin_visit *visit, int err)
{
	vmpin_quota_free(container_of(visit, struct pending_survey, visit));
}

/* If this visit fails, the next fork surveys the range, or its child's holes are incomplete. */
void vmpin_mark_survey_soon(unsigned long start, unsigned long end, bool now)
{
	struct vmpin_pool *pool = vmpin_quota_pool(VMPIN_POOL_STATE);
	struct pending_survey *pending = vmpin_quota_alloc(pool, sizeof(*pending));

	if (!pending) {
		vmpin_quota_detail_lost(pool->account);
		return;
	}
	*pending = (struct pending_survey){ { step_survey, end_survey, pool->account }, start, end };
	vmpin_visit_start(&pending->visit, current->mm, now);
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
		run_survey(&cursor, pool, &budget, &advice);
		mmap_read_unlock(current->mm);
	}
	if (cursor.addr < end) {
		spin_lock_irqsave(&space->lock, flags);
		store(space, pool, cursor.addr, end, &advice);
		spin_unlock_irqrestore(&space->lock, flags);
		vmpin_mark_survey_soon(cursor.addr, end, false);
	}
	vmpin_counted_put(advice.site);
}

/* Marks that the budget leaves behind lose their stacks. The survey finds their ranges again. */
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

		/* What the mapping grows by belongs to its last mark. */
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
		vmpin_mark_survey_soon(to->start, to->end, true);
}
