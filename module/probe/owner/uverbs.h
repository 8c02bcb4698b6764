/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_OWNER_UVERBS_H
#define _VMPIN_PROBE_OWNER_UVERBS_H

#include <rdma/ib_user_ioctl_verbs.h>

#include "ledger/pin.h"

#define VMPIN_UVERBS_WRITE (IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_REMOTE_WRITE | \
			    IB_UVERBS_ACCESS_REMOTE_ATOMIC | IB_UVERBS_ACCESS_MW_BIND)

/* Fill in the registration that the current system call asks for. An unknown length stays 0. */
void vmpin_uverbs_describe(struct vmpin_pin_request *pin);

#endif
