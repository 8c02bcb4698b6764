// SPDX-License-Identifier: GPL-2.0
/* Answer the requests about recorded events. */
#include <linux/ptrace.h>
#include <linux/random.h>

#include "base/counted.h"
#include "query/netlink/dump.h"
#include "query/netlink/family.h"
#include "query/netlink/listener.h"
#include "query/netlink/pins.h"
#include "query/netlink/request.h"
#include "query/netlink/threads.h"

static bool is_asked_for(const struct vmpin_event *event, const void *context)
{
	const struct vmpin_actor *actor = event->actor;
	const struct vmpin_dump *dump = context;

	if (vmpin_event_is_trial(event) && dump->filter.tag != actor->lineage.tags[0])
		return false;
	return (dump->filter.exits || event->failure.kind != VMPIN_EVENT_KIND_EXIT) &&
	       (dump->filter.kills || event->failure.kind != VMPIN_EVENT_KIND_KILL) &&
	       (!dump->filter.tag || vmpin_lineage_has_tag(&actor->lineage, dump->filter.tag)) &&
	       (!dump->filter.pid || vmpin_reader_pid(&dump->reader, &actor->pid) == dump->filter.pid) &&
	       (vmpin_reader_sees(&dump->reader, actor) ||
		((vmpin_event_is_failure(event) || (event->kill && actor->identity.dumpable)) &&
		 vmpin_reader_owns(&dump->reader, actor)));
}

int vmpin_start_events(struct netlink_callback *cb)
{
	struct nlattr *attrs[__VMPIN_A_COUNT];
	struct vmpin_dump *dump = vmpin_dump_start(cb, attrs);

	if (IS_ERR(dump))
		return PTR_ERR(dump);
	dump->events = (struct vmpin_event_cursor){
		0, vmpin_recorder_stamp(), is_asked_for, dump,
		.after_stamp = vmpin_request_u64(attrs[VMPIN_A_AFTER_STAMP], 0),
		.since = vmpin_request_u64(attrs[VMPIN_A_SINCE], 0),
	};
	dump->filter = (typeof(dump->filter)){
		.pid = attrs[VMPIN_A_PID] ? nla_get_u32(attrs[VMPIN_A_PID]) : 0,
		.tag = vmpin_request_u64(attrs[VMPIN_A_TAG], 0),
		.exits = attrs[VMPIN_A_EXITS],
		.kills = attrs[VMPIN_A_KILLS],
	};
	vmpin_mm_work_wait(dump->reader.sees_all ? NULL : dump->reader.account);
	return 0;
}

/* A view is the part of an event that one reader may see. */
struct view {
	const struct vmpin_event *event;
	const struct vmpin_vma_evidence *evidence;	/* NULL if withheld or not ready */
	const struct vmpin_range *hole;
	bool sees_target;
	u32 flags;
};

static struct view view_of(const struct vmpin_event *event, const struct vmpin_reader *reader)
{
	struct view view = {
		.event = event,
		.sees_target = event->target && vmpin_reader_sees(reader, event->target),
		.flags = event->flags,
	};

	/* The address lies in the target, so its evidence needs the right to see the target. */
	if (event->failure.target && !view.sees_target)
		return view;
	view.evidence = vmpin_event_vma_evidence(event);
	if (view.evidence && view.evidence->walked)
		view.flags |= VMPIN_EVENT_EXAMINED;
	if (event->hole.value) {
		view.hole = &event->hole;
	} else if (view.evidence && view.evidence->regrown.value) {
		view.hole = &view.evidence->regrown;
		view.flags |= VMPIN_EVENT_REGROWN;
	}
	return view;
}

