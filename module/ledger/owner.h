/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_OWNER_H
#define _VMPIN_LEDGER_OWNER_H

/*
 * X(constant, name in the protocol, its feature in probe/owner/, whether all of a user's processes
 * share its limit, whether VmPin may count it)
 */
#define VMPIN_OWNERS(X) \
	X(RDMA, "rdma", rdma, false, true) \
	X(IO_URING, "io_uring", io_uring, true, true) \
	X(VFIO, "vfio", vfio, false, false) \
	X(XDP, "xdp", xdp, true, false) \
	X(IOMMUFD, "iommufd", iommufd, true, true) \
	X(HFI1, "hfi1", hfi1, false, true) \
	X(DRIVER, "unknown", drivers, false, true)

#define __VMPIN_OWNER(constant, ...) VMPIN_OWNER_##constant,
enum vmpin_owner { VMPIN_OWNERS(__VMPIN_OWNER) VMPIN_NR_OWNERS };

#define __VMPIN_BY_USER(constant, name, feature, by_user, ...) | (by_user) << VMPIN_OWNER_##constant
#define VMPIN_OWNERS_BY_USER (0 VMPIN_OWNERS(__VMPIN_BY_USER))
#define __VMPIN_CHARGED(constant, name, feature, by_user, charged) | (charged) << VMPIN_OWNER_##constant
#define VMPIN_OWNERS_IN_VM_PIN (0 VMPIN_OWNERS(__VMPIN_CHARGED))

#endif
