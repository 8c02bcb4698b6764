// SPDX-License-Identifier: GPL-2.0
#include "cmd/answer.h"
#include "cmd/pins/nodes.h"
#include "cmd/pins/rows.h"
#include "cmd/pins/totals.h"
#include "lib/arena.h"
#include "model/owner.h"
#include "model/pins.h"
#include "model/words.h"
#include "output/text.h"
#include "source/enrich.h"

#define OWNER_LISTED(name, ...) name ", "

static const struct column columns[] = {
	{ "PID", "pid", COLUMN_NUMBER, "the process" },
	{ "START", "start", COLUMN_ADDRESS, "first byte" },
	{ "LENGTH", "length", COLUMN_SIZE, "as it was registered" },
	{ "OWNER", "owner", COLUMN_TEXT, OWNERS(OWNER_LISTED) "a module's name, or unknown" },
	{ "KIND", "kind", COLUMN_TEXT, "pinned; or on-demand, dma-buf or peer, which pin no page" },
	{ "DEVICE", "device", COLUMN_TEXT, "where it is known" },
	{ "WRITE", "writable", COLUMN_TEXT, "whether the device may write" },
	{ "AGE", "age", COLUMN_AGE, "since it was made" },
	{ "STATE", "state", COLUMN_TEXT, "live, stale, orphaned or unknown" },
	{ "RANGE", "precision", COLUMN_TEXT,
	  "exact; scanned: pages, upper bound, perhaps another's; or the kind, if it pins none" },
	{ "SITE", "site", COLUMN_WIDE_TEXT, "the application's call" },
	{ "COUNT", "count", COLUMN_NUMBER, "with --by: the pins" },
	{ "BYTES", "bytes", COLUMN_SIZE, "with --by site: their lengths; else their pages" },
	{ "ORPHANED", "orphaned", COLUMN_SIZE, "with --by: the part whose process has gone" },
	{ "STALE", "stale", COLUMN_NUMBER, "with --by site: how many are stale" },
	{ "OLDEST", "oldest", COLUMN_AGE, "with --by site: the age of the oldest" },
	{ "NEWEST", "newest", COLUMN_AGE, "with --by site: the age of the newest" },
	{ "PEAK", "peak", COLUMN_SIZE, "with --by site: the most that it has held" },
	{ "RELEASED", "released", COLUMN_SIZE, "with --by site: what it has pinned and released" },
	{ "USER", "user", COLUMN_TEXT, "with --by process, job or user" },
	{ "JOB", "job", COLUMN_TEXT, "with --by process or job: the scheduler's id, else the launcher's" },
	{ "PROCESSES", "processes", COLUMN_NUMBER, "with --by job or user: those that have pinned" },
	{ "COMMAND", "comm", COLUMN_TEXT, "with --by process: its name" },
	{ "NODE", "node", COLUMN_TEXT, "with --all-nodes" },
	{}
};

static void complete(struct process *process, json_t *answer, uint64_t page_size)
{
	uint64_t shared = pins_add_unknown(process, page_size);

	coverage_process(answer_coverage(answer), process, page_size);
	if (shared)
		coverage_note(answer_coverage(answer),
			      "pid %d maps %s of shared pages that some process pins, perhaps "
			      "another", process->actor.pid, words_size(shared));
	if (process->pins.count || process->unpinned.count || process->usage.vm_pin.value)
		json_array_append_new(json_object_get(answer, "totals"),
				      totals_of_process(process, page_size));
}

static void note_python(json_t *coverage, const struct pins *pins)
{
	const char *last = NULL;

	array_for_each(pin, pins) {
		const char *problem = site_stack(pin->site)->python_problem;

		if (problem && problem != last)
			coverage_note(coverage, "%s", problem);
		last = problem ?: last;
	}
}

/* Resolves the stack of every pin, and appends the orphans to @processes. */
static void read_details(struct processes *processes, const struct orphans *orphans, json_t *answer,
			 const struct node *node)
{
	json_put(answer, "totals", json_array());
	array_for_each(process, processes)
		complete(process, answer, node->page_size);
	array_for_each(orphan, orphans)
		*arena_add(processes) = (struct process){ .actor = orphan->actor, .pins = orphan->pins };
	enrich_pins(processes);
	array_for_each(process, processes) {
		note_python(answer_coverage(answer), &process->pins);
		answer_add_history(answer, node, &process->actor, &process->histories);
	}
}