static void put_call(struct vmpin_out *out, const struct vmpin_event *event)
{
	const struct vmpin_failure *failure = &event->failure;

	vmpin_put_u32(out, VMPIN_EVENT_CALL, failure->call);
	if (failure->kind == VMPIN_EVENT_KIND_PIN) {
		if (failure->call != VMPIN_CALL_MADVISE)
			vmpin_put_string(out, VMPIN_EVENT_OWNER, vmpin_pin_owner_name(&event->pin));
		if (event->pin.kind != VMPIN_KIND_PINNED)
			vmpin_put_u32(out, VMPIN_EVENT_PIN_KIND, event->pin.kind);
	} else if (failure->kind == VMPIN_EVENT_KIND_MAPPING) {
		vmpin_put_u32(out, VMPIN_EVENT_LIMIT, failure->detail);
	} else if (failure->kind != VMPIN_EVENT_KIND_EXIT) {
		vmpin_put_u64(out, VMPIN_EVENT_REQUEST, failure->request);
	}
	vmpin_put_nonzero_u32(out, VMPIN_EVENT_DEVICE, event->pin.device);
	if (failure->kind == VMPIN_EVENT_KIND_INHERITED)
		vmpin_put_string(out, VMPIN_EVENT_OWNER, event->pin.driver);
	vmpin_put_nonzero_u32(out, VMPIN_EVENT_ERRNO, failure->error);
	if (failure->kind == VMPIN_EVENT_KIND_FORK)
		vmpin_put_u32(out, VMPIN_EVENT_FORK_STAGE, failure->detail);
	if (failure->kind == VMPIN_EVENT_KIND_FORK && failure->detail == VMPIN_STAGE_SECCOMP)
		vmpin_put_u32(out, VMPIN_EVENT_SYSCALL, failure->where);
	vmpin_put_nonzero_u64(out, VMPIN_EVENT_ASKED, event->asked);
	if (event->verb)
		vmpin_put_bytes(out, VMPIN_EVENT_VERB, event->verb, sizeof(*event->verb));
}

static void put_death(struct vmpin_out *out, const struct vmpin_event *event)
{
	if (event->signal) {
		vmpin_put_u32(out, VMPIN_EVENT_SIGNAL, event->signal);
		vmpin_put_u32(out, VMPIN_EVENT_SIGNAL_CODE, event->signal_code);
	}
	vmpin_put_nonzero_u32(out, VMPIN_EVENT_EXIT_STATUS, event->exit_status);
	if (event->descriptors)
		vmpin_put_bytes(out, VMPIN_EVENT_DESCRIPTORS, event->descriptors, sizeof(*event->descriptors));
	if (event->fault_signal) {
		vmpin_put_u32(out, VMPIN_EVENT_FAULT_SIGNAL, event->fault_signal);
		vmpin_put_u32(out, VMPIN_EVENT_FAULT_CODE, event->fault_code);
		vmpin_put_id(out, VMPIN_EVENT_FAULT_SITE, event->fault_site);
	}
	vmpin_put_nonzero_u64(out, VMPIN_EVENT_MEMORY_LIMIT, event->memory_limit);
	/* Pairs with vmpin_process_set_ending(). */
	if (event->ending && smp_load_acquire(&event->ending->time) &&
	    vmpin_reader_may_read(out->reader, &event->ending->identity)) {
		vmpin_put_u32(out, VMPIN_EVENT_ENDING, event->ending->status);
		vmpin_put_u64(out, VMPIN_EVENT_ENDING_TIME, event->ending->time);
	}
}

static void put_target(struct vmpin_out *out, const struct view *view)
{
	const struct vmpin_event *event = view->event;
	enum vmpin_sides sides = VMPIN_BOTH_SIDES;

	vmpin_put_pid(out, VMPIN_EVENT_TARGET_PID, &event->target_pid);
	if (view->sees_target)
		vmpin_put_actor(out, VMPIN_EVENT_TARGET, event->target, true);
	else if (event->failure.call == VMPIN_CALL_PTRACE &&
		 event->failure.request == PTRACE_TRACEME)
		sides = VMPIN_TARGET_SIDE;
	else
		sides = VMPIN_TRACER_SIDE;
	if (event->has_relation)
		vmpin_put_relation(out, VMPIN_EVENT_ACCESS, &event->relation, sides);
}

