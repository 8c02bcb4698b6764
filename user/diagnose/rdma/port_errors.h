/* SPDX-License-Identifier: GPL-2.0 */
/* rdma.fault, from the error counters of the node's ports. */
#ifndef VMPIN_DIAGNOSE_RDMA_PORT_ERRORS_H
#define VMPIN_DIAGNOSE_RDMA_PORT_ERRORS_H

#include "diagnose/finding.h"

/* Adds a finding if a counter rose while a job failed. */
void diagnose_port_errors(const struct node *node, const struct events *events, const struct port_errors *before,
			  const struct port_errors *after, json_t *findings);

#endif
