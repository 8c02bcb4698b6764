// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>

#include "cmd/answer.h"
#include "diagnose/counters.h"
#include "model/pins.h"
#include "model/words.h"
#include "output/terminal.h"
#include "output/prometheus.h"
#include "output/text.h"
#include "source/adapter.h"
#include "source/enrich.h"
#include "source/node.h"
#include "source/state.h"
#include "source/verbs.h"

/* A scrape waits this long for another one to finish counting. */
#define LOCK_WAIT_MS 30000

static const char *state_name(const struct feature *feature)
{
	static const char *const names[] = VMPIN_FEATURE_STATE_NAMES;

	return feature->state < ARRAY_SIZE(names) ? names[feature->state] : "unknown";
}

static json_t *json_feature(const struct feature *feature)
{
	return json_pack("{so,ss,so,so,so,so}",
			 "name", json_text(feature->name),
			 "state", state_name(feature),
			 "provider", json_text(feature->provider),
			 "symbol", json_text(feature->symbol),
			 "errno", json_text(feature->error ? words_errno(feature->error) : NULL),
			 "missed", json_count(feature->missed));
}

static json_t *json_module(const struct module_status *module)
{
	json_t *features = json_array(), *unread = json_array();

	array_for_each(dump, &module->unread)
		json_array_append_new(unread, json_pack("{so,so,so,so,so}",
							"pid", dump->pid ? json_count(dump->pid) : json_null(),
							"uid", json_count(dump->uid),
							"comm", json_text(dump->comm),
							"socket", json_count(dump->socket),
							"time", json_time(dump->time)));
	array_for_each(feature, &module->features)
		json_array_append_new(features, json_feature(feature));
	return json_pack("{si,so,sb,so,so,so,so,so,so,so,so,so,so}",
			 "protocol", VMPIN_GENL_VERSION,
			 "loaded", json_time(module->loaded),
			 "whole_node", module->sees_all,
			 "features", features,
			 "unread_dumps", unread,
			 "events", json_count(module->events),
			 "events_lost", json_count(module->events_lost),
			 "details_lost", json_count(module->details_lost),
			 "task_bytes", json_count(module->task_bytes),
			 "state_bytes", json_count(module->state_bytes),
			 "state_limit", json_count(module->state_limit),
			 "evidence_bytes", json_count(module->evidence_bytes),
			 "evidence_limit", json_count(module->evidence_limit));
}

static json_t *json_policy(const struct node *node)
{
	return json_pack("{so,so,so,so,so,so,so,so,so,so}",
			 "copy_on_fork", node->copies_pins.known ?
				 json_boolean(node->copies_pins.value) : json_null(),
			 "vm.overcommit_memory", json_maybe(node->overcommit_memory),
			 "CommitLimit", json_maybe(node->commit_limit),
			 "Committed_AS", json_maybe(node->committed),
			 "vm.max_map_count", json_maybe(node->max_map_count),
			 "kernel.threads-max", json_maybe(node->threads_max),
			 "kernel.pid_max", json_maybe(node->pid_max),
			 "threads", json_maybe(node->threads),
			 "kernel.yama.ptrace_scope", json_maybe(node->ptrace_scope),
			 "security_module", json_text(node->security_module));
}

static const char *obstacle_to(const struct rdma_port *port)
{
	const char *obstacle = adapter_obstacle(port->device);

	if (!obstacle && verbs_query(port->device, 0).outcome == QUERY_HAS_NO_PROVIDER)
		return "libibverbs has no provider for it";
	return obstacle;
}

static json_t *json_ports(const struct node *node)
{
	json_t *ports = json_array();

	array_for_each(port, &node->ports)
		json_array_append_new(ports,
				      json_pack("{so,si,so,so,so,so,sb}",
						"device", json_text(port->device),
						"port", (int)port->number,
						"state", json_text(port->state),
						"physical_state", json_text(port->physical_state),
						"link_layer", json_text(port->link_layer),
						"obstacle", json_text(obstacle_to(port)),
						"waits_for_subnet_manager",
						port_waits_for_manager(port)));
	return ports;
}

static void line(const struct terminal *term, const char *label, const char *text)
{
	term_paragraph(term, scratch("%-12s", label), STYLE_BOLD, text);
}