static void print_totals(const json_t *answer, bool any)
{
	const json_t *total;
	size_t i;

	json_array_foreach(json_object_get(answer, "totals"), i, total)
		totals_print_process(total);
	if (!any)
		puts("no pins");
	total = json_object_get(answer, "node_total");
	if (total && (any || json_get_number(total, "pinned")))
		totals_print_node(total);
}

static int print_folded(const struct processes *processes, json_t *answer)
{
	struct terminal term = term_open(stderr);
	int status = answer_status(answer, SEVERITY_WARNING);

	rows_print_folded(stdout, processes);
	coverage_finish(answer_coverage(answer));
	text_print_coverage(&term, answer_coverage(answer));
	json_decref(answer);
	return status;
}

static int pins_main(const struct options *options)
{
	static const struct { const char *columns, *key; } views[] = {
		[BY_PIN] = { "PID,START,LENGTH,OWNER,DEVICE,WRITE,AGE,STATE,RANGE,SITE", "pins" },
		[BY_SITE] = { "PID,OWNER,COUNT,BYTES,STALE,OLDEST,NEWEST,SITE", "sites" },
		[BY_PROCESS] = { "PID,USER,JOB,COUNT,BYTES,ORPHANED,COMMAND", "holders" },
		[BY_JOB] = { "JOB,USER,PROCESSES,COUNT,BYTES,ORPHANED", "holders" },
		[BY_USER] = { "USER,PROCESSES,COUNT,BYTES,ORPHANED", "holders" },
	};
	const char *node = options->all_nodes && options->by < BY_JOB ? "NODE," : "";
	struct table *table = table_open(columns, scratch("%s%s", node, views[options->by].columns),
					 views[options->by].key, &options->table);
	bool detailed = options->by <= BY_SITE, any;
	struct processes *processes;
	struct orphans orphans;
	struct reading reading;
	struct source source;
	json_t *answer, *node_total;
	int status;

	if (options->folded && !detailed)
		fail("--format folded is by site: drop --by");
	if (options->folded && options->all_nodes)
		fail("--format folded is for one node: drop --all-nodes");
	if (options->all_nodes)
		return pins_of_all_nodes(options, table, views[options->by].key);
	answer_open_source(&source, options, "pins");
	answer = answer_new(&source, COVERS_PINS, source.status.loaded);
	orphans = answer_read_orphans(&source, answer, options, 0);
	answer_read(&source, options->arguments, options->count,
		    detailed ? PART_NOTABLE_MAPS | PART_SCAN | PART_PINS | PART_HISTORY : 0, &reading);
	processes = &reading.processes;
	/* The pid that the user named may have exited and left only orphaned pins. */
	answer_note_skipped(&source, answer, &reading, options->count && !orphans.count);
	answer_keep_selected(processes, options, orphans.count);
	node_total = totals_of_node(&source.node, processes, &orphans,
				    json_get_number(answer_coverage(answer), "node_bytes_unexplained"));
	any = json_get_number(node_total, "listed");
	json_put(answer, "node_total", node_total);
	source_close(&source);
	if (detailed)
		read_details(processes, &orphans, answer, &source.node);
	if (options->folded)
		return print_folded(processes, answer);
	if (options->by == BY_PIN) {
		rows_of_pins(table, processes, options->json);
	} else if (options->by == BY_SITE) {
		rows_of_sites(table, processes, source.node.page_size);
	} else {
		totals_add_rows(table, options->by, processes, &orphans, source.node.page_size);
		array_for_each(process, processes)
			if (process->usage.pins.value || process->usage.vm_pin.value)
				coverage_process(answer_coverage(answer), process, source.node.page_size);
	}
	status = answer_print_table(json_incref(answer), table, options);
	if (options->count && !orphans.count)
		json_object_del(answer, "node_total");
	if (!options->json && !options->table.noheadings)
		print_totals(answer, any || json_array_size(json_object_get(answer, "totals")));
	json_decref(answer);
	return status;
}

const struct command command_pins = {
	.name = "pins",
	.arguments = "[PID]",
	.summary = "List pinned memory: range, owner, age, call site, live or stale; or who holds it.",
	.options = TAKES(BY) | TAKES(JOB) | TAKES(USER) | TAKES(STACK_FORMAT) | TAKES_TABLE | TAKES_NODES,
	.most = 1,
	.columns = columns,
	.run = pins_main,
};
