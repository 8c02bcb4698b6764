/* SPDX-License-Identifier: GPL-2.0 */
/* The real owners of pins behind one interface, so that one case can run against each. */
#ifndef SELFTESTS_OWNER_H
#define SELFTESTS_OWNER_H

#include <stdbool.h>
#include <stddef.h>

struct held {
	const struct owner *owner;
	char *start;
	size_t length;
	union {
		struct ibv_mr *region;
		struct io_uring *ring;
		unsigned long device_address;
		int socket;
	};
};

struct owner {
	const char *name;
	bool whole_pages;
	/* Sets the node up for it. False if this node cannot have it. */
	bool (*prepare)(void);
	/* 0 or an errno. */
	int (*pin)(struct held *held);
	void (*release)(struct held *held);
	/* Has the device write text, with its NUL, to the pinned pages. NULL if it cannot. */
	void (*deliver)(const struct held *held, size_t offset, const char *text);
};

extern const struct owner rdma_owner, io_uring_owner, vfio_owner, iommufd_owner, xdp_owner;

#define REQUIRE_OWNER(owner) do {					\
	REQUIRE_MODULE();						\
	REQUIRE((owner)->prepare(), "needs that owner's device");	\
} while (0)

const struct owner *owner_named(const char *name);

/* For a case to which the owner is no matter: io_uring, or RDMA where the kernel has none. */
const struct owner *any_owner(void);

/* Writable. NULL, with errno, if it is refused. */
struct held *try_pin(const struct owner *owner, void *start, size_t length);
struct held *must_pin(const struct owner *owner, void *start, size_t length);

/* The kernel may finish it later. */
void release_pin(struct held *held);

#endif