static void put_shortage(struct vmpin_out *out, const struct vmpin_shortage *shortage)
{
	struct nlattr *nest = vmpin_put_open(out, VMPIN_EVENT_SHORTAGE);

	vmpin_put_nonzero_u64(out, VMPIN_SHORTAGE_CHARGED, shortage->charged);
	vmpin_put_nonzero_u64(out, VMPIN_SHORTAGE_KERNEL, shortage->kernel);
	vmpin_put_u64(out, VMPIN_SHORTAGE_PROCESSES, shortage->processes);
	vmpin_put_u64(out, VMPIN_SHORTAGE_ANONYMOUS, shortage->anonymous);
	vmpin_put_u64(out, VMPIN_SHORTAGE_SHMEM, shortage->shmem);
	vmpin_put_u64(out, VMPIN_SHORTAGE_FILES, shortage->files);
	vmpin_put_u64(out, VMPIN_SHORTAGE_WORKERS, shortage->workers);
	vmpin_put_u64(out, VMPIN_SHORTAGE_INHERITED, shortage->inherited);
	vmpin_put_u64(out, VMPIN_SHORTAGE_COPIED, shortage->copied);
	vmpin_put_holders(out, VMPIN_SHORTAGE_LARGEST, &shortage->largest);
	vmpin_put_flag(out, VMPIN_SHORTAGE_COMPLETE, shortage->complete);
	vmpin_put_close(out, nest);
}

static void put_vma_evidence(struct vmpin_out *out, const struct vmpin_vma_evidence *evidence)
{
	int i;

	for (i = 0; evidence->walked && i < evidence->nr_vmas; i++)
		vmpin_put_vma(out, VMPIN_EVENT_VMA, &evidence->vmas[i]);
	if (evidence->walked && evidence->has_gap)
		vmpin_put_u64(out, VMPIN_EVENT_GAP, evidence->gap);
	for (i = 0; i < evidence->nr_devices; i++)
		vmpin_put_string(out, VMPIN_EVENT_MAPPED_DEVICE, evidence->devices[i].file->name);
	if (evidence->fs_size) {
		vmpin_put_u64(out, VMPIN_EVENT_FS_SIZE, evidence->fs_size);
		vmpin_put_u64(out, VMPIN_EVENT_FS_FREE, evidence->fs_free);
	}
	vmpin_put_totals(out, VMPIN_EVENT_CENSUS, evidence->totals);
}

/* Reveal only what ps(1) would show, and the fact that there was a failure. */
static int put_withheld(struct vmpin_out *out, const struct vmpin_actor *actor)
{
	struct nlattr *nest = vmpin_put_open(out, VMPIN_A_WITHHELD);

	vmpin_put_pid(out, VMPIN_WITHHELD_PID, &actor->pid);
	vmpin_put_string(out, VMPIN_WITHHELD_COMM, actor->comm);
	vmpin_put_flag(out, VMPIN_WITHHELD_EXECUTE_ONLY, actor->lineage.execute_only);
	if (actor->identity.dumpable)
		vmpin_put_u64(out, VMPIN_WITHHELD_GID,
			      from_kgid_munged(out->reader->cred->user_ns, actor->identity.gid));
	return vmpin_put_close(out, nest);
}

