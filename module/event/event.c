// SPDX-License-Identifier: GPL-2.0
/* Make events: the facts that every kind has, and the mm work that adds the VMA evidence. */
#include <linux/jhash.h>

#include "base/counted.h"
#include "compat/task.h"
#include "event/event.h"
#include "event/recorder.h"
#include "event/vma_evidence.h"
#include "ledger/history.h"

#define HISTORIES_KEPT 16

static void release(const void *object)
{
	const struct vmpin_event *event = object;

	vmpin_counted_put(event->actor);
	vmpin_counted_put(event->target);
	vmpin_counted_put(event->site);
	vmpin_counted_put(event->fault_site);
	vmpin_counted_put(event->hole.value);
	vmpin_counted_put(event->limits);
	vmpin_counted_put(event->descriptors);
	vmpin_counted_put(event->verb);
	vmpin_counted_put(event->cgroup);
	vmpin_counted_put(event->shortage);
	vmpin_counted_put(event->ending);
	if (vmpin_kill_is_large(event->kill))
		vmpin_counted_put_later(event->kill);
	else
		vmpin_counted_put(event->kill);
	vmpin_counted_put(event->histories);
	vmpin_holders_put(&event->holders);
	vmpin_vma_evidence_put(&event->evidence);
}

static const struct vmpin_counted_ops event_ops = { .release = release };

/* Signals are seen under the signal lock, and no file can be named while that lock is held. */
static bool is_seen_locked(const struct vmpin_failure *failure)
{
	return failure->kind == VMPIN_EVENT_KIND_CRASH ||
	       (failure->kind == VMPIN_EVENT_KIND_HOLE_FAULT && !failure->call);
}

static void add_histories(struct vmpin_event *event, struct mm_struct *mm)
{
	enum vmpin_event_kind kind = event->failure.kind;

	if (kind == VMPIN_EVENT_KIND_PIN || kind == VMPIN_EVENT_KIND_OOM || kind == VMPIN_EVENT_KIND_EXIT)
		event->histories = vmpin_history_copy(vmpin_space_find(mm), vmpin_counted_pool(event),
						      HISTORIES_KEPT, kind == VMPIN_EVENT_KIND_EXIT);
}

static void add_common(struct vmpin_event *event, struct task_struct *task, struct mm_struct *mm)
{
	unsigned int flags = is_seen_locked(&event->failure) ? VMPIN_SITE_LOCKED : 0;

	if (event->failure.kind == VMPIN_EVENT_KIND_KILL)
		return;
	if (event->failure.kind != VMPIN_EVENT_KIND_EXIT)
		event->ending = vmpin_process_get_ending(task);
	event->has_usage = mm;
	if (mm) {
		vmpin_usage_read(&event->usage, task, mm);
		add_histories(event, mm);
	}
	if (event->failure.kind == VMPIN_EVENT_KIND_CRASH)
		flags |= VMPIN_SITE_DYING;
	if (event->failure.kind == VMPIN_EVENT_KIND_EXIT && !event->failure.request)
		flags |= VMPIN_SITE_IMAGE_ONLY;
	if (task == current && event->failure.kind != VMPIN_EVENT_KIND_OOM)
		event->site = vmpin_site_capture(vmpin_counted_pool(event), NULL, flags);
}

u64 vmpin_event_program(struct task_struct *task)
{
	u64 born;

	rcu_read_lock();
	born = pid_alive(task) ? READ_ONCE(task->group_leader)->start_time : 0;
	rcu_read_unlock();
	return born + vmpin_task_execs(task);
}

static u64 digest_identity(const struct vmpin_identity *identity)
{
	return jhash2((const u32 *)identity, sizeof(*identity) / sizeof(u32), vmpin_hash_seed);
}

struct vmpin_event *vmpin_event_begin_for(struct task_struct *task, struct mm_struct *mm,
					  struct vmpin_failure *failure, enum vmpin_weight weight)
{
	struct vmpin_account *account = vmpin_quota_task_account(task);
	struct vmpin_pool *pool = &account->pools[VMPIN_POOL_EVIDENCE];
	struct vmpin_identity identity;
	struct vmpin_event *event;
	int err;

	vmpin_identity_read(&identity, task, mm);
	failure->identity = digest_identity(&identity);
	failure->program = vmpin_event_program(task);
	failure->pid = task->tgid;
	err = vmpin_recorder_admit(account, failure, weight);
	if (err == -EEXIST)
		return NULL;