static const char *describe_feature(const struct feature *feature)
{
	const char *detail = NULL;

	if (feature->symbol)
		detail = scratch("%s: %s", feature->symbol, words_errno(feature->error));
	else if (feature->state == VMPIN_FEATURE_NO_PROVIDER)
		detail = scratch("until %s is loaded", feature->provider);
	else if (feature->state == VMPIN_FEATURE_ABSENT)
		detail = "this kernel lacks it";
	if (feature->missed)
		detail = words_append(detail,
				      scratch("missed %s", words_count(feature->missed, "call")));
	return detail ? scratch("%s (%s)", feature->name, detail) : feature->name;
}

static void print_features(const struct terminal *term, const struct module_status *module)
{
	static const char *const labels[] = {
		[VMPIN_FEATURE_ON] = "probes on",
		[VMPIN_FEATURE_OFF] = "probes OFF",
		[VMPIN_FEATURE_NO_PROVIDER] = "no driver",
		[VMPIN_FEATURE_NO_LISTENER] = "on demand",
		[VMPIN_FEATURE_ABSENT] = "not needed",
	};

	for (uint32_t state = 0; state < ARRAY_SIZE(labels); state++) {
		const char *names = NULL;

		array_for_each(feature, &module->features)
			if (feature->state == state)
				names = words_append(names, describe_feature(feature));
		if (names)
			line(term, labels[state], names);
	}
}

static void print_module(const struct terminal *term, const struct module_status *module,
			 const char *loaded)
{
	line(term, "module", scratch("loaded at %s, protocol %d", json_local_time(loaded),
				     VMPIN_GENL_VERSION));
	print_features(term, module);
	line(term, "events",
	     scratch("%s held in %s of %s, %s lost%s", words_number(module->events),
		     words_size(module->evidence_bytes), words_size(module->evidence_limit),
		     words_number(module->events_lost), module->sees_all ? "" : " (yours only)"));
	line(term, "ledger", scratch("%s of %s in use, %s dropped", words_size(module->state_bytes),
				     words_size(module->state_limit),
				     words_count(module->details_lost, "detail")));
	array_for_each(dump, &module->unread)
		line(term, "held by",
		     scratch("pid %d (%s) of uid %u, which has not read an answer to its end; rmmod "
			     "fails until socket:[%" PRIu64 "] is closed", dump->pid, dump->comm ?: "",
			     dump->uid, dump->socket));
}

static const char *meaning(struct maybe setting, const char *const *meanings, size_t count)
{
	if (!setting.known)
		return "unknown";
	return scratch("%s (%s)", words_number(setting.value),
		       setting.value < count ? meanings[setting.value] : "?");
}

static void print_policy(const struct terminal *term, const struct node *node)
{
	static const char *const modes[] = { "heuristic", "always", "strict" };
	static const char *const scopes[] = {
		"the same user", "descendants and PR_SET_PTRACER", "CAP_SYS_PTRACE only", "nobody"
	};

	line(term, "fork", !node->copies_pins.known ? "unknown whether it copies pinned pages" :
	     node->copies_pins.value ? "copies pinned pages, so RDMA fork-safe mode is not needed" :
	     "does not copy every pinned page, so RDMA fork-safe mode has a purpose");
	line(term, "overcommit", scratch("vm.overcommit_memory %s, %s committed, CommitLimit %s",
					 meaning(node->overcommit_memory, modes, ARRAY_SIZE(modes)),
					 words_size_limit(node->committed),
					 words_size_limit(node->commit_limit)));
	line(term, "limits",
	     scratch("%s, kernel.threads-max %s, kernel.pid_max %s, vm.max_map_count %s",
		     words_count(node->threads.value, "thread"),
		     words_number(node->threads_max.value), words_number(node->pid_max.value),
		     words_number(node->max_map_count.value)));
	line(term, "ptrace",
	     scratch("%s%s",
		     !node->ptrace_scope.known ?
			     "no Yama" :
			     scratch("kernel.yama.ptrace_scope %s",
				     meaning(node->ptrace_scope, scopes, ARRAY_SIZE(scopes))),
		     node->security_module ? scratch(", and %s", node->security_module) : ""));
}

static void print_ports(const struct terminal *term, const struct node *node, const json_t *ports)
{
	array_for_each(port, &node->ports) {
		const char *obstacle = json_get_text(json_array_get(ports, port - node->ports.items), "obstacle");

		line(term, "rdma",
		     scratch("%s port %u: %s, %s, %s%s%s", port->device, port->number, port->state ?: "?",
			     port->physical_state ?: "?", port->link_layer ?: "?",
			     port_waits_for_manager(port) ?
			     "; it waits for a subnet manager: start opensm, or check the switch's" : "",
			     obstacle ? scratch("; you cannot use it: %s", obstacle) : ""));
	}
	if (!node->ports.count)
		line(term, "rdma", "no devices");
}

