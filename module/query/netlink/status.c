// SPDX-License-Identifier: GPL-2.0
/* Report the module's own state: what the module can see, and what it has lost. */
#include "compat/mm.h"
#include "probe/features.h"
#include "query/netlink/family.h"
#include "query/netlink/request.h"
#include "query/unread.h"

static void put_features(struct vmpin_out *out)
{
	struct vmpin_feature_report feature;
	struct nlattr *nest;
	unsigned int i;

	for (i = 0; vmpin_features_report(i, &feature); i++) {
		nest = vmpin_put_open(out, VMPIN_STATUS_FEATURE);
		vmpin_put_string(out, VMPIN_FEATURE_NAME, feature.name);
		vmpin_put_u32(out, VMPIN_FEATURE_STATE, feature.state);
		vmpin_put_string(out, VMPIN_FEATURE_PROVIDER, feature.provider);
		vmpin_put_string(out, VMPIN_FEATURE_SYMBOL, feature.failed_symbol);
		vmpin_put_nonzero_u32(out, VMPIN_FEATURE_ERRNO, feature.error);
		vmpin_put_u64(out, VMPIN_FEATURE_MISSED, feature.missed);
		vmpin_put_close(out, nest);
	}
}

static void put_account(struct vmpin_out *out, const struct vmpin_account *account)
{
	vmpin_put_u64(out, VMPIN_STATUS_STATE_BYTES, vmpin_quota_used_exactly(account, VMPIN_POOL_STATE));
	vmpin_put_u64(out, VMPIN_STATUS_STATE_LIMIT, vmpin_quota_limit(account, VMPIN_POOL_STATE));
	vmpin_put_u64(out, VMPIN_STATUS_EVIDENCE_BYTES,
		      vmpin_quota_used_exactly(account, VMPIN_POOL_EVIDENCE));
	vmpin_put_u64(out, VMPIN_STATUS_EVIDENCE_LIMIT,
		      vmpin_quota_limit(account, VMPIN_POOL_EVIDENCE));
	vmpin_put_u64(out, VMPIN_STATUS_EVENTS, READ_ONCE(account->nr_events));
	vmpin_put_u64(out, VMPIN_STATUS_EVENTS_LOST, atomic64_read(&account->events_lost.count));
	vmpin_put_u64(out, VMPIN_STATUS_EVENTS_LOST_AT,
		      atomic64_read(&account->events_lost.latest));
	vmpin_put_u64(out, VMPIN_STATUS_DETAILS_LOST, atomic64_read(&account->details_lost.count));
	vmpin_put_u64(out, VMPIN_STATUS_DETAILS_LOST_AT,
		      atomic64_read(&account->details_lost.latest));
	vmpin_put_u64(out, VMPIN_STATUS_MISSED_AT, vmpin_features_missed_at(account));
	vmpin_put_u64(out, VMPIN_STATUS_TASK_BYTES, vmpin_quota_used_exactly(account, VMPIN_POOL_TASKS));
}

static void put_node_usage(struct vmpin_out *out)
{
	struct vmpin_node_usage usage;

	vmpin_usage_read_node(&usage);
	vmpin_put_u64(out, VMPIN_STATUS_NODE_PINNED, usage.pinned);
	vmpin_put_u64(out, VMPIN_STATUS_NODE_RECORDED, usage.recorded);
	vmpin_put_u64(out, VMPIN_STATUS_NODE_CHARGED, usage.charged);
}

static int put_unread(const struct vmpin_unread *unread, void *context)
{
	struct vmpin_out *out = context;
	struct nlattr *nest = vmpin_put_open(out, VMPIN_STATUS_UNREAD);

	vmpin_put_pid(out, VMPIN_UNREAD_PID, &unread->pid);
	vmpin_put_u32(out, VMPIN_UNREAD_UID, from_kuid_munged(out->reader->cred->user_ns, unread->uid));
	vmpin_put_string(out, VMPIN_UNREAD_COMM, unread->comm);
	vmpin_put_u64(out, VMPIN_UNREAD_SOCKET, unread->socket);
	vmpin_put_u64(out, VMPIN_UNREAD_TIME, unread->time);
	return vmpin_put_close(out, nest);
}

int vmpin_fill_status(struct vmpin_out *out, struct genl_info *info)
{
	struct nlattr *nest = vmpin_put_open(out, VMPIN_A_STATUS);

	vmpin_put_u32(out, VMPIN_STATUS_REVISION, VMPIN_REVISION);
	vmpin_put_u32(out, VMPIN_STATUS_PAGE_SIZE, PAGE_SIZE);
	vmpin_put_u64(out, VMPIN_STATUS_LOADED, vmpin_process_epoch);
	vmpin_put_u64(out, VMPIN_STATUS_STAMP, vmpin_recorder_stamp());
	vmpin_put_flag(out, VMPIN_STATUS_COPIES_PINS, VMPIN_FORK_COPIES_PINS);
	vmpin_put_flag(out, VMPIN_STATUS_SHARES_PINS, VMPIN_FORK_SHARES_PINS);
	put_features(out);
	put_node_usage(out);
	put_account(out, out->reader->sees_all ? &vmpin_quota_node : out->reader->account);
	vmpin_unread_list(out->reader->sees_all ? NULL : out->reader->account, put_unread, out);
	vmpin_put_flag(out, VMPIN_STATUS_SEES_ALL, out->reader->sees_all);
	return vmpin_put_close(out, nest);
}
