/* SPDX-License-Identifier: GPL-2.0 */
/* The names under which communication libraries take an RDMA setting. */
#ifndef VMPIN_DIAGNOSE_RDMA_SETTING_H
#define VMPIN_DIAGNOSE_RDMA_SETTING_H

#include "model/stack.h"

enum rdma_setting { SETTING_GID_INDEX, SETTING_SEND_QUEUE, SETTING_RECEIVE_QUEUE, SETTING_MTU, RDMA_SETTINGS };

/* Returns text such as "UCX_IB_GID_INDEX=", to put before a value. NULL if the caller has no such setting. */
const char *rdma_setting_of(const struct site *site, enum rdma_setting setting);

#endif