	event = err ? NULL : vmpin_counted_new(pool, sizeof(*event), &event_ops);
	if (event)
		event->actor = vmpin_actor_of(task, mm, pool);
	if (!event || !event->actor) {
		/* A clean exit or a kill is no failure, so its loss counts as a detail. */
		if (!err && weight <= VMPIN_KILLED)
			vmpin_quota_detail_lost(account);
		vmpin_quota_event_lost(account, weight, ktime_get_real_ns());
		vmpin_counted_put(event);
		return NULL;
	}
	if (failure->kind == VMPIN_EVENT_KIND_EXIT && vmpin_event_is_trial(event)) {
		vmpin_counted_put(event);
		return NULL;
	}
	/* Another thread may have changed the identity since it was read above. */
	failure->identity = digest_identity(&event->actor->identity);
	event->failure = *failure;
	event->weight = weight;
	INIT_LIST_HEAD(&event->by_age);
	add_common(event, task, mm);
	return event;
}

static int collect_evidence(struct vmpin_mm_work *work, struct mm_struct *mm,
			    struct vmpin_budget *budget)
{
	return vmpin_vma_evidence_step(container_of(work, struct vmpin_event, work), mm, budget);
}

static void end_evidence(struct vmpin_mm_work *work, int err)
{
	struct vmpin_event *event = container_of(work, struct vmpin_event, work);

	/* For a refused mapping, a partial count of the VMAs is evidence enough. */
	if (err && !(event->failure.kind == VMPIN_EVENT_KIND_MAPPING && event->evidence.totals))
		vmpin_event_detail_lost(event);
	/* Debuggers routinely try unmapped addresses, but a mapped address should work. */
	if (event->failure.kind == VMPIN_EVENT_KIND_UNREADABLE && event->evidence.nr_vmas)
		vmpin_recorder_set_weight(event, VMPIN_FAILURE);
	/* Pairs with vmpin_event_vma_evidence(). */
	smp_store_release(&event->evidence_ready, true);
	vmpin_counted_put(event);
}

void vmpin_event_submit(struct vmpin_event *event, struct mm_struct *mm)
{
	event->evidence_ready = !mm;
	event->work = (struct vmpin_mm_work){
		collect_evidence, end_evidence, vmpin_counted_pool(event)->account
	};
	/* Start the work first, so that a query which finds the event also waits for the work. */
	if (mm)
		vmpin_mm_work_start(&vmpin_counted_get(event)->work, mm,
				    !is_seen_locked(&event->failure));
	vmpin_recorder_add(event);
}

void vmpin_event_hole_fault(const struct vmpin_range *hole, unsigned long address, int signal)
{
	const struct vmpin_origin *origin = hole->value;
	struct vmpin_failure failure = {
		.kind = VMPIN_EVENT_KIND_HOLE_FAULT,
		.where = origin->vma.start,
		.call = signal ? VMPIN_CALL_NONE : VMPIN_CALL_SYSCALL,
		.request = signal ? 0 : vmpin_arch_syscall_nr(),
		.error = signal ? 0 : EFAULT,
	};
	struct vmpin_event *event = vmpin_event_begin(&failure, VMPIN_FAILURE);

	if (!event) {
		vmpin_counted_put(origin);
		return;
	}
	event->hole = *hole;
	event->has_address = true;
	event->address = address;
	event->signal = signal;
	event->signal_code = signal ? SEGV_MAPERR : 0;
	vmpin_event_submit(event, NULL);
}

void vmpin_event_detail_lost(const struct vmpin_event *event)
{
	vmpin_quota_detail_lost(vmpin_counted_pool(event)->account);
}

static bool is_neighbour(struct task_struct *process, void *context)
{
	const struct vmpin_event *event = context;

	return process->tgid != event->failure.pid &&
	       uid_eq(__task_cred(process)->uid, event->actor->identity.uid);
}

static u64 bytes_held(const struct vmpin_event *event, struct mm_struct *mm)
{
	const struct vmpin_space *space = vmpin_space_find(mm);
	u64 pages = 0;
	int owner;

	if (event->failure.kind == VMPIN_EVENT_KIND_OOM)
		return atomic64_read(&mm->pinned_vm) << PAGE_SHIFT;
	for (owner = 0; space && owner < VMPIN_NR_OWNERS; owner++)
		if (VMPIN_OWNERS_BY_USER & BIT(owner))
			pages += READ_ONCE(space->pin_pages[owner]);
	return pages << PAGE_SHIFT;
}

static void offer_holder(struct task_struct *process, void *context)
{
	struct vmpin_event *event = context;

	vmpin_holders_offer(&event->holders, vmpin_counted_pool(event), process, process->mm,
			    bytes_held(event, process->mm));
}

void vmpin_event_find_holders(struct vmpin_event *event)
{
	if (!vmpin_holders_walk(is_neighbour, offer_holder, event, &VMPIN_BUDGET))
		vmpin_event_detail_lost(event);
}
