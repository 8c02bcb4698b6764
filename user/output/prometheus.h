/* SPDX-License-Identifier: GPL-2.0 */
/* The node's status in Prometheus's text format, for node_exporter's textfile collector. */
#ifndef VMPIN_OUTPUT_PROMETHEUS_H
#define VMPIN_OUTPUT_PROMETHEUS_H

#include <stdio.h>

#include "lib/json.h"
#include "model/node.h"

/* The survey holds the metrics that the module's status does not give. */
struct prometheus_survey {
	struct maybe orphaned, stale;
	const json_t *failures;		/* totals by cause, or NULL if they are unknown */
};

void prometheus_print_survey(const struct prometheus_survey *survey, FILE *to);
void prometheus_print(const struct node *node, FILE *to);

#endif
