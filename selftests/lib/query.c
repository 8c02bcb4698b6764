// SPDX-License-Identifier: GPL-2.0
#include "lib/query.h"

#include <errno.h>
#include <fcntl.h>
#include <netlink/genl/ctrl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/case.h"
#include "lib/must.h"

bool query_open(struct query *query)
{
	*query = (struct query){ .socket = nl_socket_alloc() };
	must(query->socket && !genl_connect(query->socket));
	query->family = genl_ctrl_resolve(query->socket, VMPIN_GENL_NAME);
	if (query->family < 0)
		query_close(query);
	return query->family >= 0;
}

void query_close(struct query *query)
{
	nl_socket_free(query->socket);
	free(query->attributes);
}

struct nl_msg *query_request(const struct query *query, enum vmpin_cmd command, pid_t pid)
{
	bool dump = (command >= VMPIN_CMD_GET_MAPS && command <= VMPIN_CMD_GET_EVENTS) ||
		    (command >= VMPIN_CMD_GET_THREADS && command <= VMPIN_CMD_GET_ORPHANS);
	struct nl_msg *request = nlmsg_alloc();

	must(request && genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, query->family, 0,
				    dump ? NLM_F_DUMP : 0, command, VMPIN_GENL_VERSION));
	must(!pid || !nla_put_u32(request, VMPIN_A_PID, pid));
	if (pid && command == VMPIN_CMD_GET_EVENTS)
		must(!nla_put_u64(request, VMPIN_A_SINCE, case_wall_ns()));
	return request;
}

void query_send(struct query *query, struct nl_msg *request)
{
	free(query->attributes);
	*query = (struct query){ .socket = query->socket, .family = query->family };
	must(nl_send_auto(query->socket, request) > 0);
	nlmsg_free(request);
}

static void take_message(struct query *query, struct nlmsghdr *message)
{
	int size = nlmsg_attrlen(message, GENL_HDRLEN);

	if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR) {
		query->ended = true;
		query->error = -*(int *)nlmsg_data(message);
	} else if (size) {
		query->attributes = realloc(query->attributes, query->size + size);
		must(query->attributes);
		memcpy(query->attributes + query->size, nlmsg_attrdata(message, GENL_HDRLEN), size);
		query->size += size;
	}
	query->interrupted |= message->nlmsg_flags & NLM_F_DUMP_INTR;
}

void query_read_part(struct query *query)
{
	struct nlmsghdr buffer[VMPIN_MAX_MESSAGE / sizeof(struct nlmsghdr)], *message;
	int size = (int)recv(nl_socket_get_fd(query->socket), buffer, sizeof(buffer), MSG_TRUNC);

	/* The socket was full, or the kernel had no memory even for its refusal. */
	if (size < 0 && (errno == ENOBUFS || errno == ENOMEM)) {
		query->ended = true;
		query->lost = true;
		query->error = errno;
		return;
	}
	must(size > 0 && size <= VMPIN_MAX_MESSAGE);
	query->parts++;
	for (message = buffer; nlmsg_ok(message, size); message = nlmsg_next(message, &size))
		take_message(query, message);
}

int query_read_rest(struct query *query)
{
	while (!query->ended)
		query_read_part(query);
	return query->error;
}

int query_ask(struct query *query, struct nl_msg *request)
{
	query_send(query, request);
	return query_read_rest(query);
}

unsigned int query_count(const struct query *query, int type)
{
	unsigned int count = 0;
	struct nlattr *item;
	int left;

	query_for_each(item, query, type, left)
		count++;
	return count;
}

struct nlattr *query_item(const struct query *query, int type)
{
	return nla_find((struct nlattr *)query->attributes, (int)query->size, type);
}

struct nlattr *nested(const struct nlattr *nest, int type)
{
	return nest ? nla_find(nla_data(nest), nla_len(nest), type) : NULL;
}

uint64_t nested_number(const struct nlattr *nest, int type)
{
	const struct nlattr *number = nested(nest, type);

	if (!number)
		fail("the reply lacks attribute %d", type);
	return nla_len(number) == sizeof(uint64_t) ? nla_get_u64(number) : nla_get_u32(number);
}

uint64_t status_number(int type)
{
	struct query query;
	uint64_t number;

	must(query_open(&query));
	must(!query_ask(&query, query_request(&query, VMPIN_CMD_GET_STATUS, 0)));
	number = nested_number(query_item(&query, VMPIN_A_STATUS), type);
	query_close(&query);
	return number;
}

int open_proof(pid_t pid)
{
	char path[sizeof("/proc/-2147483648/auxv")];

	snprintf(path, sizeof(path), "/proc/%d/auxv", pid);
	return open(path, O_RDONLY | O_CLOEXEC);
}