static int put_event(struct vmpin_dump *dump, const struct vmpin_event *event,
		     const struct vmpin_event_tally *tally)
{
	const struct view view = view_of(event, &dump->reader);
	struct vmpin_out *out = &dump->out;
	struct nlattr *nest;

	dump->with_memory = vmpin_reader_may_attach(&dump->reader, event->actor, dump->own_tag);
	vmpin_dump_define_site(dump, event->site);
	vmpin_dump_define_site(dump, event->fault_site);
	if (view.hole)
		vmpin_dump_define_hole(dump, view.hole);
	if (event->kill)
		vmpin_threads_define(dump, &event->kill->threads);

	nest = vmpin_put_open(out, VMPIN_A_EVENT);
	vmpin_put_u64(out, VMPIN_EVENT_ID, event->id);
	vmpin_put_u32(out, VMPIN_EVENT_KIND, event->failure.kind);
	vmpin_put_u32(out, VMPIN_EVENT_FLAGS,
		      view.flags | (tally->recovered ? VMPIN_EVENT_RECOVERED : 0));
	vmpin_put_u64(out, VMPIN_EVENT_FIRST_TIME, tally->first_time);
	vmpin_put_u64(out, VMPIN_EVENT_LAST_TIME, tally->last_time);
	vmpin_put_u64(out, VMPIN_EVENT_COUNT, tally->count);
	vmpin_put_actor(out, VMPIN_EVENT_ACTOR, event->actor, true);
	vmpin_put_id(out, VMPIN_EVENT_SITE, event->site);
	if (event->has_usage)
		vmpin_put_usage(out, VMPIN_EVENT_USAGE, &event->usage);
	if (event->has_address)
		vmpin_put_u64(out, VMPIN_EVENT_ADDRESS, event->address);
	if (event->has_address || event->length)
		vmpin_put_u64(out, VMPIN_EVENT_LENGTH, event->length);
	put_call(out, event);
	put_death(out, event);
	vmpin_put_holders(out, VMPIN_EVENT_HOLDER, &event->holders);
	if (event->kill)
		vmpin_threads_put_kill(out, event->kill);
	if (event->shortage)
		put_shortage(out, event->shortage);
	if (event->failure.target)
		put_target(out, &view);
	if (view.hole)
		vmpin_put_hole(out, VMPIN_EVENT_HOLE, view.hole);
	vmpin_put_fork_limits(out, VMPIN_EVENT_TASKS, event->limits);
	vmpin_put_string(out, VMPIN_EVENT_CGROUP, event->cgroup);
	if (view.evidence)
		put_vma_evidence(out, view.evidence);
	return vmpin_put_close(out, nest);
}

int vmpin_fill_events(struct vmpin_dump *dump)
{
	const struct vmpin_event *event;
	struct vmpin_event_tally tally;
	int err = vmpin_threads_finish_kill(dump) ?: vmpin_pins_finish_histories(dump);

	while (!err && (event = vmpin_recorder_next(&dump->events, &tally))) {
		bool seen = vmpin_reader_sees(&dump->reader, event->actor);

		if (seen)
			err = put_event(dump, event, &tally);
		else
			err = put_withheld(&dump->out, event->actor);
		if (!err)
			dump->events.after_id = event->id;
		if (!err && vmpin_event_is_trial(event))
			vmpin_recorder_forget(event);
		if (!err && seen && event->kill)
			err = vmpin_threads_begin_kill(dump, event);
		if (!err && seen && event->histories)
			err = vmpin_pins_begin_histories(dump, event->histories);
		vmpin_counted_put(event);
	}
	return err;
}

static int add_listener(struct vmpin_out *out, struct genl_info *info,
			const struct vmpin_recipe *recipes)
{
	/* A tag is random, so that it does not reveal how many other tags there have been. */
	u64 tag = vmpin_tag(get_random_u64(), info->attrs[VMPIN_A_TRIAL]);
	int err;

	err = vmpin_listener_add(out->asker, info->snd_portid, info->attrs[VMPIN_A_NOTIFY],
				 info->attrs[VMPIN_A_NEW_TAG] ? tag : 0);
	if (err == -EUSERS)
		NL_SET_ERR_MSG_MOD(info->extack, "this user has too many listeners");
	if (err || !info->attrs[VMPIN_A_NEW_TAG])
		return err;

	err = vmpin_process_add_tag(tag, recipes);
	if (err == -EMLINK)
		NL_SET_ERR_MSG_MOD(info->extack, "tags are nested too deeply");
	vmpin_put_u64(out, VMPIN_A_TAG, tag);
	return err;
}

int vmpin_fill_listen(struct vmpin_out *out, struct genl_info *info)
{
	const struct vmpin_recipe *recipes;
	int err;

	recipes = vmpin_request_recipes(out->reader, info->attrs[VMPIN_A_RECIPES], info->extack);
	if (IS_ERR(recipes))
		return PTR_ERR(recipes);
	err = add_listener(out, info, recipes);
	vmpin_counted_put(recipes);
	return err;
}
