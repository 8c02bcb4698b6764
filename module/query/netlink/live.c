// SPDX-License-Identifier: GPL-2.0
/* Answer the requests about a live process. */
#include <linux/sched/mm.h>

#include "base/counted.h"
#include "ledger/mark.h"
#include "mm/lock.h"
#include "probe/return_watch.h"
#include "query/netlink/dump.h"
#include "query/netlink/family.h"
#include "query/netlink/listener.h"
#include "query/netlink/request.h"

static void put_lock(struct vmpin_out *out, struct mm_struct *mm)
{
	struct nlattr *nest = vmpin_put_open(out, VMPIN_PROCESS_LOCK);
	struct vmpin_lock_state state;

	vmpin_lock_describe(mm, &state);
	vmpin_put_u64(out, VMPIN_LOCK_PROGRESS, state.progress);
	vmpin_put_pid(out, VMPIN_LOCK_HOLDER, &state.holder);
	vmpin_put_flag(out, VMPIN_LOCK_WRITER, state.writer);
	vmpin_put_close(out, nest);
}

/* A stuck mmap lock is part of the answer, and not an error. */
static int put_locked_part(struct vmpin_out *out, struct mm_struct *mm, struct vmpin_pool *pool,
			   struct nlattr **attrs)
{
	unsigned long timeout = vmpin_request_timeout(attrs[VMPIN_A_TIMEOUT_MS]);
	const struct vmpin_totals *totals;
	int err;

	if (attrs[VMPIN_A_CENSUS]) {
		totals = vmpin_totals_take(mm, timeout, pool);
		err = PTR_ERR_OR_ZERO(totals);
		if (!err) {
			vmpin_put_totals(out, VMPIN_PROCESS_CENSUS, totals);
			vmpin_counted_put(totals);
		}
	} else {
		err = vmpin_lock_take(mm, timeout);
		if (!err)
			mmap_read_unlock(mm);
	}
	if (err != -EBUSY)
		return err;
	put_lock(out, mm);
	return 0;
}

static noinline void put_signals(struct vmpin_out *out, struct task_struct *task)
{
	struct vmpin_signal signals[VMPIN_NR_SIGNALS];

	if (vmpin_signal_note_get_counts(task, signals))
		vmpin_put_bytes(out, VMPIN_PROCESS_SIGNALS_SENT, signals, sizeof(signals));
}

static int put_process(struct vmpin_out *out, const struct vmpin_target *target,
		       struct nlattr **attrs)
{
	/* These objects are freed before the reply is sent, so use the pool without a limit. */
	struct vmpin_pool *pool = &out->reader->account->pools[VMPIN_POOL_TASKS];
	const struct vmpin_actor *actor = vmpin_actor_of(target->task, target->mm, pool);
	const struct vmpin_fork_limits *limits = vmpin_fork_limits_read(target->task, false, pool);
	struct nlattr *nest = vmpin_put_open(out, VMPIN_A_PROCESS);
	struct vmpin_usage usage;
	int err = actor && limits ? 0 : -ENOMEM;

	vmpin_usage_read(&usage, target->task, target->mm);
	/* After an exec, what was read may belong to a program that the reader cannot see. */
	smp_rmb();
	if (!err && READ_ONCE(target->task->mm) != target->mm)
		err = -ESRCH;
	if (!err) {
		vmpin_put_actor(out, VMPIN_PROCESS_ACTOR, actor, true);
		vmpin_put_usage(out, VMPIN_PROCESS_USAGE, &usage);
		vmpin_put_fork_limits(out, VMPIN_PROCESS_TASKS, limits);
		put_signals(out, target->task);
		err = put_locked_part(out, target->mm, pool, attrs) ?:
		      vmpin_target_recheck(target, out->reader);
	}
	vmpin_put_close(out, nest);
	vmpin_counted_put(limits);
	vmpin_counted_put(actor);
	return err;
}

