/* SPDX-License-Identifier: GPL-2.0 */
/* The node's status in Prometheus's text format, for node_exporter's textfile collector. */
#ifndef VMPIN_OUTPUT_PROMETHEUS_H
#define VMPIN_OUTPUT_PROMETHEUS_H

#include <stdio.h>

#include "model/node.h"

void prometheus_print(const struct node *node, FILE *to);

#endif
