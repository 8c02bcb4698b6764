// SPDX-License-Identifier: GPL-2.0
/* Record the OOM killer's victim. No work is deferred, because the node needs the memory now. */
#include <linux/memcontrol.h>
#include <linux/oom.h>
#include <linux/sched/mm.h>

#include "base/counted.h"
#include "event/event.h"
#include "mm/lock.h"
#include "probe/features.h"
#include "task/cgroup.h"

static void describe_shortage(struct vmpin_event *event, const struct oom_control *control)
{
	struct vmpin_pool *pool = vmpin_counted_pool(event);

	event->shortage = vmpin_shortage_read(control->memcg, event->actor->identity.uid, pool);
	if (!event->shortage)
		vmpin_event_detail_lost(event);
	event->memory_limit = (u64)control->totalpages << PAGE_SHIFT;
	if (control->constraint == CONSTRAINT_CPUSET ||
	    control->constraint == CONSTRAINT_MEMORY_POLICY)
		event->flags |= VMPIN_EVENT_RESTRICTED;
#ifdef CONFIG_MEMCG
	if (control->memcg) {
		event->memory_limit = (u64)READ_ONCE(control->memcg->memory.max) << PAGE_SHIFT;
		event->cgroup = vmpin_cgroup_path(control->memcg->css.cgroup, pool);
		event->flags |= VMPIN_EVENT_IN_CGROUP;
	}
#endif
}

static int on_oom_kill(struct kprobe *probe, struct pt_regs *regs)
{
	const struct oom_control *control = (void *)regs_get_kernel_argument(regs, 0);
	struct vmpin_failure failure = { .kind = VMPIN_EVENT_KIND_OOM };
	struct task_struct *victim = control->chosen;
	struct vmpin_event *event;
	struct mm_struct *mm;

	/* The OOM killer only hurries a task that is already dying. */
	if (fatal_signal_pending(victim) || (READ_ONCE(victim->signal->flags) & SIGNAL_GROUP_EXIT))
		return 0;
	mm = vmpin_lock_task_mm(victim);
	event = vmpin_event_begin_for(victim, mm, &failure, VMPIN_FAILURE);
	if (mm)
		vmpin_lock_put_mm(mm);
	if (event) {
		event->signal = SIGKILL;
		describe_shortage(event, control);
		vmpin_event_find_holders(event);
		vmpin_event_submit(event, NULL);
	}
	return 0;
}

static struct vmpin_probe oom_probes[] = {
	{ .symbol = "oom_kill_process", .before = on_oom_kill },
};

struct vmpin_feature vmpin_feature_oom = {
	.name = "oom",
	VMPIN_PROBES(oom_probes),
};
