// SPDX-License-Identifier: GPL-2.0
/* Watch for verbs commands that fail, and for the asynchronous errors that a process is told of. */
#include <linux/jhash.h>
#include <rdma/ib_user_verbs.h>

#include "base/counted.h"
#include "probe/features.h"
#include "probe/hook/verbs.h"
#include "probe/owner/registration.h"
#include "probe/retry.h"
#include "task/cgroup.h"

#define NODES "/dev/infiniband/"

void vmpin_verb_failed(const struct vmpin_verb *verb, enum vmpin_call call, int error)
{
	struct vmpin_failure failure = {
		.kind = VMPIN_EVENT_KIND_VERB,
		.call = call,
		.where = vmpin_registration_device(),
		.request = verb->command,
		/* Failing to reach each of many peers makes one event, and so does a search of the GID table. */
		.detail = verb->name == VMPIN_VERB_QUERY_GID ? 0 :
			  jhash(verb, offsetof(struct vmpin_verb, peer), vmpin_hash_seed),
		.error = error,
	};
	struct vmpin_event *event = vmpin_event_begin(&failure, VMPIN_DOUBTFUL);

	vmpin_retry_expect(&failure, verb->name);
	if (!event)
		return;
	event->pin.device = failure.where;
	event->cgroup = vmpin_cgroup_own_path(vmpin_counted_pool(event));
	event->verb = vmpin_counted_intern(vmpin_counted_pool(event), verb, sizeof(*verb), NULL);
	if (!event->verb)
		vmpin_event_detail_lost(event);
	vmpin_event_submit(event, NULL);
}

void vmpin_verb_open_failed(const char __user *from)
{
	char path[sizeof(NODES "uverbs4095")] = {};
	struct vmpin_verb verb = { .name = VMPIN_VERB_OPEN_DEVICE };
	size_t i = strlen(NODES);

	if (copy_from_user_nofault(path, from, i) || strcmp(path, NODES))
		return;
	while (i < sizeof(path) - 1 && !copy_from_user_nofault(path + i, from + i, 1) && path[i])
		i++;
	if (!strcmp(path, NODES "rdma_cm"))
		verb.name = VMPIN_VERB_OPEN_MANAGER;
	else if (!str_has_prefix(path, NODES "uverbs") ||
		 kstrtou32(path + strlen(NODES "uverbs"), 10, &verb.sizes[0]))
		return;
	vmpin_verb_failed(&verb, VMPIN_CALL_OPEN, 0);
}

/* libibverbs gets these answers as it learns which commands the kernel has. */
static bool is_negotiation(long result)
{
	return result == -EPROTONOSUPPORT || result == -ENOTTY;
}

static noinline void look_at_command(long result)
{
	struct vmpin_verb verb;

	if (!vmpin_verb_read(&verb))
		return;
	if (result >= 0)
		vmpin_retry_succeeded(VMPIN_EVENT_KIND_VERB, verb.name);
	else if (verb.name || (result != -ENOSPC && result != -EOPNOTSUPP))
		vmpin_verb_failed(&verb, vmpin_arch_syscall_nr() == __NR_ioctl ? VMPIN_CALL_IOCTL :
										 VMPIN_CALL_WRITE, -result);
}

static int on_command_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	long result = vmpin_arch_result(regs);

	/* inherited.c records the EACCES that a forked child gets. */
	if (result >= 0 ? vmpin_retry_expected(VMPIN_EVENT_KIND_VERB) :
	    !is_negotiation(result) && result != -EACCES && result != -EINTR && result > -ERESTARTSYS)
		look_at_command(result);
	return 0;
}

static bool is_ioctl(struct pt_regs *regs)
{
	return vmpin_verb_comes_by(__NR_ioctl);
}

/* Software drivers move data by these commands, which must not wait for a return probe. */
static bool is_control_write(struct pt_regs *regs)
{
	u32 command;

	return vmpin_verb_comes_by(__NR_write) && vmpin_fetch(&command, regs_get_kernel_argument(regs, 1)) &&
	       command != IB_USER_VERBS_CMD_POST_SEND && command != IB_USER_VERBS_CMD_POST_RECV &&
	       command != IB_USER_VERBS_CMD_POST_SRQ_RECV && command != IB_USER_VERBS_CMD_POLL_CQ &&
	       command != IB_USER_VERBS_CMD_REQ_NOTIFY_CQ;
}

static int on_event_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	*(u64 *)instance->data = regs_get_kernel_argument(regs, 1);
	return !current->mm;
}

/* A device reports an error in an interrupt. Only when the event is read is its process known. */
static int on_event_read(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct ib_uverbs_async_event_desc event;

	if ((long)vmpin_arch_result(regs) > 0 && vmpin_fetch(&event, *(u64 *)instance->data) &&
	    event.event_type < BITS_PER_TYPE(u32) && (VMPIN_ASYNC_ERRORS & BIT(event.event_type)))
		vmpin_verb_failed(&(struct vmpin_verb){ .name = VMPIN_VERB_ASYNC_EVENT,
							.command = event.event_type }, VMPIN_CALL_READ, 0);
	return 0;
}

static struct vmpin_probe verbs_probes[] = {
	{ .symbol = "ib_uverbs_ioctl", .wanted = is_ioctl, .after = on_command_return },
	{ .symbol = "ib_uverbs_write", .wanted = is_control_write, .after = on_command_return },
	{ .symbol = "ib_uverbs_async_event_read", .enter = on_event_entry, .after = on_event_read,
	  .data_size = sizeof(u64) },
};

struct vmpin_feature vmpin_feature_verbs = {
	.name = "verbs",
	.provider = "ib_uverbs",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(verbs_probes),
};
