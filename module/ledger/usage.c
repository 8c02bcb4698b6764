// SPDX-License-Identifier: GPL-2.0
/* Read the kernel's memory counters of a process or the node, together with the ledger's counts. */
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/user_namespace.h>

#include "ledger/hole.h"
#include "ledger/usage.h"
#include "mm/scan.h"
#include "mm/sysctl.h"
#include "task/holders.h"

#define MAX_ANCESTORS		64

/* Limits are inherited, so find the oldest ancestor that has the same RLIMIT_MEMLOCK. */
static struct vmpin_pid limit_source(struct task_struct *task)
{
	unsigned long limit = task_rlimit(task, RLIMIT_MEMLOCK);
	int depth;

	for (depth = 0; depth < MAX_ANCESTORS && pid_alive(task); depth++) {
		struct task_struct *parent = rcu_dereference(task->real_parent);

		if (!parent->pid || task_rlimit(parent, RLIMIT_MEMLOCK) != limit)
			break;
		task = parent;
	}
	return vmpin_pid_of(task, PIDTYPE_TGID);
}

static void read_ledger(struct vmpin_usage *usage, struct vmpin_space *space)
{
	unsigned long flags;
	int owner;

	spin_lock_irqsave(&space->lock, flags);
	for (owner = 0; owner < VMPIN_NR_OWNERS; owner++) {
		usage->pins += space->nr_pins[owner];
		usage->pin_bytes += (u64)space->pin_pages[owner] << PAGE_SHIFT;
	}
	usage->rdma_pins = space->nr_pins[VMPIN_OWNER_RDMA];
	usage->rdma_bytes = (u64)space->pin_pages[VMPIN_OWNER_RDMA] << PAGE_SHIFT;
	usage->unpinned = space->nr_unpinned;
	usage->peer_bytes = (u64)space->peer_pages << PAGE_SHIFT;
	usage->pins_made = space->last_pin_id;
	usage->holes = vmpin_hole_count(space);
	usage->heap_pins = vmpin_pin_count_in(space, usage->heap_start, usage->heap_end);
	usage->heap_holes = vmpin_hole_count_in(space, usage->heap_start, usage->heap_end);
	spin_unlock_irqrestore(&space->lock, flags);
}

void vmpin_usage_read(struct vmpin_usage *usage, struct task_struct *task, struct mm_struct *mm)
{
	struct vmpin_space *space = vmpin_space_find(mm);
	const struct cred *cred;

	*usage = (struct vmpin_usage){
		.map_count = READ_ONCE(mm->map_count),
		.vm_pin = atomic64_read(&mm->pinned_vm) << PAGE_SHIFT,
		.vm_lck = (u64)READ_ONCE(mm->locked_vm) << PAGE_SHIFT,
		.rss = (u64)get_mm_rss(mm) << PAGE_SHIFT,
		.memlock = task_rlimit(task, RLIMIT_MEMLOCK),
		.memlock_hard = task_rlimit_max(task, RLIMIT_MEMLOCK),
		.heap_start = READ_ONCE(mm->start_brk),
		.heap_end = READ_ONCE(mm->brk),
		.stack_start = READ_ONCE(mm->start_stack),
		.stack_limit = task_rlimit(task, RLIMIT_STACK),
		.vm_size = (u64)READ_ONCE(mm->total_vm) << PAGE_SHIFT,
		.vm_data = (u64)READ_ONCE(mm->data_vm) << PAGE_SHIFT,
		.size_limit = task_rlimit(task, RLIMIT_AS),
		.data_limit = task_rlimit(task, RLIMIT_DATA),
		.max_map_count = vmpin_sysctl_max_map_count(),
		.pins_complete = vmpin_space_complete(space, VMPIN_PARTIAL_PINS),
		.pins_missed = space && test_bit(VMPIN_PARTIAL_MISSED_PINS, &space->partial),
		.holes_complete = vmpin_space_complete(space, VMPIN_PARTIAL_HOLES),
	};
	rcu_read_lock();
	cred = __task_cred(task);
	usage->user_locked = (u64)atomic_long_read(&cred->user->locked_vm) << PAGE_SHIFT;
	usage->ipc_lock = cred->user_ns == &init_user_ns &&
			  cap_raised(cred->cap_effective, CAP_IPC_LOCK);
	usage->memlock_from = limit_source(task);
	rcu_read_unlock();
	if (space)
		read_ledger(usage, space);
}

static void add_unrecorded_charge(struct task_struct *process, void *context)
{
	struct vmpin_node_usage *usage = context;

	usage->charged += (u64)vmpin_space_unrecorded_pages(process->mm) << PAGE_SHIFT;
}

void vmpin_usage_read_node(struct vmpin_node_usage *usage)
{
	*usage = (struct vmpin_node_usage){
		.pinned = (u64)vmpin_scan_node_pins() << PAGE_SHIFT,
		.recorded = (u64)vmpin_pin_node_pages() << PAGE_SHIFT,
	};
	if (usage->pinned > usage->recorded)
		vmpin_holders_walk(NULL, add_unrecorded_charge, usage, &VMPIN_QUERY_BUDGET);
}