int vmpin_fill_process(struct vmpin_out *out, struct genl_info *info)
{
	struct vmpin_target target;
	int err = vmpin_request_target(&target, out->reader, info->attrs[VMPIN_A_PID],
				       info->attrs[VMPIN_A_PROOF_FD], info->extack);

	if (err)
		return err;
	err = -ESRCH;
	if (mmget_not_zero(target.mm)) {
		err = put_process(out, &target, info->attrs);
		vmpin_lock_put_mm(target.mm);
	}
	vmpin_target_put(&target);
	return err;
}

int vmpin_fill_access(struct vmpin_out *out, struct genl_info *info)
{
	struct vmpin_target tracer = {}, target = {};
	struct vmpin_relation relation;
	int err;

	err = vmpin_request_target(&tracer, out->reader, info->attrs[VMPIN_A_TRACER_PID],
				   info->attrs[VMPIN_A_TRACER_PROOF_FD], info->extack) ?:
	      vmpin_request_target(&target, out->reader, info->attrs[VMPIN_A_PID],
				   info->attrs[VMPIN_A_PROOF_FD], info->extack);
	if (!err) {
		vmpin_relation_read(&relation, tracer.task, target.task, target.mm, false);
		vmpin_put_relation(out, VMPIN_A_ACCESS, &relation, VMPIN_BOTH_SIDES);
	}
	vmpin_target_put(&target);
	vmpin_target_put(&tracer);
	return err;
}

/* A breakpoint tells whether any chosen instruction has run, so it needs the rights of a debugger. */
int vmpin_fill_return(struct vmpin_out *out, struct genl_info *info)
{
	struct vmpin_target target;
	int err = vmpin_request_target(&target, out->reader, info->attrs[VMPIN_A_PID],
				       info->attrs[VMPIN_A_PROOF_FD], info->extack);
	s64 age;

	if (err)
		return err;
	/* If the thread has exited, the target is another thread of its process. */
	if (task_pid_vnr(target.task) != nla_get_u32(info->attrs[VMPIN_A_PID]))
		age = -ESRCH;
	else if (!vmpin_target_may_attach(&target, vmpin_listener_tag(out->asker, info->snd_portid)))
		age = -EPERM;
	else
		age = vmpin_return_watch(out->reader->account, target.task, target.mm,
					 vmpin_request_u64(info->attrs[VMPIN_A_START], 0));
	if (age == -ESRCH || age == -EPERM || age == -EINTR || age == -ENOMEM)
		err = age;
	else if (age >= 0)
		vmpin_put_u64(out, VMPIN_A_UNREACHED, age);
	/* An exec may have come first, and then the reply would tell of the next program. */
	if (!err && READ_ONCE(target.task->mm) != target.mm)
		err = -ESRCH;
	vmpin_target_put(&target);
	return err;
}

static int put_pinned(const struct vmpin_pinned *range, void *context)
{
	struct vmpin_out *out = context;
	struct nlattr *nest = vmpin_put_open(out, VMPIN_A_PINNED);

	vmpin_put_u64(out, VMPIN_PINNED_START, range->start);
	vmpin_put_u64(out, VMPIN_PINNED_END, range->end);
	vmpin_put_u32(out, VMPIN_PINNED_FLAGS, range->flags);
	return vmpin_put_close(out, nest);
}

/* A recipe can read any word, so the sender's own recipes need an open /proc/PID/mem as proof. */
static int check_memory_access(struct vmpin_dump *dump, struct nlattr **attrs,
			       struct netlink_ext_ack *extack)
{
	const struct vmpin_target *target = &dump->target;
	const struct vmpin_recipe *recipes;

	if (!attrs[VMPIN_A_RECIPES] && !attrs[VMPIN_A_MEMORY_FD]) {
		dump->with_memory = vmpin_target_may_attach(target, dump->own_tag);
		return 0;
	}
	dump->with_memory = attrs[VMPIN_A_MEMORY_FD] &&
			    vmpin_target_is_open(target, nla_get_u32(attrs[VMPIN_A_MEMORY_FD]));
	if (!dump->with_memory) {
		NL_SET_ERR_MSG_MOD(extack, "that needs the process's open /proc/PID/mem as proof");
		return -EACCES;
	}
	recipes = vmpin_request_recipes(&dump->reader, attrs[VMPIN_A_RECIPES], extack);
	if (!IS_ERR(recipes))
		dump->threads.recipes = recipes;
	return PTR_ERR_OR_ZERO(recipes);
}