static void print_text(const struct source *source, const json_t *answer)
{
	const struct node *node = &source->node;
	struct terminal term = term_open(stdout);

	line(&term, "node", scratch("%s, Linux %s, pages of %s", node->host, node->kernel,
				    words_size(node->page_size)));
	if (node->module)
		print_module(&term, node->module,
			     json_get_text(answer_coverage(answer), "module_loaded"));
	else
		line(&term, "module", source_module_problem(source, source->module_error));
	print_policy(&term, node);
	print_ports(&term, node, json_object_get(answer, "rdma_ports"));
	if (!node->module)
		text_print_coverage(&term, answer_coverage(answer));
}

static struct maybe count_orphaned(struct source *source)
{
	struct orphans orphans;
	uint64_t bytes = 0;

	if (source_read_orphans(source, &orphans))
		return (struct maybe){};
	array_for_each(orphan, &orphans)
		bytes += pins_held(&orphan->pins, source->node.page_size);
	return known(bytes);
}

static struct maybe count_stale(struct source *source)
{
	struct reading reading;
	uint64_t bytes = 0;

	answer_read(source, NULL, 0, PART_PINS, &reading);
	array_for_each(process, &reading.processes)
		bytes += pins_total(&process->pins, source->node.page_size).stale;
	return known(bytes);
}

/* The name has the host, as nodes may share a home folder, and says whose events were counted. */
static const char *counters_file(const struct node *node)
{
	return scratch("failures-%.*s-%s.json", (int)strcspn(node->host, "/"), node->host,
		       node->module->sees_all ? "all" : "own");
}

/* The caller holds the state's lock, so that no scrape saves older counts over newer ones. */
static const char *update_counters(struct source *source, struct state *state, json_t **totals)
{
	const struct event_filter filter = { .kills = true };
	struct events events = {};
	int err = source_read_events(source, &filter, &events);

	if (err)
		return source_module_problem(source, err);
	array_for_each(event, &events)
		event->wanted = true;
	enrich_events(&events);
	*totals = counters_update(state->json, &source->node, &events);
	return state_save(state);
}

/* Returns NULL unless the totals were saved, because the next scrape could print lower ones. */
static json_t *count_failures(struct source *source)
{
	const char *folder = state_folder(), *problem;
	struct state state;
	json_t *totals = NULL;

	if (!folder) {
		complain("vmpin_failures_total is left out: set HOME or XDG_STATE_HOME to a folder "
			 "that can keep the counts");
		return NULL;
	}
	problem = state_open(&state, folder, counters_file(&source->node), LOCK_WAIT_MS) ?:
		  update_counters(source, &state, &totals);
	if (problem)
		complain("vmpin_failures_total is left out: %s", problem);
	totals = problem ? NULL : json_incref(totals);
	state_close(&state);
	return totals;
}

static void print_metrics(struct source *source, bool quick)
{
	json_t *failures = NULL;

	prometheus_print(&source->node, stdout);
	if (!source->node.module)
		return;
	/* A scraper that times out during the slow counts still gets the metrics above. */
	fflush(stdout);
	if (!quick)
		failures = count_failures(source);
	prometheus_print_survey(&(struct prometheus_survey){
		count_orphaned(source), quick ? (struct maybe){} : count_stale(source), failures
	}, stdout);
	json_decref(failures);
}

static int status_main(const struct options *options)
{
	struct source source;
	json_t *answer;

	answer_open_source(&source, options, NULL);
	node_read_ports(&source.node);
	answer = answer_new(&source, COVERS_EVENTS, 0);
	json_put(answer, "version", json_string(VMPIN_VERSION));
	json_put(answer, "page_size", json_count(source.node.page_size));
	json_put(answer, "module",
		 source.node.module ? json_module(source.node.module) : json_null());
	json_put(answer, "policy", json_policy(&source.node));
	json_put(answer, "rdma_ports", json_ports(&source.node));
	if (options->prometheus)
		print_metrics(&source, options->quick);
	else if (options->json)
		json_print(answer, stdout);
	else
		print_text(&source, answer);
	json_decref(answer);
	source_close(&source);
	return EXIT_CLEAN;
}

const struct command command_status = {
	.name = "status",
	.arguments = "",
	.summary = "Show the module's probes and losses, and this node's fork and ptrace policy.",
	.options = TAKES(FORMAT) | TAKES(QUICK) | TAKES(SOURCE),
	.run = status_main,
};
