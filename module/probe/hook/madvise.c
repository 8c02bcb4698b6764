// SPDX-License-Identifier: GPL-2.0
/* Watch madvise(MADV_DONTFORK), and the calls that move a mark or take it away. */
#include <linux/ipc.h>
#include <linux/mman.h>

#include "ledger/hole.h"
#include "ledger/ledger.h"
#include "ledger/mark.h"
#include "probe/features.h"
#include "probe/owner/registration.h"

/* Return false for a range that the kernel refuses without looking at the mappings. */
static bool page_range(const struct vmpin_syscall *call, struct vmpin_range *range)
{
	range->start = untagged_addr(call->arg[0]);
	range->end = range->start + PAGE_ALIGN(call->arg[1]);
	range->value = NULL;
	return PAGE_ALIGNED(range->start) && range->start < range->end &&
	       range->end <= TASK_SIZE_MAX;
}

static bool is_fork_advice(struct pt_regs *regs)
{
	int advice = vmpin_arch_syscall_arg(2);

	return advice == MADV_DONTFORK || advice == MADV_DOFORK;
}

static int on_madvise_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	int err = vmpin_arch_result(regs);
	struct vmpin_space *space;
	struct vmpin_syscall call;
	struct vmpin_range range;
	bool applied;

	vmpin_arch_syscall(&call);
	/* ENOMEM says that part of the range is unmapped. The advice took effect on the rest. */
	applied = page_range(&call, &range) && (!err || err == -ENOMEM);

	if ((int)call.arg[2] == MADV_DONTFORK) {
		const struct vmpin_pin_request request = { call.arg[0], call.arg[1] };

		if (applied)
			vmpin_mark_set(range.start, range.end);
		if (err)
			vmpin_registration_failed(&request, VMPIN_CALL_MADVISE, err, 0);
		return 0;
	}
	space = applied ? vmpin_space_find(current->mm) : NULL;
	if (space)
		vmpin_mark_erase(space, range.start, range.end);
	return 0;
}

static noinline bool will_unmap(struct vmpin_space *space)
{
	struct vmpin_syscall call;
	struct vmpin_range range;

	vmpin_arch_syscall(&call);
	return page_range(&call, &range) && vmpin_ledger_will_change(space, range.start, range.end);
}

/* This test needs no lock: a mark that another thread adds meanwhile races with the call anyway. */
static __always_inline bool has_ranges(const struct vmpin_space *space)
{
	return space && (!vmpin_ranges_empty(&space->marks) || vmpin_hole_any(space));
}

static bool unmaps_ranges(struct pt_regs *regs)
{
	struct vmpin_space *space = vmpin_space_find(current->mm);

	return space && (has_ranges(space) || READ_ONCE(space->image)) && will_unmap(space);
}

static int on_munmap_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_space *space = vmpin_space_find(current->mm);
	struct vmpin_syscall call;
	struct vmpin_range range;

	vmpin_arch_syscall(&call);
	if (space && !vmpin_arch_result(regs) && page_range(&call, &range))
		vmpin_ledger_unmapped(space, range.start, range.end);
	return 0;
}

static bool current_has_ranges(struct pt_regs *regs)
{
	return has_ranges(vmpin_space_find(current->mm));
}

static int on_mremap_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_space *space = vmpin_space_find(current->mm);
	struct vmpin_range from, to = { vmpin_arch_result(regs) };
	struct vmpin_syscall call;
	bool source_stays;

	vmpin_arch_syscall(&call);
	/* A refused move may have unmapped its destination, or moved some of its mappings. */
	if (IS_ERR_VALUE(to.start) && (call.arg[3] & MREMAP_FIXED))
		vmpin_mark_sync_soon(min(untagged_addr(call.arg[0]), call.arg[4]) & PAGE_MASK,
				     ULONG_MAX, true);
	if (!space || IS_ERR_VALUE(to.start))
		return 0;
	to.end = to.start + PAGE_ALIGN(call.arg[2]);
	/* An old length of 0 asks for a second mapping of the same shared memory. */
	source_stays = !call.arg[1] || (call.arg[3] & MREMAP_DONTUNMAP);
	from.start = untagged_addr(call.arg[0]);
	from.end = from.start + PAGE_ALIGN(call.arg[1] ?: 1);

	if (to.start != from.start) {
		vmpin_ledger_will_change(space, to.start, to.end);
		vmpin_mark_erase(space, to.start, to.end);
		vmpin_mark_copy(space, &from, &to);
		if (!source_stays)
			vmpin_ledger_unmapped(space, from.start, from.end);
	} else if (to.end < from.end) {
		vmpin_ledger_unmapped(space, to.end, from.end);
	} else if (to.end > from.end) {
		vmpin_mark_copy(space, &from, &to);
	}
	return 0;
}

