/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_OWNER_H
#define _VMPIN_LEDGER_OWNER_H

/*
 * X(constant, name in the protocol, its feature in probe/owner/, whether all of a user's processes
 * share its limit)
 */
#define VMPIN_OWNERS(X) \
	X(RDMA, "rdma", rdma, false) \
	X(IO_URING, "io_uring", io_uring, true) \
	X(VFIO, "vfio", vfio, false) \
	X(XDP, "xdp", xdp, true) \
	X(IOMMUFD, "iommufd", iommufd, true) \
	X(HFI1, "hfi1", hfi1, false) \
	X(DRIVER, "unknown", drivers, false)

#define __VMPIN_OWNER(constant, name, feature, by_user) VMPIN_OWNER_##constant,
enum vmpin_owner { VMPIN_OWNERS(__VMPIN_OWNER) VMPIN_NR_OWNERS };

#define __VMPIN_OWNER_BIT(constant, name, feature, by_user) | (by_user) << VMPIN_OWNER_##constant
#define VMPIN_OWNERS_BY_USER (0 VMPIN_OWNERS(__VMPIN_OWNER_BIT))

#endif
