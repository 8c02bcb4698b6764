// SPDX-License-Identifier: GPL-2.0
#include "cmd/pins/totals.h"

#include <stdlib.h>

#include "model/pins.h"
#include "model/rank.h"
#include "model/words.h"
#include "output/terminal.h"
#include "source/users.h"

static void add_reason(json_t *reasons, uint64_t bytes, const char *reason)
{
	if (bytes)
		json_array_append_new(reasons,
				      json_text(scratch("%s %s", words_size(bytes), reason)));
}

/* The sums satisfy: VmPin + uncharged = distinct + overlap + peer + unexplained. */
json_t *totals_of_process(const struct process *process, uint64_t page_size)
{
	struct pin_totals totals = pins_total(&process->pins, page_size);
	const struct usage *usage = &process->usage;
	uint64_t peer = min64(usage->vm_pin.value, usage->peer_bytes.value);
	uint64_t explained = min64(usage->vm_pin.value - peer, totals.chargeable);
	uint64_t uncharged = totals.recorded - explained;
	uint64_t unexplained = usage->vm_pin.value - peer - explained;
	json_t *reasons = json_array();

	add_reason(reasons, totals.recorded - totals.distinct, "counts again where pins overlap");
	add_reason(reasons, uncharged,
		   "is not in VmPin, which leaves out VFIO, XDP, most drivers and some of "
		   "io_uring");
	add_reason(reasons, unexplained,
		   "of VmPin is not in the ledger: older pins, an unseen driver's, or io_uring's "
		   "whole huge pages");
	add_reason(reasons, peer, "of VmPin is another device's memory");
	add_reason(reasons, totals.released, "of these pins is released already");
	add_reason(reasons, totals.stale, "is stale");
	add_reason(reasons, totals.unknown, "at most was found only by the scan");
	return json_pack("{si,so,so,so,so,so,so,so,so,so,so,so,sb,so}",
			 "pid", process->actor.pid,
			 "comm", json_text(process->actor.comm),
			 "pins", json_count(totals.count),
			 "charged", json_maybe(usage->vm_pin),
			 "distinct", json_count(totals.distinct),
			 "overlap", json_count(totals.recorded - totals.distinct),
			 "uncharged", json_count(uncharged),
			 "peer", json_count(peer),
			 "unexplained", json_count(unexplained),
			 "stale", json_count(totals.stale),
			 "unknown", json_count(totals.unknown),
			 "RLIMIT_MEMLOCK", json_limit(usage->memlock),
			 "CAP_IPC_LOCK", usage->ipc_lock,
			 "reasons", reasons);
}

void totals_print_process(const json_t *total)
{
	const json_t *limit = json_object_get(total, "RLIMIT_MEMLOCK"), *reason;
	bool lifted = json_is_integer(limit) &&
		      json_is_true(json_object_get(total, "CAP_IPC_LOCK"));
	struct terminal term = term_open(stdout);
	const char *text;
	size_t i;

	text = scratch("%s, %s distinct. VmPin is %s, and RLIMIT_MEMLOCK %s%s.",
		       words_count(json_get_number(total, "pins"), "pin"),
		       words_size(json_get_number(total, "distinct")),
		       words_size(json_get_number(total, "charged")),
		       json_string_value(limit) ?: words_size(json_integer_value(limit)),
		       lifted ? " (lifted by CAP_IPC_LOCK)" : "");
	json_array_foreach(json_object_get(total, "reasons"), i, reason)
		text = scratch("%s %s.", text, json_string_value(reason));
	putchar('\n');
	term_paragraph(&term,
		       scratch("pid %lld: ", json_get_number(total, "pid")),
		       STYLE_BOLD, text);
}

