// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>

#include "cmd/answer.h"
#include "diagnose/evidence.h"
#include "model/owner.h"
#include "model/pins.h"
#include "model/python.h"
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
	{ "STATE", "state", COLUMN_TEXT, "live, stale or unknown" },
	{ "RANGE", "precision", COLUMN_TEXT,
	  "exact; scanned: pages, upper bound, perhaps another's; or the kind, if it pins none" },
	{ "SITE", "site", COLUMN_WIDE_TEXT, "the application's call" },
	{ "COUNT", "count", COLUMN_NUMBER, "with --by site: the pins made there" },
	{ "BYTES", "bytes", COLUMN_SIZE, "with --by site: their lengths" },
	{ "STALE", "stale", COLUMN_NUMBER, "with --by site: how many are stale" },
	{ "OLDEST", "oldest", COLUMN_AGE, "with --by site: the age of the oldest" },
	{ "NEWEST", "newest", COLUMN_AGE, "with --by site: the age of the newest" },
	{}
};

static json_t *json_age(struct maybe time, uint64_t now)
{
	return time.known ? json_count((now - min64(time.value, now)) / NSEC_PER_SEC) : json_null();
}

/* Python registers through a helper of its own as a rule, and the caller tells the sites apart. */
static json_t *json_site(const struct pin *pin)
{
	const struct stack *stack = site_stack(pin->site);
	const struct frame *caller = stack_python_caller(stack, stack_python_user_frame(stack));

	return json_text(caller ? scratch("%s, from %s", stack_label(stack), frame_python_label(caller)) :
				  stack_label(stack));
}

static const char *precision_of(const struct pin *pin)
{
	/* The default columns are kept as they are, and must not pass these off as pins. */
	if (pin->kind != VMPIN_KIND_PINNED)
		return words_pin_kind(pin->kind);
	if (pin->time.known)
		return "exact";
	if (pin->scan_flags & VMPIN_PINNED_SHARED)
		return "perhaps another's";
	return pin->scan_flags ? "upper bound" : "pages";
}

/* What the rows of one call site have in common, which takes time to build. */
struct site_members {
	const struct site *site;
	json_t *label, *stack;
};

static void add_pins(struct table *table, pid_t pid, const struct pins *pins, bool with_stacks)
{
	static const char *const states[] = VMPIN_PIN_STATE_NAMES;
	struct site_members last = {};
	uint64_t now = wall_ns();

	array_for_each(pin, pins) {
		json_t *row = json_pack("{si,ss}", "pid", pid, "kind", words_pin_kind(pin->kind));

		if (!last.label || last.site != pin->site) {
			json_decref(last.label);
			json_decref(last.stack);
			last.site = pin->site;
			last.label = json_site(pin);
			last.stack = evidence_stack(with_stacks ? pin->site : NULL);
		}
		json_object_update_new(row, evidence_pin(pin));
		json_put(row, "age", json_age(pin->time, now));
		json_put(row, "state",
			 json_string(states[pin->state < ARRAY_SIZE(states) ? pin->state : 0]));
		if (pin->state == VMPIN_PIN_STALE)
			json_put(row, "stale_pages",
				 json_count(pin->replaced_pages + pin->unmapped_pages));
		if (pin->released_pages)
			json_put(row, "released_pages", json_count(pin->released_pages));
		json_put(row, "precision", json_string(precision_of(pin)));
		json_put(row, "site", json_incref(last.label));
		json_put(row, "stack", json_incref(last.stack));
		table_add(table, row);
	}
	json_decref(last.label);
	json_decref(last.stack);
}

struct group {
	pid_t pid;
	const struct pin *first;
	uint64_t count, bytes, stale;
	struct maybe oldest, newest;
};

struct groups {
	struct group *items;
	size_t count, capacity;
};

static void group_pins(struct groups *groups, pid_t pid, const struct pins *pins)
{
	json_t *positions = json_object();

	array_for_each(pin, pins) {
		uint64_t path = stack_path(site_stack(pin->site));
		struct group *group;
		size_t position;
		char key[96];

		snprintf(key, sizeof(key), "%" PRIx64 " %u %s", path, pin->kind, pin->owner);
		if (!json_object_get(positions, key))
			json_put(positions, key, json_count(groups->count));
		position = json_get_number(positions, key);
		if (position >= groups->count)
			*array_add(groups) = (struct group){
				.pid = pid, .first = pin, .oldest = pin->time, .newest = pin->time,
			};
		group = &groups->items[position];
		group->count++;
		group->bytes += pin->length;
		group->stale += pin->state == VMPIN_PIN_STALE;
		group->oldest.value = min64(group->oldest.value, pin->time.value);
		group->newest.value = max64(group->newest.value, pin->time.value);
	}
	json_decref(positions);
}

