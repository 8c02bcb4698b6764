/* SPDX-License-Identifier: GPL-2.0 */
/* An owner is a kernel subsystem that pins pages. Rules test an owner's traits, never its name. */
#ifndef VMPIN_MODEL_OWNER_H
#define VMPIN_MODEL_OWNER_H

#include "lib/util.h"

/* Each row has the owner's name, which is also its feature in the module, and its traits. */
#define OWNERS(X) \
	X("rdma", .in_vm_pin = true, .is_verbs = true, .fixes = rdma_fixes) \
	X("io_uring", .counter = COUNTER_USER, .in_vm_pin = true, .charges_huge_pages = true) \
	X("vfio", .counter = COUNTER_VM_LCK, .maps_frames = true, .may_only_read = true, \
	  .fixes = vfio_fixes) \
	X("xdp", .counter = COUNTER_USER, .says_enobufs = true) \
	X("iommufd", .counter = COUNTER_USER, .in_vm_pin = true, .may_only_read = true, \
	  .fixes = vfio_fixes) \
	X("hfi1", .in_vm_pin = true, .gives_a_share = true, .fixes = hfi1_fixes)

/* Names the counter that the kernel compares with RLIMIT_MEMLOCK. */
enum counter { COUNTER_VM_PIN, COUNTER_VM_LCK, COUNTER_USER };

/* Gives the advice for a driver that returns @error. An array of fixes ends with an empty entry. */
struct error_fix {
	uint32_t error;
	const char *fix;
};

struct owner {
	const char *name;
	enum counter counter;
	bool in_vm_pin;			/* VmPin counts this owner's pins */
	bool charges_huge_pages;	/* a partly registered huge page is charged whole */
	bool gives_a_share;		/* a context gets at most a quarter of the limit */
	bool says_enobufs;		/* ENOBUFS means the limit; ENOMEM, an unpinnable page */
	bool maps_frames;		/* VM_PFNMAP memory is accepted without being pinned */
	bool may_only_read;		/* any mapping can be registered without write access */
	bool is_verbs;			/* libibverbs and the RDMA core make the registrations */
	const struct error_fix *fixes;	/* may be NULL */
};

/* For NULL or an unknown name, such as a driver's, returns an owner with no name and no traits. */
const struct owner *owner_named(const char *name);

#endif
