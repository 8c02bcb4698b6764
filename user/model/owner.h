/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of pin, and how they differ. Rules ask for a trait, never for a name. */
#ifndef VMPIN_MODEL_OWNER_H
#define VMPIN_MODEL_OWNER_H

#include "lib/util.h"

/* X(the name of the owner and of its feature in the module, members of struct owner...) */
#define OWNERS(X) \
	X("rdma", .in_vm_pin = true, .is_verbs = true, .fixes = rdma_fixes) \
	X("io_uring", .counter = COUNTER_USER, .in_vm_pin = true, .charges_huge_pages = true) \
	X("vfio", .counter = COUNTER_VM_LCK, .maps_frames = true, .may_only_read = true, \
	  .fixes = vfio_fixes) \
	X("xdp", .counter = COUNTER_USER, .says_enobufs = true) \
	X("iommufd", .counter = COUNTER_USER, .in_vm_pin = true, .may_only_read = true, \
	  .fixes = vfio_fixes) \
	X("hfi1", .in_vm_pin = true, .gives_a_share = true, .fixes = hfi1_fixes)

/* What RLIMIT_MEMLOCK is held against. */
enum counter { COUNTER_VM_PIN, COUNTER_VM_LCK, COUNTER_USER };

/* What to do when a driver says @error. An array of these ends with an empty one. */
struct error_fix {
	uint32_t error;
	const char *fix;
};

struct owner {
	const char *name;
	enum counter counter;
	bool in_vm_pin;			/* VmPin is known to count its pins */
	bool charges_huge_pages;	/* whole, however little of one is registered */
	bool gives_a_share;		/* of the limit to each context: a quarter at most */
	bool says_enobufs;		/* at the limit, and ENOMEM for a page that it cannot pin */
	bool maps_frames;		/* of a VM_PFNMAP mapping, without pinning them */
	bool may_only_read;		/* any mapping can be registered without write access */
	bool is_verbs;			/* under the rules of libibverbs and the RDMA core */
	const struct error_fix *fixes;	/* may be NULL */
};

/* Any other name, or NULL, gives an owner with no name and no traits: a driver's. */
const struct owner *owner_named(const char *name);

#endif
