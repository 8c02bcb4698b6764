// SPDX-License-Identifier: GPL-2.0
#include "output/prometheus.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/escape.h"
#include "model/cause.h"

static const char *label(const char *text)
{
	char *quoted, *end;
	const char *result;

	text = escape(text ?: "");
	quoted = xzalloc(2 * strlen(text) + 1);
	for (end = quoted; *text; text++) {
		if (*text == '"' || *text == '\\')
			*end++ = '\\';
		*end++ = *text;
	}
	result = scratch("%s", quoted);
	free(quoted);
	return result;
}

static void heading(FILE *to, const char *name, const char *help)
{
	fprintf(to, "# HELP vmpin_%s %s\n# TYPE vmpin_%s %s\n", name, help, name,
		strstr(name, "_total") ? "counter" : "gauge");
}

static void metric(FILE *to, const char *name, struct maybe value, const char *help)
{
	if (!value.known)
		return;
	heading(to, name, help);
	fprintf(to, "vmpin_%s %" PRIu64 "\n", name, value.value);
}

static void print_module(const struct module_status *module, FILE *to)
{
	metric(to, "pinned_bytes", known(module->node_recorded),
	       "Pinned memory in the ledger. A page counts once for each pin on it.");
	metric(to, "kernel_pinned_bytes", known(module->node_pinned),
	       "The same by the kernel's own count, direct I/O included.");
	metric(to, "events", known(module->events), "Events held by the module.");
	metric(to, "events_lost_total", known(module->events_lost),
	       "Failures evicted or never recorded.");
	metric(to, "details_lost_total", known(module->details_lost),
	       "Pins, marks, holes and stacks dropped.");
	metric(to, "state_bytes", known(module->state_bytes), "Memory for pins, marks and holes.");
	metric(to, "state_limit_bytes", known(module->state_limit), "The limit on that memory.");
	metric(to, "evidence_bytes", known(module->evidence_bytes), "Memory for events.");
	metric(to, "evidence_limit_bytes", known(module->evidence_limit),
	       "The limit on that memory.");

	heading(to, "probe_failed", "Whether a feature's probes could not attach.");
	array_for_each(feature, &module->features)
		fprintf(to, "vmpin_probe_failed{feature=\"%s\"} %d\n", label(feature->name),
			feature->state == VMPIN_FEATURE_OFF);
	heading(to, "probe_missed_total", "Calls that a feature's probes skipped.");
	array_for_each(feature, &module->features)
		fprintf(to, "vmpin_probe_missed_total{feature=\"%s\"} %" PRIu64 "\n",
			label(feature->name), feature->missed);
}

static void print_ports(const struct node *node, FILE *to)
{
	heading(to, "rdma_port_active", "Whether an RDMA port is active.");
	array_for_each(port, &node->ports)
		fprintf(to, "vmpin_rdma_port_active{device=\"%s\",port=\"%u\"} %d\n",
			label(port->device), port->number, !strcmp(port->state ?: "", "ACTIVE"));
	heading(to, "rdma_port_waits_for_manager", "Whether a port waits for a subnet manager.");
	array_for_each(port, &node->ports)
		fprintf(to, "vmpin_rdma_port_waits_for_manager{device=\"%s\",port=\"%u\"} %d\n",
			label(port->device), port->number, port_waits_for_manager(port));
}

void prometheus_print(const struct node *node, FILE *to)
{
	metric(to, "module_loaded", known(!!node->module), "Whether the module answers.");
	if (node->module)
		print_module(node->module, to);
	metric(to, "fork_copies_pins", node->copies_pins, "Whether fork copies pinned pages.");
	metric(to, "ptrace_scope", node->ptrace_scope, "The sysctl kernel.yama.ptrace_scope.");
	metric(to, "overcommit_memory", node->overcommit_memory,
	       "The sysctl vm.overcommit_memory.");
	metric(to, "max_mappings", node->max_map_count, "The sysctl vm.max_map_count.");
	if (node->ports.count)
		print_ports(node, to);
}

/* Prints every cause, even at zero, so that a cause's first failure shows as an increase. */
static void print_failures(const json_t *totals, FILE *to)
{
	heading(to, "failures_total", "Failures that were errors or warnings, since the module was loaded.");
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		fprintf(to, "vmpin_failures_total{cause=\"%s\"} %" PRIu64 "\n", cause_name(cause),
			(uint64_t)json_get_number(totals, cause_name(cause)));
}

void prometheus_print_survey(const struct prometheus_survey *survey, FILE *to)
{
	metric(to, "orphaned_bytes", survey->orphaned, "Pinned memory whose process has gone.");
	metric(to, "stale_bytes", survey->stale, "Pinned memory that is no longer at its address.");
	if (survey->failures)
		print_failures(survey->failures, to);
}
