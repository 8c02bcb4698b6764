// SPDX-License-Identifier: GPL-2.0
/* Who marks a range MADV_DONTFORK, and the calls that take the mark away again. */
#include <linux/mman.h>

#include "feature_list.h"
#include "owner/attempt.h"
#include "share.h"
#include "site.h"

/* False for a range that the kernel refuses without looking. */
static bool page_range(const struct vmpin_syscall *call, struct vmpin_range *range)
{
	range->start = untagged_addr(call->arg[0]);
	range->end = range->start + PAGE_ALIGN(call->arg[1]);
	range->value = NULL;
	return PAGE_ALIGNED(range->start) && range->start < range->end &&
	       range->end <= TASK_SIZE_MAX;
}

static void mark(struct vmpin_range *range)
{
	struct vmpin_pool *pool = vmpin_quota_pool(VMPIN_POOL_STATE);
	struct vmpin_space *space = vmpin_space_current();
	unsigned long flags;
	int err;

	if (!space)
		return;
	range->value = vmpin_site_capture(pool, NULL);
	spin_lock_irqsave(&space->lock, flags);
	err = vmpin_ranges_set(&space->marks, pool, range);
	spin_unlock_irqrestore(&space->lock, flags);
	vmpin_share_put(range->value);
	if (err)
		vmpin_quota_detail_lost(pool->account);
}

static void unmark(struct vmpin_space *space, const struct vmpin_range *range)
{
	lockdep_assert_held(&space->lock);
	if (space->marks.count && vmpin_ranges_erase(&space->marks, range->start, range->end))
		vmpin_quota_detail_lost(vmpin_quota_pool_of(space)->account);
}

static int on_madvise_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_syscall call;

	vmpin_arch_syscall(&call);
	return (int)call.arg[2] != MADV_DONTFORK && (int)call.arg[2] != MADV_DOFORK;
}

static int on_madvise_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	int err = vmpin_arch_result(regs);
	struct vmpin_space *space;
	struct vmpin_syscall call;
	struct vmpin_range range;
	unsigned long flags;
	bool applied;

	vmpin_arch_syscall(&call);
	/* ENOMEM says that part of the range is unmapped. The advice took effect on the rest. */
	applied = page_range(&call, &range) && (!err || err == -ENOMEM);

	if ((int)call.arg[2] == MADV_DONTFORK) {
		const struct vmpin_pin_request request = { call.arg[0], call.arg[1] };

		if (applied)
			mark(&range);
		if (err)
			vmpin_attempt_failed(&request, VMPIN_CALL_MADVISE, err, 0);
		return 0;
	}
	space = applied ? vmpin_space_find(current->mm) : NULL;
	if (space) {
		spin_lock_irqsave(&space->lock, flags);
		unmark(space, &range);
		spin_unlock_irqrestore(&space->lock, flags);
	}
	return 0;
}

static noinline void forget_range(struct vmpin_space *space)
{
	const struct vmpin_image *outdated = NULL;
	struct vmpin_syscall call;
	struct vmpin_range range;
	unsigned long flags;

	vmpin_arch_syscall(&call);
	if (!page_range(&call, &range))
		return;
	spin_lock_irqsave(&space->lock, flags);
	unmark(space, &range);
	/* From here on, that nothing is mapped there is the process's own doing. */
	if (space->holes.count && vmpin_ranges_erase(&space->holes, range.start, range.end))
		vmpin_space_dropped(space, VMPIN_PARTIAL_HOLES);
	if (space->image && vmpin_image_overlaps(space->image, range.start, range.end))
		swap(space->image, outdated);
	spin_unlock_irqrestore(&space->lock, flags);
	vmpin_share_put(outdated);
}

static int on_munmap(struct kprobe *probe, struct pt_regs *regs)
{
	struct vmpin_space *space = vmpin_space_find(current->mm);

	/* What another thread adds meanwhile races with the unmapping itself. */
	if (space && data_race(space->marks.count || space->holes.count || space->image))
		forget_range(space);
	return 0;
}

#define MADVISE_HANDLERS .enter = on_madvise_entry, .after = on_madvise_return

static struct vmpin_probe mark_probes[] = {
	{ .symbol = VMPIN_SYSCALL(munmap), .before = on_munmap },
	{ .symbol = VMPIN_SYSCALL(madvise), MADVISE_HANDLERS },
#ifdef VMPIN_COMPAT_SYSCALL
	{ .symbol = VMPIN_COMPAT_SYSCALL(munmap), .before = on_munmap, .optional = true },
	{ .symbol = VMPIN_COMPAT_SYSCALL(madvise), MADVISE_HANDLERS, .optional = true },
#endif
};

struct vmpin_feature vmpin_feature_marks = {
	.name = "marks",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(mark_probes),
};
