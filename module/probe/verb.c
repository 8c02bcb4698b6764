// SPDX-License-Identifier: GPL-2.0
/*
 * Read a verbs command from the system call itself, which vendors cannot change. Only the arguments
 * that decide a failure are kept: no keys, and no sequence numbers.
 */
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "probe/verb.h"

#define MAX_ATTRIBUTES	32

/* These numbers are part of the uverbs interface, but older kernels' headers lack their names. */
enum { METHOD_CREATE = 0, METHOD_GET_CONTEXT = 3, METHOD_QUERY_GID = 6 };
enum { ATTR_GID_PORT, ATTR_GID_INDEX };
enum { ATTR_CQ_CQE = 1, ATTR_SRQ_MAX_WR = 5, ATTR_SRQ_MAX_SGE, ATTR_QP_CAP = 8 };

#define PLAIN(name)		IB_USER_VERBS_CMD_##name
#define EXTENDED(name)		(IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name)
#define METHOD(object, method)	(VMPIN_VERB_METHOD | UVERBS_OBJECT_##object << 16 | (method))
#define SIZES(type, first, number) \
	.offset = offsetof(struct ib_uverbs_##type, first), .count = (number)

/* A command's sizes are @count words at @offset in its body, or in its attributes from @attribute on. */
static const struct command {
	u32 number;
	u8 name, offset, attribute, count;
} commands[] = {
	{ PLAIN(GET_CONTEXT), VMPIN_VERB_GET_CONTEXT },
	{ METHOD(DEVICE, METHOD_GET_CONTEXT), VMPIN_VERB_GET_CONTEXT },
	{ METHOD(DEVICE, METHOD_QUERY_GID), VMPIN_VERB_QUERY_GID },
	{ PLAIN(ALLOC_PD), VMPIN_VERB_ALLOC_PD },
	{ PLAIN(ALLOC_MW), VMPIN_VERB_ALLOC_MW },
	{ PLAIN(CREATE_CQ), VMPIN_VERB_CREATE_CQ, SIZES(create_cq, cqe, 1) },
	{ EXTENDED(CREATE_CQ), VMPIN_VERB_CREATE_CQ, SIZES(ex_create_cq, cqe, 1) },
	{ METHOD(CQ, METHOD_CREATE), VMPIN_VERB_CREATE_CQ, .attribute = ATTR_CQ_CQE, .count = 1 },
	{ PLAIN(RESIZE_CQ), VMPIN_VERB_RESIZE_CQ, SIZES(resize_cq, cqe, 1) },
	{ PLAIN(CREATE_QP), VMPIN_VERB_CREATE_QP, SIZES(create_qp, max_send_wr, 5) },
	{ EXTENDED(CREATE_QP), VMPIN_VERB_CREATE_QP, SIZES(ex_create_qp, max_send_wr, 5) },
	{ METHOD(QP, METHOD_CREATE), VMPIN_VERB_CREATE_QP, .attribute = ATTR_QP_CAP, .count = 5 },
	{ PLAIN(CREATE_SRQ), VMPIN_VERB_CREATE_SRQ, SIZES(create_srq, max_wr, 2) },
	{ PLAIN(CREATE_XSRQ), VMPIN_VERB_CREATE_SRQ, SIZES(create_xsrq, max_wr, 2) },
	{ METHOD(SRQ, METHOD_CREATE), VMPIN_VERB_CREATE_SRQ, .attribute = ATTR_SRQ_MAX_WR, .count = 2 },
	{ PLAIN(MODIFY_QP), VMPIN_VERB_MODIFY_QP },
	{ EXTENDED(MODIFY_QP), VMPIN_VERB_MODIFY_QP },
	{ PLAIN(CREATE_AH), VMPIN_VERB_CREATE_AH },
};

/* A command has a body, or if it is a method of ioctl, attributes. */
struct request {
	u64 body;
	struct vmpin_method method;
};

static bool read_write(struct vmpin_verb *verb, struct request *request, u64 address)
{
	request->body = address + sizeof(struct ib_uverbs_cmd_hdr);
	if (!vmpin_fetch(&verb->command, address))
		return false;
	if (verb->command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		request->body += sizeof(struct ib_uverbs_ex_cmd_hdr);
	return true;
}

bool vmpin_method_read(struct vmpin_method *method, u64 address)
{
	struct ib_uverbs_ioctl_hdr header;
	struct ib_uverbs_attr attr;
	unsigned int i;

	if (!vmpin_fetch(&header, address))
		return false;
	*method = (struct vmpin_method){ .object = header.object_id, .number = header.method_id };
	for (i = 0; i < min_t(u16, header.num_attrs, MAX_ATTRIBUTES); i++) {
		if (!vmpin_fetch(&attr, address + sizeof(header) + i * sizeof(attr)))
			return false;
		if (attr.attr_id >= ARRAY_SIZE(method->attributes))
			continue;
		method->attributes[attr.attr_id] = attr.len == sizeof(u32) ? *(u32 *)&attr.data : attr.data;
		method->present |= BIT(attr.attr_id);
	}
	return true;
}

static bool read_ioctl(struct vmpin_verb *verb, struct request *request, u64 address)
{
	if (!vmpin_method_read(&request->method, address) || request->method.object == UVERBS_OBJECT_MR)
		return false;
	verb->command = VMPIN_VERB_METHOD | request->method.object << 16 | request->method.number;
	if (verb->command == METHOD(DEVICE, UVERBS_METHOD_INVOKE_WRITE)) {
		verb->command = request->method.attributes[UVERBS_ATTR_WRITE_CMD];
		request->body = request->method.attributes[UVERBS_ATTR_CORE_IN];
	}
	return true;
}

static void read_sizes(struct vmpin_verb *verb, const struct command *command,
		       const struct request *request)
{
	/* The five sizes of a queue pair are one attribute, which points to them. */
	u64 first = command->attribute ? request->method.attributes[ATTR_QP_CAP] : request->body + command->offset;
	unsigned int i;

	for (i = 0; i < command->count; i++) {
		if (command->attribute && command->attribute != ATTR_QP_CAP)
			verb->sizes[i] = request->method.attributes[command->attribute + i];
		else if (!vmpin_fetch(&verb->sizes[i], first + i * sizeof(u32)))
			verb->sizes[i] = 0;
	}
}

static void read_modify_qp(struct vmpin_verb *verb, u64 body)
{
	struct ib_uverbs_modify_qp qp;

	if (!vmpin_fetch(&qp, body))
		return;
	verb->mask = qp.attr_mask;
	verb->port = qp.attr_mask & VMPIN_QP_ADDRESS ? qp.dest.port_num : qp.port_num;
	verb->pkey_index = qp.pkey_index;
	verb->mtu = qp.path_mtu;
	verb->sizes[0] = qp.attr_mask & VMPIN_QP_READS_OUT ? qp.max_rd_atomic : 0;
	verb->sizes[1] = qp.attr_mask & VMPIN_QP_READS_IN ? qp.max_dest_rd_atomic : 0;
	if (!(qp.attr_mask & VMPIN_QP_ADDRESS))
		return;
	verb->is_global = qp.dest.is_global;
	verb->gid_index = qp.dest.sgid_index;
	memcpy(verb->peer, qp.dest.dgid, sizeof(verb->peer));
}

static void read_create_ah(struct vmpin_verb *verb, u64 body)
{
	struct ib_uverbs_ah_attr address;

	if (!vmpin_fetch(&address, body + offsetof(struct ib_uverbs_create_ah, attr)))
		return;
	verb->mask = VMPIN_QP_ADDRESS;
	verb->port = address.port_num;
	verb->is_global = address.is_global;
	verb->gid_index = address.grh.sgid_index;
	memcpy(verb->peer, address.grh.dgid, sizeof(verb->peer));
}

bool vmpin_verb_read(struct vmpin_verb *verb)
{
	const struct command *command;
	struct request request = {};
	struct vmpin_syscall call;

	*verb = (struct vmpin_verb){};
	vmpin_arch_syscall(&call);
	if (!(vmpin_arch_syscall_nr() == __NR_ioctl ? read_ioctl(verb, &request, call.arg[2]) :
						      read_write(verb, &request, call.arg[1])) ||
	    verb->command == PLAIN(REG_MR) || verb->command == PLAIN(REREG_MR))
		return false;
	for (command = commands; command < commands + ARRAY_SIZE(commands); command++) {
		if (command->number != verb->command)
			continue;
		verb->name = command->name;
		read_sizes(verb, command, &request);
	}
	if (verb->name == VMPIN_VERB_MODIFY_QP) {
		read_modify_qp(verb, request.body);
	} else if (verb->name == VMPIN_VERB_CREATE_AH) {
		read_create_ah(verb, request.body);
	} else if (verb->name == VMPIN_VERB_QUERY_GID) {
		verb->mask = VMPIN_QP_ADDRESS;
		verb->is_global = true;
		verb->port = request.method.attributes[ATTR_GID_PORT];
		verb->gid_index = request.method.attributes[ATTR_GID_INDEX];
	}
	return true;
}
