// SPDX-License-Identifier: GPL-2.0
/*
 * Watch for memory that RLIMIT_AS, RLIMIT_DATA or vm.max_map_count refuses to a process.
 *
 * mmap() is too frequent for a probe on its return. But do_mmap() is entered with the mmap lock
 * held, so the counts that it will compare cannot change, and they predict its result.
 */
#include <linux/log2.h>
#include <linux/mman.h>

#include "compat/mm.h"
#include "ledger/ledger.h"
#include "ledger/mark.h"
#include "mm/sysctl.h"
#include "probe/features.h"
#include "probe/retry.h"

/* mremap() refuses this far below vm.max_map_count. */
#define MREMAP_MARGIN	5
#define MAX_REPLACED	1024

struct growth {
	enum vmpin_call call;
	unsigned long asked;		/* bytes */
	unsigned long size, data;	/* pages */
	int mappings;
	u32 flags;			/* enum vmpin_event_flags */
};

static bool exceeds(unsigned long used, unsigned long more, unsigned long limit)
{
	return more && limit != RLIM_INFINITY && used + more > limit >> PAGE_SHIFT;
}

static enum vmpin_limit refusing_limit(const struct mm_struct *mm, const struct growth *growth)
{
	/* The kernel takes a soft limit of 0 to mean the hard limit, for Valgrind's sake. */
	unsigned long data_limit = rlimit(RLIMIT_DATA) ?: rlimit_max(RLIMIT_DATA);

	if (READ_ONCE(mm->map_count) > vmpin_sysctl_max_map_count() - growth->mappings)
		return VMPIN_LIMIT_MAP_COUNT;
	if (exceeds(READ_ONCE(mm->total_vm), growth->size, rlimit(RLIMIT_AS)))
		return VMPIN_LIMIT_SIZE;
	if (exceeds(READ_ONCE(mm->data_vm), growth->data, data_limit))
		return VMPIN_LIMIT_DATA;
	return VMPIN_LIMIT_NONE;
}

/* The stack pointer identifies the call site, and stays the same in a loop that asks for less. */
static unsigned long call_site(void)
{
	return user_stack_pointer(current_pt_regs());
}

static void refused(const struct growth *growth, enum vmpin_limit limit)
{
	struct vmpin_failure failure = {
		.kind = VMPIN_EVENT_KIND_MAPPING,
		.call = growth->call,
		.where = call_site(),
		.request = ilog2(growth->asked | 1),
		.detail = limit,
		.error = ENOMEM,
	};
	struct vmpin_event *event;

	if (limit == VMPIN_LIMIT_NONE)
		return;
	event = vmpin_event_begin(&failure, VMPIN_DOUBTFUL);
	vmpin_retry_expect(&failure, failure.where);
	if (!event)
		return;
	event->asked = growth->asked;
	event->flags = growth->flags;
	vmpin_event_submit(event, limit == VMPIN_LIMIT_MAP_COUNT ? current->mm : NULL);
}

static unsigned long pages_in(unsigned long bytes)
{
	return (bytes >> PAGE_SHIFT) + !PAGE_ALIGNED(bytes);
}

/* Return the pages that MAP_FIXED would replace, or all @pages if there are too many mappings. */
static unsigned long replaced(struct mm_struct *mm, unsigned long start, unsigned long pages)
{
	VMA_ITERATOR(vmi, mm, start);
	unsigned long end = start + (pages << PAGE_SHIFT), bytes = 0, count = 0;
	struct vm_area_struct *vma;

	if (end <= start)
		return pages;
	for_each_vma_range(vmi, vma, end) {
		if (++count > MAX_REPLACED)
			return pages;
		bytes += min(vma->vm_end, end) - max(vma->vm_start, start);
	}
	return bytes >> PAGE_SHIFT;
}