static json_t *new_row(enum grouping by, const struct actor *actor)
{
	json_t *row = json_pack("{so,so,si,si,si,si}", "uid", json_count(actor->uid),
				"user", json_text(user_name(actor->uid)),
				"processes", 0, "count", 0, "bytes", 0, "orphaned", 0);
	struct rank rank = rank_of(actor);

	if (by != BY_USER)
		json_put(row, "job", json_text(rank.scheduler_job ?: rank.job));
	if (by == BY_PROCESS) {
		json_put(row, "pid", json_count(actor->pid));
		json_put(row, "comm", json_text(actor->comm));
	}
	return row;
}

static void add_to(json_t *row, const char *key, uint64_t more)
{
	json_put(row, key, json_count(json_get_number(row, key) + more));
}

static json_t *count_in(json_t *rows, enum grouping by, const struct actor *actor, uint64_t pins,
			uint64_t bytes)
{
	struct rank rank = rank_of(actor);
	const char *key = scratch("%u %s", actor->uid,
				  by == BY_PROCESS ? scratch("%d %llu", actor->pid,
							     (unsigned long long)actor->start_time) :
				  by == BY_JOB ? rank.scheduler_job ?: rank.job ?: "" : "");
	json_t *row = json_object_get(rows, key);

	if (!row) {
		row = new_row(by, actor);
		json_object_set_new_nocheck(rows, key, row);
	}
	add_to(row, "processes", 1);
	add_to(row, "count", pins);
	add_to(row, "bytes", bytes);
	return row;
}

static int compare_rows(const void *left, const void *right)
{
	return compare64(json_get_number(*(json_t *const *)right, "bytes"),
			 json_get_number(*(json_t *const *)left, "bytes"));
}

void totals_add_rows(struct table *table, enum grouping by, const struct processes *processes,
		     const struct orphans *orphans, uint64_t page_size)
{
	json_t *rows = json_object(), *row;
	ARRAY(json_t *) sorted = {};
	const char *key;

	array_for_each(process, processes)
		if (process->usage.pins.value)
			count_in(rows, by, &process->actor, process->usage.pins.value,
				 process->usage.pin_bytes.value);
	array_for_each(orphan, orphans) {
		uint64_t bytes = pins_held(&orphan->pins, page_size);

		add_to(count_in(rows, by, &orphan->actor, orphan->pins.count, bytes), "orphaned", bytes);
	}
	json_object_foreach(rows, key, row)
		*array_add(&sorted) = row;
	array_sort(sorted.items, sorted.count, sizeof(json_t *), compare_rows);
	array_for_each(item, &sorted)
		table_add(table, json_incref(*item));
	free(sorted.items);
	json_decref(rows);
}

json_t *totals_of_node(const struct node *node, const struct processes *processes,
		       const struct orphans *orphans, uint64_t unexplained)
{
	const struct module_status *module = node->module;
	uint64_t listed = 0, orphaned = 0;

	array_for_each(process, processes)
		listed += process->usage.pin_bytes.value;
	array_for_each(orphan, orphans)
		orphaned += pins_held(&orphan->pins, node->page_size);
	return json_pack("{so,so,so,so,so,so}",
			 "pinned", json_count(module->node_pinned),
			 "recorded", json_count(module->node_recorded),
			 "listed", json_count(listed + orphaned),
			 "orphaned", json_count(orphaned),
			 "charged", json_count(module->node_charged),
			 "unexplained", json_count(unexplained));
}

static const char *part(const json_t *total, const char *key, const char *meaning)
{
	return json_get_number(total, key) ? scratch(" %s %s.", words_size(json_get_number(total, key)), meaning) : "";
}

void totals_print_node(const json_t *total)
{
	struct terminal term = term_open(stdout);

	putchar('\n');
	term_paragraph(&term, "node: ", STYLE_BOLD,
		       scratch("The kernel counts %s as pinned, and the ledger %s. %s is listed here.%s%s%s",
			       words_size(json_get_number(total, "pinned")),
			       words_size(json_get_number(total, "recorded")),
			       words_size(json_get_number(total, "listed")),
			       part(total, "orphaned", "of that has outlived its process: 'vmpin check' says who keeps it"),
			       part(total, "charged", "is only in some process's VmPin"),
			       part(total, "unexplained", "is unexplained")));
}
