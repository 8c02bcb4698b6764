// SPDX-License-Identifier: GPL-2.0
#include "source/verbs.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/child.h"

#define PATIENCE_NS (5 * NSEC_PER_SEC)

/* This is struct ibv_device_attr, with room for the members that follow. */
struct device_attr {
	char fw_ver[64];
	uint64_t guids_and_page_sizes[4];
	uint32_t ids[3], max_qp, max_qp_wr, flags, max_sge, max_sge_rd, max_cq, max_cqe, max_mr, max_pd;
	uint32_t max_qp_rd_atom, max_ee_rd_atom, max_res_rd_atom, max_qp_init_rd_atom;
	uint32_t unused[13], max_srq, max_srq_wr, max_srq_sge, rest[16];
};

/* This is struct ibv_port_attr, in the same way. */
struct port_attr {
	uint32_t state, max_mtu, active_mtu, rest[32];
};

struct question {
	const char *device;
	uint32_t port;
};

void *verbs_function(const char *name)
{
	void *library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_GLOBAL);

	return library ? dlsym(library, name) : NULL;
}

void *verbs_open(const char *device, const char **problem)
{
	void **(*list)(int *count) = verbs_function("ibv_get_device_list"), **found, *context;
	const char *(*name_of)(void *device) = verbs_function("ibv_get_device_name");
	void *(*open_device)(void *device) = verbs_function("ibv_open_device");

	if (!list) {
		*problem = dlerror();
		errno = ELIBACC;
		return NULL;
	}
	for (found = list(NULL); found && *found; found++) {
		if (strcmp(name_of(*found), device) != 0)
			continue;
		context = open_device(*found);
		*problem = scratch("opening it: %m");
		return context;
	}
	*problem = "libibverbs has no provider for it";
	errno = ENOPKG;
	return NULL;
}

static void query_in_child(const void *context)
{
	int (*query_port)(void *context, uint8_t port, void *attr) = verbs_function("ibv_query_port");
	int (*query_device)(void *context, void *attr) = verbs_function("ibv_query_device");
	const struct question *question = context;
	struct adapter_attributes reply = {};
	struct device_attr device;
	struct port_attr port;
	const char *problem;
	void *opened = verbs_open(question->device, &problem);

	if (!opened && errno == ENOPKG)
		reply.outcome = QUERY_HAS_NO_PROVIDER;
	if (opened && !query_device(opened, &device))
		reply = (struct adapter_attributes){ .outcome = QUERY_DONE, .limits = {
			[MAX_QP_WR] = device.max_qp_wr, [MAX_SGE] = device.max_sge, [MAX_CQE] = device.max_cqe,
			[MAX_QP_RD_ATOM] = device.max_qp_rd_atom,
			[MAX_QP_INIT_RD_ATOM] = device.max_qp_init_rd_atom,
			[MAX_SRQ_WR] = device.max_srq_wr, [MAX_SRQ_SGE] = device.max_srq_sge,
		} };
	if (opened && question->port && !query_port(opened, question->port, &port))
		reply.mtu = 128U << port.active_mtu;
	child_send(PARENT_SOCKET, &reply, sizeof(reply));
}

struct adapter_attributes verbs_query(const char *device, uint32_t port)
{
	struct adapter_attributes attributes = {};
	struct child asker;
	void *reply = NULL;
	ssize_t size;

	if (!child_start(&asker, query_in_child, &(struct question){ device, port }))
		return attributes;
	size = child_receive(asker.socket, monotonic_ns() + PATIENCE_NS, &reply);
	if (size == sizeof(attributes))
		memcpy(&attributes, reply, sizeof(attributes));
	child_stop(&asker, size == -ETIMEDOUT);
	free(reply);
	return attributes;
}