int vmpin_start_target(struct netlink_callback *cb)
{
	struct nlattr *attrs[__VMPIN_A_COUNT];
	struct vmpin_dump *dump = vmpin_dump_start(cb, attrs);
	int err;

	if (IS_ERR(dump))
		return PTR_ERR(dump);
	err = vmpin_request_target(&dump->target, &dump->reader, attrs[VMPIN_A_PID],
				   attrs[VMPIN_A_PROOF_FD], cb->extack);
	if (!err && vmpin_dump_has_stacks(dump))
		err = check_memory_access(dump, attrs, cb->extack);
	if (!err && dump->command == VMPIN_CMD_GET_MAPS) {
		dump->buffer = vmpin_file_buffer_alloc(attrs[VMPIN_A_FILE_DETAILS], NULL);
		err = dump->buffer ? 0 : -ENOMEM;
	}
	if (err) {
		vmpin_dump_done(cb);
		return err;
	}
	dump->cursor = (struct vmpin_cursor){
		.mm = dump->target.mm,
		.addr = vmpin_request_u64(attrs[VMPIN_A_START], 0),
		.end = vmpin_request_u64(attrs[VMPIN_A_END], ULONG_MAX),
		.timeout = vmpin_request_timeout(attrs[VMPIN_A_TIMEOUT_MS]),
	};
	dump->any_flags = vmpin_request_u64(attrs[VMPIN_A_ANY_FLAGS], 0);
	dump->scan = (struct vmpin_scan){ .sink = put_pinned, .context = &dump->out };
	dump->pin_cursor.timeout = dump->cursor.timeout;
	/* The target's stacks may still be waiting for mm work. */
	if (vmpin_dump_has_stacks(dump))
		vmpin_mm_work_wait(vmpin_quota_task_account(dump->target.task));
	return 0;
}

static int put_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	struct vmpin_dump *dump = context;
	struct vmpin_vma described;

	if (dump->any_flags && !(dump->any_flags & vmpin_vma_flags(vma)))
		return 0;
	vmpin_vma_describe(&described, vma, dump->buffer);
	return vmpin_put_vma(&dump->out, VMPIN_A_VMA, &described);
}

int vmpin_fill_maps(struct vmpin_dump *dump)
{
	return vmpin_vma_walk(&dump->cursor, put_vma, dump);
}

int vmpin_fill_pinned(struct vmpin_dump *dump)
{
	return vmpin_scan_run(&dump->scan, &dump->cursor);
}

static int put_mark(struct vmpin_dump *dump, const struct vmpin_range *range)
{
	const struct vmpin_mark *mark = range->value;
	struct vmpin_out *out = &dump->out;
	struct nlattr *nest;

	if (!mark->advised)
		return 0;
	vmpin_dump_define_site(dump, mark->site);
	nest = vmpin_put_open(out, VMPIN_A_MARK);
	vmpin_put_u64(out, VMPIN_MARK_START, range->start);
	vmpin_put_u64(out, VMPIN_MARK_END, range->end);
	vmpin_put_id(out, VMPIN_MARK_SITE, mark->site);
	return vmpin_put_close(out, nest);
}

static int put_hole(struct vmpin_dump *dump, const struct vmpin_range *hole)
{
	return vmpin_dump_define_hole(dump, hole) ?: vmpin_put_hole(&dump->out, VMPIN_A_HOLE, hole);
}

int vmpin_fill_ranges(struct vmpin_dump *dump)
{
	struct vmpin_space *space = vmpin_space_find(dump->target.mm);
	bool marks = dump->command == VMPIN_CMD_GET_MARKS;
	struct vmpin_range range;
	int err = 0;

	while (!err && space &&
	       (marks ? vmpin_mark_find(space, dump->cursor.addr, &range) :
			vmpin_hole_find(space->mm, dump->cursor.addr, ULONG_MAX, &range))) {
		err = marks ? put_mark(dump, &range) : put_hole(dump, &range);
		vmpin_counted_put(range.value);
		if (!err)
			dump->cursor.addr = range.end;
		cond_resched();
	}
	return err;
}
