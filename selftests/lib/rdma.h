/* SPDX-License-Identifier: GPL-2.0 */
/* Verbs on the node's first RDMA device. Call ibv_fork_init() first for fork-safe mode. */
#ifndef SELFTESTS_RDMA_H
#define SELFTESTS_RDMA_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define RDMA_WRITABLE (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

bool rdma_is_present(void);
/* From version 51, libibverbs marks nothing on a kernel that copies pinned pages at fork. */
bool rdma_has_fork_safe_mode(void);
struct ibv_pd *rdma_domain(void);

/* Writable. Fails the test if it is refused. */
struct ibv_mr *rdma_register(void *address, size_t length);

/* NULL, with errno, if it is refused. */
struct ibv_mr *rdma_try_register(const void *address, size_t length, unsigned int access);

/* A queue pair that is connected to itself. */
struct ibv_qp *rdma_loopback(void);

/* Has the device write data to the pages that target pinned, and waits for the completion. */
void rdma_write(const struct ibv_mr *target, size_t offset, const void *data, size_t length);

#endif
