// SPDX-License-Identifier: GPL-2.0
/* Define the generic netlink family: its operations and their policies. */
#include <linux/module.h>

#include "query/netlink/family.h"
#include "uapi/vmpin.h"
#include "uapi/vmpin_chain.h"

#define TARGET_POLICY \
	[VMPIN_A_PID] = NLA_POLICY_MIN(NLA_U32, 1), \
	[VMPIN_A_PROOF_FD] = { .type = NLA_U32 }, \
	[VMPIN_A_TIMEOUT_MS] = NLA_POLICY_MAX(NLA_U32, VMPIN_MAX_TIMEOUT_MS)

#define RANGE_POLICY \
	[VMPIN_A_START] = { .type = NLA_U64 }, \
	[VMPIN_A_END] = { .type = NLA_U64 }

#define RECIPES_POLICY \
	[VMPIN_A_RECIPES] = { .type = NLA_BINARY, .len = VMPIN_MAX_RECIPES * sizeof(struct vmpin_recipe) }

/* This policy rejects every attribute. Without a policy, old kernels would accept them all. */
static const struct nla_policy empty_policy[VMPIN_PAD + 1];

static const struct nla_policy target_policy[] = { TARGET_POLICY };

static const struct nla_policy process_policy[] = {
	TARGET_POLICY,
	[VMPIN_A_CENSUS] = { .type = NLA_FLAG },
};

static const struct nla_policy maps_policy[] = {
	TARGET_POLICY,
	RANGE_POLICY,
	[VMPIN_A_ANY_FLAGS] = { .type = NLA_U64 },
	[VMPIN_A_FILE_DETAILS] = { .type = NLA_FLAG },
};

static const struct nla_policy pinned_policy[] = { TARGET_POLICY, RANGE_POLICY };

static const struct nla_policy return_policy[] = {
	TARGET_POLICY,
	[VMPIN_A_START] = { .type = NLA_U64 },
};

static const struct nla_policy access_policy[] = {
	TARGET_POLICY,
	[VMPIN_A_TRACER_PID] = NLA_POLICY_MIN(NLA_U32, 1),
	[VMPIN_A_TRACER_PROOF_FD] = { .type = NLA_U32 },
};

static const struct nla_policy events_policy[] = {
	[VMPIN_A_PID] = NLA_POLICY_MIN(NLA_U32, 1),
	[VMPIN_A_TAG] = { .type = NLA_U64 },
	[VMPIN_A_SINCE] = { .type = NLA_U64 },
	[VMPIN_A_AFTER_STAMP] = { .type = NLA_U64 },
	[VMPIN_A_EXITS] = { .type = NLA_FLAG },
	[VMPIN_A_KILLS] = { .type = NLA_FLAG },
};

static const struct nla_policy threads_policy[] = {
	TARGET_POLICY,
	RECIPES_POLICY,
	[VMPIN_A_MEMORY_FD] = { .type = NLA_U32 },
};

static const struct nla_policy listen_policy[] = {
	RECIPES_POLICY,
	[VMPIN_A_NEW_TAG] = { .type = NLA_FLAG },
	[VMPIN_A_TRIAL] = { .type = NLA_FLAG },
	[VMPIN_A_NOTIFY] = { .type = NLA_FLAG },
};

#define REPLIES(X) \
	X(GET_STATUS, vmpin_fill_status, empty_policy) \
	X(GET_PROCESS, vmpin_fill_process, process_policy) \
	X(GET_ACCESS, vmpin_fill_access, access_policy) \
	X(WATCH_RETURN, vmpin_fill_return, return_policy) \
	X(LISTEN, vmpin_fill_listen, listen_policy)
#define DUMPS(X) \
	X(GET_MAPS, vmpin_start_target, vmpin_fill_maps, maps_policy) \
	X(GET_PINNED, vmpin_start_target, vmpin_fill_pinned, pinned_policy) \
	X(GET_MARKS, vmpin_start_target, vmpin_fill_ranges, target_policy) \
	X(GET_HOLES, vmpin_start_target, vmpin_fill_ranges, target_policy) \
	X(GET_PINS, vmpin_start_target, vmpin_fill_pins, target_policy) \
	X(GET_EVENTS, vmpin_start_events, vmpin_fill_events, events_policy) \
	X(GET_THREADS, vmpin_start_target, vmpin_fill_threads, threads_policy) \
	X(GET_HISTORY, vmpin_start_target, vmpin_fill_history, target_policy) \
	X(GET_ORPHANS, vmpin_start_orphans, vmpin_fill_orphans, empty_policy)

#define POLICY(rules)	.policy = (rules), .maxattr = ARRAY_SIZE(rules) - 1
#define REPLY(name, writer, rules) \
	{ .cmd = VMPIN_CMD_##name, .doit = vmpin_request_reply, POLICY(rules) },
#define DUMP(name, first, writer, rules) \
	{ .cmd = VMPIN_CMD_##name, .start = (first), .dumpit = vmpin_dump_message, \
	  .done = vmpin_dump_done, POLICY(rules) },
#define REPLY_WRITER(name, writer, rules) \
	[VMPIN_CMD_##name] = writer,
#define DUMP_WRITER(name, first, writer, rules) \
	[VMPIN_CMD_##name] = writer,

static const struct genl_ops operations[] = { REPLIES(REPLY) DUMPS(DUMP) };
const vmpin_reply_writer vmpin_reply_writers[] = { REPLIES(REPLY_WRITER) };
const vmpin_dump_writer vmpin_dump_writers[] = { DUMPS(DUMP_WRITER) };

struct genl_family vmpin_family __ro_after_init = {
	.name = VMPIN_GENL_NAME,
	.version = VMPIN_GENL_VERSION,
	.module = THIS_MODULE,
	.ops = operations,
	.n_ops = ARRAY_SIZE(operations),
	/* Containers have their own network namespace. */
	.netnsok = true,
	/* A query may wait for a lock, and must not hold up every other family. */
	.parallel_ops = true,
};

void vmpin_family_notify(struct net *net, u32 portid, bool unloading)
{
	struct sk_buff *skb = genlmsg_new(nla_total_size(0), GFP_KERNEL);
	void *header = skb ? genlmsg_put(skb, 0, 0, &vmpin_family, 0, VMPIN_CMD_NOTIFY) : NULL;

	if (!header || (unloading && nla_put_flag(skb, VMPIN_A_UNLOADING))) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_end(skb, header);
	/* If the socket is full, it already has a notification. */
	genlmsg_unicast(net, skb, portid);
}

int __init vmpin_family_init(void)
{
	return genl_register_family(&vmpin_family);
}

void vmpin_family_uninit(void)
{
	genl_unregister_family(&vmpin_family);
}