static int compare_groups(const void *a, const void *b)
{
	const struct group *first = a, *second = b;

	return compare64(second->bytes, first->bytes) ?: compare64(second->count, first->count);
}

static void add_sites(struct table *table, const struct processes *processes)
{
	struct groups groups = {};
	uint64_t now = wall_ns();

	array_for_each(process, processes) {
		group_pins(&groups, process->actor.pid, &process->pins);
		group_pins(&groups, process->actor.pid, &process->unpinned);
	}
	array_sort(groups.items, groups.count, sizeof(*groups.items), compare_groups);
	array_for_each(group, &groups)
		table_add(table, json_pack("{si,ss,so,so,so,so,so,so,so,so}",
					   "pid", group->pid,
					   "kind", words_pin_kind(group->first->kind),
					   "owner", json_text(group->first->owner),
					   "count", json_count(group->count),
					   "bytes", json_count(group->bytes),
					   "stale", json_count(group->stale),
					   "oldest", json_age(group->oldest, now),
					   "newest", json_age(group->newest, now),
					   "site", json_site(group->first),
					   "stack", evidence_stack(group->first->site)));
	free(groups.items);
}

static void add_reason(json_t *reasons, uint64_t bytes, const char *reason)
{
	if (bytes)
		json_array_append_new(reasons,
				      json_text(scratch("%s %s", words_size(bytes), reason)));
}

/* VmPin + uncharged = distinct + overlap + peer + unexplained */
static json_t *reconcile(const struct process *process, uint64_t page_size)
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

static void print_total(const json_t *total)
{
	const json_t *limit = json_object_get(total, "RLIMIT_MEMLOCK"), *reason;
	bool lifted = json_is_integer(limit) &&
		      json_is_true(json_object_get(total, "CAP_IPC_LOCK"));
	struct page page = page_open(stdout);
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
	page_paragraph(&page,
		       scratch("pid %lld: ", json_get_number(total, "pid")),
		       STYLE_BOLD, text);
}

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
				      reconcile(process, page_size));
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

static int pins_main(const struct options *options)
{
	struct table *table = table_open(columns, options->by_site ?
					 "PID,OWNER,COUNT,BYTES,STALE,OLDEST,NEWEST,SITE" :
					 "PID,START,LENGTH,OWNER,DEVICE,WRITE,AGE,STATE,RANGE,SITE",
					 options->by_site ? "sites" : "pins", &options->table);
	json_t *answer, *totals = json_array(), *total;
	struct reading reading;
	struct source source;
	int status;
	size_t i;

	answer_open_source(&source, options, "pins");
	answer = answer_new(&source, COVERS_PINS, source.status.loaded);
	json_put(answer, "totals", json_incref(totals));
	answer_read(&source, options->arguments, options->count,
		    PART_NOTABLE_MAPS | PART_SCAN | PART_PINS, &reading);
	answer_note_skipped(&source, answer, &reading, options->count);
	array_for_each(process, &reading.processes)
		complete(process, answer, source.node.page_size);
	enrich_pins(&reading.processes);
	array_for_each(process, &reading.processes)
		note_python(answer_coverage(answer), &process->pins);

	if (options->by_site)
		add_sites(table, &reading.processes);
	else
		array_for_each(process, &reading.processes) {
			add_pins(table, process->actor.pid, &process->pins, options->json);
			add_pins(table, process->actor.pid, &process->unpinned, options->json);
		}
	source_close(&source);
	status = answer_print_table(answer, table, options);
	if (!options->json && !options->table.noheadings) {
		json_array_foreach(totals, i, total)
			print_total(total);
		if (!json_array_size(totals))
			puts("no pins");
	}
	json_decref(totals);
	return status;
}

const struct command command_pins = {
	.name = "pins",
	.arguments = "[PID]",
	.summary = "List pinned memory: range, owner, age, call site, live or stale.",
	.options = TAKES(BY) | TAKES_TABLE,
	.most = 1,
	.columns = columns,
	.run = pins_main,
};
