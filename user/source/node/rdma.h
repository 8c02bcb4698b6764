/* SPDX-License-Identifier: GPL-2.0 */
/* What the RDMA subsystem says of itself. rdma.c also has the ports and device names of node.h. */
#ifndef VMPIN_SOURCE_NODE_RDMA_H
#define VMPIN_SOURCE_NODE_RDMA_H

#include "lib/maybe.h"

/* "copy-on-fork" of `rdma system`. Unknown unless ib_core is loaded. */
struct maybe rdma_copies_pins(void);

#endif
