// SPDX-License-Identifier: GPL-2.0
#include "lib/rdma.h"

#include <glob.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/must.h"
#include "lib/process.h"

#define PORT 1
#define ROCE_IPV4_GID 1

/* Not by libibverbs, which would then refuse a later ibv_fork_init(). */
bool rdma_is_present(void)
{
	glob_t devices;
	bool present = !glob("/dev/infiniband/uverbs*", 0, NULL, &devices);

	globfree(&devices);
	return present;
}

static int marks_a_registration(void)
{
	char *page = map_pages(1);
	pid_t child;

	must(!ibv_fork_init());
	rdma_register(page, PAGE_BYTES);
	child = fork();
	if (!child)
		_exit(!!msync(page, PAGE_BYTES, MS_ASYNC));
	return wait_for(child);
}

bool rdma_has_fork_safe_mode(void)
{
	pid_t child = fork();

	if (!child)
		_exit(marks_a_registration());
	return wait_for(child) == 1;
}

struct ibv_pd *rdma_domain(void)
{
	static struct ibv_pd *domain;
	struct ibv_context *context;
	struct ibv_device **devices;

	if (domain)
		return domain;
	devices = ibv_get_device_list(NULL);
	must(devices && devices[0]);
	context = ibv_open_device(devices[0]);
	must(context);
	ibv_free_device_list(devices);
	domain = ibv_alloc_pd(context);
	must(domain);
	return domain;
}

struct ibv_mr *rdma_try_register(const void *address, size_t length, unsigned int access)
{
	/* The function, not the macro, so that stacks show the name that users know. */
	return (ibv_reg_mr)(rdma_domain(), (void *)address, length, (int)access);
}

struct ibv_mr *rdma_register(void *address, size_t length)
{
	struct ibv_mr *region = rdma_try_register(address, length, RDMA_WRITABLE);

	must(region);
	return region;
}

static struct ibv_ah_attr own_address(struct ibv_context *context)
{
	struct ibv_ah_attr address = { .port_num = PORT };
	struct ibv_port_attr port;

	must(!ibv_query_port(context, PORT, &port));
	address.dlid = port.lid;
	if (port.link_layer == IBV_LINK_LAYER_ETHERNET) {
		address.is_global = 1;
		address.grh.sgid_index = ROCE_IPV4_GID;
		address.grh.hop_limit = 1;
		must(!ibv_query_gid(context, PORT, ROCE_IPV4_GID, &address.grh.dgid));
	}
	return address;
}

static void connect_to_itself(struct ibv_qp *pair)
{
	struct ibv_qp_attr state = {
		.port_num = PORT,
		.qp_access_flags = RDMA_WRITABLE,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = pair->qp_num,
		.ah_attr = own_address(pair->context),
		.timeout = 18,
		.retry_cnt = 7,
	};

	state.qp_state = IBV_QPS_INIT;
	must(!ibv_modify_qp(pair, &state, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			    IBV_QP_ACCESS_FLAGS));
	state.qp_state = IBV_QPS_RTR;
	must(!ibv_modify_qp(pair, &state, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
			    IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
			    IBV_QP_MIN_RNR_TIMER));
	state.qp_state = IBV_QPS_RTS;
	must(!ibv_modify_qp(pair, &state, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			    IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
}

struct ibv_qp *rdma_loopback(void)
{
	struct ibv_cq *queue = ibv_create_cq(rdma_domain()->context, 2, NULL, NULL, 0);
	struct ibv_qp_init_attr shape = {
		.qp_type = IBV_QPT_RC,
		.send_cq = queue,
		.recv_cq = queue,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
	};
	struct ibv_qp *pair;

	must(queue);
	pair = ibv_create_qp(rdma_domain(), &shape);
	must(pair);
	connect_to_itself(pair);
	return pair;
}

void rdma_write(const struct ibv_mr *target, size_t offset, const void *data, size_t length)
{
	char *copy = map_pages((length + PAGE_BYTES - 1) / PAGE_BYTES);
	struct ibv_mr *source = rdma_register(memcpy(copy, data, length), length);
	struct ibv_sge piece = { .addr = (uintptr_t)copy, .length = length, .lkey = source->lkey };
	struct ibv_send_wr *refused, request = {
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.sg_list = &piece,
		.num_sge = 1,
		.wr.rdma.remote_addr = (uintptr_t)target->addr + offset,
		.wr.rdma.rkey = target->rkey,
	};
	struct ibv_qp *pair = rdma_loopback();
	struct ibv_cq *queue = pair->send_cq;
	struct ibv_wc completion;
	int completed;

	must(!ibv_post_send(pair, &request, &refused));
	while (!(completed = ibv_poll_cq(queue, 1, &completion)))
		usleep(1000);
	must(completed == 1 && completion.status == IBV_WC_SUCCESS);

	must(!ibv_destroy_qp(pair) && !ibv_destroy_cq(queue) && !ibv_dereg_mr(source));
	must(!munmap(copy, length));
}
