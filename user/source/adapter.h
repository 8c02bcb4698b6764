/* SPDX-License-Identifier: GPL-2.0 */
/* Reads what sysfs, /dev and the cgroups say of an RDMA device. Results are in the arena. */
#ifndef VMPIN_SOURCE_ADAPTER_H
#define VMPIN_SOURCE_ADAPTER_H

#include "model/adapter.h"
#include "model/event.h"

/* Gives each wanted event of a failed RDMA call its adapter. */
void adapters_read(struct events *events);
/* Returns why the caller cannot open the device's node, or NULL. */
const char *adapter_obstacle(const char *device);

#endif
