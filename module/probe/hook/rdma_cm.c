// SPDX-License-Identifier: GPL-2.0
/* Watch the RDMA connection manager's failures to resolve an address and to connect. */
#include <net/ipv6.h>
#include <rdma/rdma_user_cm.h>

#include "probe/features.h"
#include "probe/hook/verbs.h"
#include "probe/thread.h"

/* This is the start of struct rdma_ucm_event_resp. */
struct cm_event {
	u64 uid;
	u32 id, event;
	s32 status;
};

struct cm_call {
	u64 body;
	u32 command;
};

static int on_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct cm_call *call = (struct cm_call *)instance->data;
	u64 header = regs_get_kernel_argument(regs, 1);

	call->body = header + sizeof(struct rdma_ucm_cmd_hdr);
	return !vmpin_verb_comes_by(__NR_write) || !vmpin_fetch(&call->command, header);
}

/* The outcome of a resolution comes later, as an event that has the id but not the address. */
static void note_peer(u64 id_at, u64 address_at, struct vmpin_verb *verb)
{
	struct vmpin_thread *thread = vmpin_thread_make();
	union {
		struct sockaddr_in6 six;
		struct sockaddr_in four;
	} address;

	if (!thread || !vmpin_fetch(&address, address_at) || !vmpin_fetch(&thread->connecting.id, id_at))
		return;
	if (address.four.sin_family == AF_INET)
		ipv6_addr_set_v4mapped(address.four.sin_addr.s_addr, &address.six.sin6_addr);
	else if (address.six.sin6_family != AF_INET6)
		address.six.sin6_addr = (struct in6_addr){};
	memcpy(verb->peer, &address.six.sin6_addr, sizeof(verb->peer));
	memcpy(thread->connecting.peer, verb->peer, sizeof(verb->peer));
}

static void look_at_event(u64 body)
{
	struct vmpin_verb verb = { .name = VMPIN_VERB_CONNECT };
	const struct vmpin_thread *thread = vmpin_thread_find();
	struct rdma_ucm_get_event request;
	struct cm_event event;

	if (!vmpin_fetch(&request, body) || !vmpin_fetch(&event, request.response))
		return;
	if (thread && thread->connecting.id == event.id)
		memcpy(verb.peer, thread->connecting.peer, sizeof(verb.peer));
	if (event.event <= VMPIN_CM_ROUTE_ERROR)
		verb.name = VMPIN_VERB_RESOLVE;
	verb.command = event.event;
	switch (event.event) {
	case VMPIN_CM_ROUTE_RESOLVED:
	case VMPIN_CM_CONNECT_RESPONSE:
	case VMPIN_CM_ESTABLISHED:
		vmpin_verb_succeeded(&verb);
		break;
	case VMPIN_CM_ADDR_ERROR:
	case VMPIN_CM_ROUTE_ERROR:
	case VMPIN_CM_CONNECT_ERROR:
	case VMPIN_CM_UNREACHABLE:
	case VMPIN_CM_REJECTED:
		vmpin_verb_failed(&verb, VMPIN_CALL_READ, event.status < 0 ? -event.status : 0);
		break;
	}
}

#define FIELD(call, type, member) ((call)->body + offsetof(struct rdma_ucm_##type, member))

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct cm_call *call = (struct cm_call *)instance->data;
	struct vmpin_verb verb = { .name = VMPIN_VERB_RESOLVE };
	long result = vmpin_arch_result(regs);

	switch (call->command) {
	case RDMA_USER_CM_CMD_RESOLVE_IP:
		note_peer(FIELD(call, resolve_ip, id), FIELD(call, resolve_ip, dst_addr), &verb);
		break;
	case RDMA_USER_CM_CMD_RESOLVE_ADDR:
		note_peer(FIELD(call, resolve_addr, id), FIELD(call, resolve_addr, dst_addr), &verb);
		break;
	case RDMA_USER_CM_CMD_RESOLVE_ROUTE:
		break;
	case RDMA_USER_CM_CMD_CONNECT:
		verb.name = VMPIN_VERB_CONNECT;
		break;
	case RDMA_USER_CM_CMD_GET_EVENT:
		if (result >= 0)
			look_at_event(call->body);
		return 0;
	default:
		return 0;
	}
	if (result < 0 && result != -EINTR && result > -ERESTARTSYS)
		vmpin_verb_failed(&verb, VMPIN_CALL_WRITE, -result);
	return 0;
}

static struct vmpin_probe cm_probes[] = {
	{ .symbol = "ucma_write", .enter = on_entry, .after = on_return, .data_size = sizeof(struct cm_call) },
};

struct vmpin_feature vmpin_feature_rdma_cm = {
	.name = "rdma-cm",
	.provider = "rdma_ucm",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(cm_probes),
};
