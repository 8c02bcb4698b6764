// SPDX-License-Identifier: GPL-2.0
#include "lib/owner.h"

#include <errno.h>
#include <liburing.h>
#include <linux/if_xdp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/must.h"
#include "lib/process.h"
#include "lib/rdma.h"

static int region_pin(struct held *held)
{
	held->region = rdma_try_register(held->start, held->length, RDMA_WRITABLE);
	return held->region ? 0 : errno;
}

static void region_release(struct held *held)
{
	must(!ibv_dereg_mr(held->region));
}

static void region_deliver(const struct held *held, size_t offset, const char *text)
{
	rdma_write(held->region, offset, text, strlen(text) + 1);
}

const struct owner rdma_owner = {
	.name = "rdma",
	.prepare = rdma_is_present,
	.pin = region_pin,
	.release = region_release,
	.deliver = region_deliver,
};

/* Without making a ring, which would be charged to the user until some time after its close. */
static bool ring_prepare(void)
{
	return io_uring_setup(0, &(struct io_uring_params){}) == -EINVAL;
}

static void ring_close(struct held *held)
{
	io_uring_queue_exit(held->ring);
	free(held->ring);
}

static int ring_pin(struct held *held)
{
	const struct iovec buffer = { held->start, held->length };
	int error;

	held->ring = malloc(sizeof(*held->ring));
	must(held->ring && !io_uring_queue_init(1, held->ring, 0));
	error = -io_uring_register_buffers(held->ring, &buffer, 1);
	if (error)
		ring_close(held);
	return error;
}

static void ring_release(struct held *held)
{
	must(!io_uring_unregister_buffers(held->ring));
	ring_close(held);
}

static void ring_deliver(const struct held *held, size_t offset, const char *text)
{
	struct io_uring_cqe *completion;
	size_t size = strlen(text) + 1;
	int ends[2];

	must(!pipe(ends) && write(ends[1], text, size) == size);
	io_uring_prep_read_fixed(io_uring_get_sqe(held->ring), ends[0], held->start + offset, size,
				 0, 0);
	must(io_uring_submit(held->ring) == 1 && !io_uring_wait_cqe(held->ring, &completion));
	must(completion->res == size);
	io_uring_cqe_seen(held->ring, completion);
	must(!close(ends[0]) && !close(ends[1]));
}

const struct owner io_uring_owner = {
	.name = "io_uring",
	.prepare = ring_prepare,
	.pin = ring_pin,
	.release = ring_release,
	.deliver = ring_deliver,
};

static bool umem_prepare(void)
{
	int fd = socket(AF_XDP, SOCK_RAW, 0);

	return fd >= 0 && !close(fd);
}

static void umem_release(struct held *held)
{
	must(!close(held->socket));
}

static int umem_pin(struct held *held)
{
	struct xdp_umem_reg area;
	int error;

	/* Later kernels read a field from the padding. */
	memset(&area, 0, sizeof(area));
	area.addr = (uintptr_t)held->start;
	area.len = held->length;
	area.chunk_size = PAGE_BYTES;
	held->socket = socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0);
	must(held->socket >= 0);
	error = setsockopt(held->socket, SOL_XDP, XDP_UMEM_REG, &area, sizeof(area)) ? errno : 0;
	if (error)
		umem_release(held);
	return error;
}

const struct owner xdp_owner = {
	.name = "xdp",
	.whole_pages = true,
	.prepare = umem_prepare,
	.pin = umem_pin,
	.release = umem_release,
};

const struct owner *owner_named(const char *name)
{
	static const struct owner *const owners[] = {
		&rdma_owner, &io_uring_owner, &vfio_owner, &iommufd_owner, &xdp_owner, NULL
	};

	for (const struct owner *const *owner = owners; *owner; owner++)
		if (!strcmp((*owner)->name, name))
			return *owner;
	fail("no owner is named %s", name);
}

const struct owner *any_owner(void)
{
	static const struct owner *owner;

	if (!owner)
		owner = io_uring_owner.prepare() ? &io_uring_owner : &rdma_owner;
	return owner;
}

struct held *try_pin(const struct owner *owner, void *start, size_t length)
{
	struct held *held = malloc(sizeof(*held));
	int error;

	must(held);
	*held = (struct held){ .owner = owner, .start = start, .length = length };
	error = owner->pin(held);
	if (!error)
		return held;
	free(held);
	errno = error;
	return NULL;
}

struct held *must_pin(const struct owner *owner, void *start, size_t length)
{
	struct held *held = try_pin(owner, start, length);

	must(held);
	return held;
}

void release_pin(struct held *held)
{
	held->owner->release(held);
	free(held);
}
