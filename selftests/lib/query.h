/* SPDX-License-Identifier: GPL-2.0 */
/* Requests straight to the module, for tests that must see or break the protocol itself. */
#ifndef SELFTESTS_QUERY_H
#define SELFTESTS_QUERY_H

#include <netlink/genl/genl.h>
#include <stdbool.h>
#include <stdint.h>

#include "uapi/vmpin.h"

struct query {
	struct nl_sock *socket;
	int family;

	/* The reply to the last request, so far. */
	bool ended;
	bool interrupted;		/* NLM_F_DUMP_INTR */
	bool lost;			/* the error is the socket's, and no reply came */
	int error;			/* an errno, or 0 */
	unsigned int parts;
	char *attributes;		/* those of all its messages, end to end */
	size_t size;
};

/* False if the module is not loaded. */
bool query_open(struct query *query);
void query_close(struct query *query);

/*
 * With the flags that the command needs, and a PID attribute unless pid is 0. A request for the
 * events of a pid leaves out those from before the case.
 */
struct nl_msg *query_request(const struct query *query, enum vmpin_cmd command, pid_t pid);

/* Frees the request. */
void query_send(struct query *query, struct nl_msg *request);
void query_read_part(struct query *query);

/* Both read to the end of the reply, and return its error. */
int query_read_rest(struct query *query);
int query_ask(struct query *query, struct nl_msg *request);

#define query_for_each(item, query, type, left)						\
	nla_for_each_attr(item, (struct nlattr *)(query)->attributes, (int)(query)->size, left) \
		if (nla_type(item) == (type))

unsigned int query_count(const struct query *query, int type);

/* Both give the first of that type, or NULL. */
struct nlattr *query_item(const struct query *query, int type);
struct nlattr *nested(const struct nlattr *nest, int type);

/* Of 32 or 64 bits. Fails the test if it is absent. */
uint64_t nested_number(const struct nlattr *nest, int type);

/* One of enum vmpin_status_attr, as the calling process is told it. */
uint64_t status_number(int type);

/* An open /proc/PID/auxv, or -1. */
int open_proof(pid_t pid);

#endif
