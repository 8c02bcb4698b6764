/* SPDX-License-Identifier: GPL-2.0 */
/* rdma.fault, from the error counters of the node's ports. */
#ifndef VMPIN_DIAGNOSE_RDMA_PORT_ERRORS_H
#define VMPIN_DIAGNOSE_RDMA_PORT_ERRORS_H

#include "diagnose/finding.h"

/* Adds a finding if a counter rose while a job failed. @before and @after are from node_port_errors(). */
void diagnose_port_errors(const struct node *node, const struct events *events, const json_t *before,
			  const json_t *after, json_t *findings);

#endif