static int on_brk_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	*(unsigned long *)instance->data = READ_ONCE(current->mm->brk);
	return 0;
}

static int on_brk_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	unsigned long old_end = PAGE_ALIGN(*(unsigned long *)instance->data);
	unsigned long end = PAGE_ALIGN(vmpin_arch_result(regs));
	struct vmpin_space *space = vmpin_space_find(current->mm);

	if (space && end < old_end && !IS_ERR_VALUE(vmpin_arch_result(regs)))
		vmpin_ledger_unmapped(space, end, old_end);
	return 0;
}

/* shmdt() does not say how long the segment was, so sync all the marks above its start. */
static int after_detach(struct pt_regs *regs, unsigned long address)
{
	if (!vmpin_arch_result(regs))
		vmpin_mark_sync_soon(untagged_addr(address), ULONG_MAX, true);
	return 0;
}

static int on_shmdt_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return after_detach(regs, vmpin_arch_syscall_arg(0));
}

/* On POWER, glibc makes System V's calls through ipc(). */
static bool __maybe_unused is_shmdt(struct pt_regs *regs)
{
	return (u16)vmpin_arch_syscall_arg(0) == SHMDT && current_has_ranges(regs);
}

static int __maybe_unused on_ipc_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return after_detach(regs, vmpin_arch_syscall_arg(4));
}

#define MUNMAP_HANDLERS .wanted = unmaps_ranges, .after = on_munmap_return
#define MADVISE_HANDLERS .wanted = is_fork_advice, .after = on_madvise_return
#define MREMAP_HANDLERS .wanted = current_has_ranges, .after = on_mremap_return
#define SHMDT_HANDLERS .wanted = current_has_ranges, .after = on_shmdt_return
#define BRK_HANDLERS .wanted = current_has_ranges, .enter = on_brk_entry, .after = on_brk_return, \
	.data_size = sizeof(unsigned long)

/* The probe on do_mmap() in mapping.c sees MAP_FIXED. */
static struct vmpin_probe mark_probes[] = {
	{ .symbol = VMPIN_SYSCALL(munmap), MUNMAP_HANDLERS },
	{ .symbol = VMPIN_SYSCALL(madvise), MADVISE_HANDLERS },
	{ .symbol = VMPIN_SYSCALL(mremap), MREMAP_HANDLERS },
	{ .symbol = VMPIN_SYSCALL(brk), BRK_HANDLERS },
	{ .symbol = VMPIN_SYSCALL(shmdt), SHMDT_HANDLERS, .optional = !IS_ENABLED(CONFIG_SYSVIPC) },
#if defined(CONFIG_PPC64) && defined(CONFIG_SYSVIPC)
	{ .symbol = VMPIN_SYSCALL(ipc), .wanted = is_shmdt, .after = on_ipc_return },
#endif
#ifdef VMPIN_COMPAT_SYSCALL
	{ .symbol = VMPIN_COMPAT_SYSCALL(munmap), MUNMAP_HANDLERS, .optional = true },
	{ .symbol = VMPIN_COMPAT_SYSCALL(madvise), MADVISE_HANDLERS, .optional = true },
	{ .symbol = VMPIN_COMPAT_SYSCALL(mremap), MREMAP_HANDLERS, .optional = true },
	{ .symbol = VMPIN_COMPAT_SYSCALL(brk), BRK_HANDLERS, .optional = true },
#endif
};

struct vmpin_feature vmpin_feature_marks = {
	.name = "marks",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(mark_probes),
};