static noinline void judge_mmap(struct mm_struct *mm, struct pt_regs *regs)
{
	unsigned long prot = regs_get_kernel_argument(regs, 3);
	unsigned long flags = regs_get_kernel_argument(regs, 4);
	struct growth growth = { VMPIN_CALL_MMAP, regs_get_kernel_argument(regs, 2) };
	unsigned long overlap = 0;
	enum vmpin_limit limit;

	if (!growth.asked || current->in_execve || (current->flags & PF_KTHREAD))
		return;
	growth.size = pages_in(growth.asked);
	if (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE))
		overlap = replaced(mm, regs_get_kernel_argument(regs, 1), growth.size);
	if (overlap && (flags & MAP_FIXED_NOREPLACE))
		return;
	growth.size -= overlap;
	if ((prot & PROT_WRITE) && (flags & (MAP_TYPE | MAP_GROWSDOWN)) == MAP_PRIVATE)
		growth.data = growth.size;
	if (flags & MAP_STACK)
		growth.flags = VMPIN_EVENT_FOR_STACK;
	else if (prot == PROT_NONE && (flags & MAP_NORESERVE))
		growth.flags = VMPIN_EVENT_RESERVATION;

	limit = refusing_limit(mm, &growth);
	if (limit == VMPIN_LIMIT_NONE)
		vmpin_retry_succeeded(VMPIN_EVENT_KIND_MAPPING, call_site());
	refused(&growth, limit);
}

static __always_inline bool is_limited(struct pt_regs *regs)
{
	return (rlimit(RLIMIT_AS) & rlimit(RLIMIT_DATA)) != RLIM_INFINITY ||
	       READ_ONCE(current->mm->map_count) > vmpin_sysctl_max_map_count() / 2;
}

/* Marks use this probe too, because a second probe on so frequent a call would cost too much. */
static noinline void forget_replaced(struct pt_regs *regs)
{
	struct vmpin_space *space = vmpin_space_find(current->mm);
	unsigned long start = regs_get_kernel_argument(regs, 1);
	unsigned long end = start + PAGE_ALIGN(regs_get_kernel_argument(regs, 2));

	/* The call may yet be refused, so sync the marks after the call. */
	if (space && start < end && vmpin_ledger_will_change(space, start, end) &&
	    !vmpin_ranges_empty(&space->marks))
		vmpin_mark_sync_soon(start & PAGE_MASK, end & PAGE_MASK, false);
}

static int on_mmap(struct kprobe *probe, struct pt_regs *regs)
{
	if (regs_get_kernel_argument(regs, 4) & MAP_FIXED)
		forget_replaced(regs);
	if (unlikely(is_limited(regs)))
		judge_mmap(current->mm, regs);
	return 0;
}

static int on_limited_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	/* On some CPUs the result takes the place of the first argument. */
	vmpin_arch_syscall((struct vmpin_syscall *)instance->data);
	return 0;
}

static int returned(const struct growth *growth, bool failed)
{
	if (failed)
		refused(growth, refusing_limit(current->mm, growth));
	else
		vmpin_retry_succeeded(VMPIN_EVENT_KIND_MAPPING, call_site());
	return 0;
}

static int on_mprotect_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const unsigned long *arg = ((struct vmpin_syscall *)instance->data)->arg;
	const struct growth growth = {
		.call = VMPIN_CALL_MPROTECT,
		.asked = arg[1],
		.data = arg[2] & PROT_WRITE ? pages_in(arg[1]) : 0,
		.mappings = 1,
	};

	return returned(&growth, (int)vmpin_arch_result(regs) == -ENOMEM);
}

static int on_mremap_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const unsigned long *arg = ((struct vmpin_syscall *)instance->data)->arg;
	unsigned long more = arg[2] - min(arg[1], arg[2]);
	const struct growth growth = {
		VMPIN_CALL_MREMAP, more, pages_in(more), pages_in(more), MREMAP_MARGIN
	};

	return returned(&growth, (long)vmpin_arch_result(regs) == -ENOMEM);
}

/* A refused brk() returns the old break. */
static int on_brk_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	unsigned long wanted = ((struct vmpin_syscall *)instance->data)->arg[0];
	unsigned long more = wanted - min_t(unsigned long, wanted, vmpin_arch_result(regs));
	const struct growth growth = { VMPIN_CALL_BRK, more, pages_in(more), pages_in(more) };

	return returned(&growth, more);
}

#define LIMITED_CALL(name, handler) { \
	.symbol = VMPIN_SYSCALL(name), .wanted = is_limited, .enter = on_limited_entry, \
	.after = handler, .data_size = sizeof(struct vmpin_syscall) }

static struct vmpin_probe mapping_probes[] = {
	{ .symbol = "do_mmap", .before = on_mmap },
	LIMITED_CALL(mprotect, on_mprotect_return),
	LIMITED_CALL(mremap, on_mremap_return),
	LIMITED_CALL(brk, on_brk_return),
};

struct vmpin_feature vmpin_feature_mappings = {
	.name = "mappings",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(mapping_probes),
};
