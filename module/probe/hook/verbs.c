// SPDX-License-Identifier: GPL-2.0
/* Watch for verbs commands that fail, and for the asynchronous errors that a process is told of. */
#include <linux/jhash.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "base/counted.h"
#include "probe/features.h"
#include "probe/hook/verbs.h"
#include "probe/owner/registration.h"
#include "probe/retry.h"
#include "task/cgroup.h"

#define COMMAND(name) BIT_ULL(IB_USER_VERBS_CMD_##name)

/* This token is met by any device's work, which shows that the process had another device to use. */
#define ANY_WORK ULONG_MAX
/* This one is met by a failed query of that GID index. */
#define GID_INDEX(index) (ANY_WORK - 1 - (index))

/* A retry is the same verb, and for a queue pair the same step. */
static unsigned long token_of(const struct vmpin_verb *verb)
{
	if (verb->name == VMPIN_VERB_OPEN_DEVICE)
		return ANY_WORK;
	return (unsigned long)(verb->name ? verb->mask : verb->command) << 8 | verb->name;
}

void vmpin_verb_succeeded(const struct vmpin_verb *verb)
{
	vmpin_retry_succeeded(VMPIN_EVENT_KIND_VERB, token_of(verb));
	if (verb->name)
		vmpin_retry_succeeded(VMPIN_EVENT_KIND_VERB, ANY_WORK);
}

void vmpin_verb_failed(const struct vmpin_verb *verb, enum vmpin_call call, int error)
{
	struct vmpin_failure failure = {
		.kind = VMPIN_EVENT_KIND_VERB,
		.call = call,
		.where = vmpin_registration_device(),
		.request = verb->command,
		/* Failing to reach each of many peers makes one event. */
		.detail = jhash(verb, offsetof(struct vmpin_verb, peer), vmpin_hash_seed),
		.error = error,
	};
	bool is_query = verb->name == VMPIN_VERB_QUERY_GID;
	/* A thread that goes on to the next index searches the table, and has made no error. */
	bool searches = is_query && vmpin_retry_succeeded(VMPIN_EVENT_KIND_VERB, GID_INDEX(verb->gid_index));
	struct vmpin_event *event = searches ? NULL : vmpin_event_begin(&failure, VMPIN_DOUBTFUL);

	vmpin_retry_forget(VMPIN_EVENT_KIND_VERB);
	vmpin_retry_expect(&failure, token_of(verb));
	if (is_query)
		vmpin_retry_expect(&failure, GID_INDEX(verb->gid_index + 1));
	if (!event)
		return;
	event->pin.device = failure.where;
	event->cgroup = vmpin_cgroup_own_path(vmpin_counted_pool(event));
	event->verb = vmpin_counted_intern(vmpin_counted_pool(event), verb, sizeof(*verb), NULL);
	if (!event->verb)
		vmpin_event_detail_lost(event);
	vmpin_event_submit(event, NULL);
}

void vmpin_verb_open_failed(const char *path)
{
	struct vmpin_verb verb = { .name = VMPIN_VERB_OPEN_DEVICE };
	size_t digits = str_has_prefix(path, VMPIN_RDMA_NODES "uverbs");

	if (!strcmp(path, VMPIN_RDMA_NODES "rdma_cm"))
		verb.name = VMPIN_VERB_OPEN_MANAGER;
	else if (!digits || kstrtou32(path + digits, 10, &verb.sizes[0]))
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
		vmpin_verb_succeeded(&verb);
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

/* Some drivers move data by system calls. Those and registrations must not wait for this probe. */
static bool is_frequent(u64 command)
{
	return command < BITS_PER_TYPE(u64) && (BIT_ULL(command) &
		(COMMAND(POST_SEND) | COMMAND(POST_RECV) | COMMAND(POST_SRQ_RECV) | COMMAND(POLL_CQ) |
		 COMMAND(REQ_NOTIFY_CQ) | COMMAND(REG_MR) | COMMAND(DEREG_MR)));
}

/* libibverbs wraps most commands in a method whose first attribute is the command. */
static bool wants_ioctl(struct pt_regs *regs)
{
	u64 request = regs_get_kernel_argument(regs, 2);
	struct ib_uverbs_ioctl_hdr header;
	struct ib_uverbs_attr first;

	if (!vmpin_verb_comes_by(__NR_ioctl) || !vmpin_fetch(&header, request) ||
	    header.object_id == UVERBS_OBJECT_MR)
		return false;
	return header.object_id != UVERBS_OBJECT_DEVICE || header.method_id != UVERBS_METHOD_INVOKE_WRITE ||
	       !vmpin_fetch(&first, request + sizeof(header)) || first.attr_id != UVERBS_ATTR_WRITE_CMD ||
	       !is_frequent(first.data);
}

static bool wants_write(struct pt_regs *regs)
{
	u32 command;

	return vmpin_verb_comes_by(__NR_write) && vmpin_fetch(&command, regs_get_kernel_argument(regs, 1)) &&
	       !is_frequent(command);
}

static int on_event_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	*(u64 *)instance->data = regs_get_kernel_argument(regs, 1);
	return !current->mm;
}

/* A device reports an error in an interrupt. Only when the event is read is its process known. */
static int on_event_read(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_verb verb = { .name = VMPIN_VERB_ASYNC_EVENT };
	struct ib_uverbs_async_event_desc event;

	if ((long)vmpin_arch_result(regs) <= 0 || !vmpin_fetch(&event, *(u64 *)instance->data) ||
	    event.event_type >= BITS_PER_TYPE(u32) || !(VMPIN_ASYNC_ERRORS & BIT(event.event_type)))
		return 0;
	verb.command = event.event_type;
	verb.port = event.event_type == VMPIN_ASYNC_PORT_ERR ? event.element : 0;
	vmpin_verb_failed(&verb, VMPIN_CALL_READ, 0);
	return 0;
}

static struct vmpin_probe verbs_probes[] = {
	{ .symbol = "ib_uverbs_ioctl", .wanted = wants_ioctl, .after = on_command_return },
	{ .symbol = "ib_uverbs_write", .wanted = wants_write, .after = on_command_return },
	{ .symbol = "ib_uverbs_async_event_read", .enter = on_event_entry, .after = on_event_read,
	  .data_size = sizeof(u64) },
};

struct vmpin_feature vmpin_feature_verbs = {
	.name = "verbs",
	.provider = "ib_uverbs",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(verbs_probes),
};
