// SPDX-License-Identifier: GPL-2.0
/* rdma.limit */
#include <errno.h>

#include "diagnose/rdma/setting.h"
#include "diagnose/rdma/verb.h"

#define BOUND(limit, name) MAX_##limit, "max_" name

/* Each row says which attribute of the device bounds one of a verb's sizes. */
static const struct bound {
	enum vmpin_verb_name verb;
	unsigned int size;
	const char *argument;
	enum adapter_limit limit;
	const char *attribute;
	enum rdma_setting setting;
} bounds[] = {
	{ VMPIN_VERB_CREATE_CQ, 0, "cqe", BOUND(CQE, "cqe"), RDMA_SETTINGS },
	{ VMPIN_VERB_RESIZE_CQ, 0, "cqe", BOUND(CQE, "cqe"), RDMA_SETTINGS },
	{ VMPIN_VERB_CREATE_QP, 0, "max_send_wr", BOUND(QP_WR, "qp_wr"), SETTING_SEND_QUEUE },
	{ VMPIN_VERB_CREATE_QP, 1, "max_recv_wr", BOUND(QP_WR, "qp_wr"), SETTING_RECEIVE_QUEUE },
	{ VMPIN_VERB_CREATE_QP, 2, "max_send_sge", BOUND(SGE, "sge"), RDMA_SETTINGS },
	{ VMPIN_VERB_CREATE_QP, 3, "max_recv_sge", BOUND(SGE, "sge"), RDMA_SETTINGS },
	{ VMPIN_VERB_CREATE_SRQ, 0, "max_wr", BOUND(SRQ_WR, "srq_wr"), SETTING_RECEIVE_QUEUE },
	{ VMPIN_VERB_CREATE_SRQ, 1, "max_sge", BOUND(SRQ_SGE, "srq_sge"), RDMA_SETTINGS },
	{ VMPIN_VERB_MODIFY_QP, 0, "max_rd_atomic", BOUND(QP_INIT_RD_ATOM, "qp_init_rd_atom"), RDMA_SETTINGS },
	{ VMPIN_VERB_MODIFY_QP, 1, "max_dest_rd_atomic", BOUND(QP_RD_ATOM, "qp_rd_atom"), RDMA_SETTINGS },
};

static json_t *limit_finding(const struct failed_verb *failed, const char *limit, struct maybe allowed)
{
	json_t *finding = finding_add(failed->inquiry, CAUSE_RDMA_LIMIT, failed->severity);

	finding_sign_text(finding, limit);
	finding_note(finding, "limit", json_text(limit));
	finding_note(finding, "allowed", json_maybe(allowed));
	return finding;
}

static void fix_size(json_t *finding, const struct site *site, const struct bound *bound, uint64_t asked,
		     uint32_t allowed)
{
	const char *sends = rdma_setting_of(site, SETTING_SEND_QUEUE);
	const char *setting = bound->setting < RDMA_SETTINGS ? rdma_setting_of(site, bound->setting) : NULL;

	if (setting)
		finding_fix(finding, NEEDS_NOBODY, "Lower the queue's length, as with %s%u.", setting, allowed / 2);
	else if (bound->limit == MAX_CQE && sends && allowed)
		finding_fix(finding, NEEDS_NOBODY, "Its length follows from those of the work queues, %sN and %sN. "
			    "Divide both by %s or more.", sends, rdma_setting_of(site, SETTING_RECEIVE_QUEUE),
			    words_number((asked + allowed - 1) / allowed));
	else
		finding_fix(finding, NEEDS_NOBODY, "Keep %s at or below %u, which ibv_query_device gives as %s. If it "
			    "grows with the number of peers, spread them over several queues.", bound->argument,
			    allowed, bound->attribute);
}

static json_t *explain_size(const struct failed_verb *failed, const struct bound *bound)
{
	uint32_t asked = failed->verb->sizes[bound->size], allowed = failed->adapter->attributes.limits[bound->limit];
	json_t *finding;

	if (bound->verb != failed->verb->name || asked <= allowed)
		return NULL;
	finding = limit_finding(failed, bound->attribute, known(allowed));
	finding_note(finding, "argument", json_text(bound->argument));
	finding_note(finding, "asked", json_count(asked));
	finding_say(finding, "It asked for a %s of %s, and the %s of %s is %s.", bound->argument,
		    words_number(asked), bound->attribute, failed->device, words_number(allowed));
	fix_size(finding, failed->event->site, bound, asked, allowed);
	return finding;
}

static json_t *explain_quota(const struct failed_verb *failed)
{
	const struct rdma_quota *quota = &failed->adapter->quota;
	const char *resource = verb_resource(failed->verb);
	json_t *finding = limit_finding(failed, resource, quota->max);

	finding_note(finding, "cgroup", json_text(quota->cgroup));
	finding_note_now(finding, "rdma.current", json_maybe(quota->current));
	finding_say(finding, "rdma.max of the cgroup %s allows %s=%s on %s now. Its other processes hold %s.",
		    quota->cgroup, resource, words_number(quota->max.value), failed->device,
		    words_number(quota->current.value));
	finding_fix(finding, NEEDS_ADMINISTRATOR, "Raise %s in the cgroup's rdma.max, or run fewer ranks on the node.",
		    resource);
	return finding;
}

/* A job's cgroup is removed when the job ends, and some firmware gives the same errno. */
static json_t *explain_used_up(const struct failed_verb *failed)
{
	json_t *finding = limit_finding(failed, "unknown", (struct maybe){});

	finding_note(finding, "cgroup", json_text(failed->event->cgroup));
	finding_say(finding, "EAGAIN comes from an rdma cgroup that allows no more of %s, or from a device that has "
			     "run out. No cgroup's limit can be read now.", verb_resource(failed->verb));
	finding_fix(finding, NEEDS_NOBODY, "While the job runs, read rdma.max in its cgroup, and 'rdma resource'. "
		    "Fewer ranks on the node help with both.");
	return finding;
}

json_t *explain_rdma_limit(const struct failed_verb *failed)
{
	uint32_t name = failed->verb->name;
	json_t *finding = NULL;

	/* Changing an object takes no new one. */
	if (failed->event->error == EAGAIN && name >= VMPIN_VERB_GET_CONTEXT && name <= VMPIN_VERB_CREATE_AH &&
	    name != VMPIN_VERB_MODIFY_QP && name != VMPIN_VERB_RESIZE_CQ)
		return failed->adapter->quota.cgroup ? explain_quota(failed) : explain_used_up(failed);
	for (size_t i = 0; failed->adapter->attributes.outcome == QUERY_DONE && !finding && i < ARRAY_SIZE(bounds); i++)
		finding = explain_size(failed, &bounds[i]);
	return finding;
}
