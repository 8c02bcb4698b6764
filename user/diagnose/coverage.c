// SPDX-License-Identifier: GPL-2.0
#include "diagnose/coverage.h"

#include <string.h>

#include "model/owner.h"
#include "model/pins.h"
#include "model/words.h"

#define PIDS_NAMED 20

void coverage_gap(json_t *coverage, const char *format, ...)
{
	json_put(coverage, "complete", json_false());
	json_array_append_new(json_object_get(coverage, "gaps"),
			      json_text(scratch_arguments(format)));
}

void coverage_note(json_t *coverage, const char *format, ...)
{
	json_t *notes = json_object_get(coverage, "notes"), *note = json_text(scratch_arguments(format));
	const json_t *known;
	size_t i;

	json_array_foreach(notes, i, known)
		if (json_equal(known, note))
			break;
	if (i == json_array_size(notes))
		json_array_append(notes, note);
	json_decref(note);
}

static bool matters(const struct feature *feature, unsigned int scope)
{
	const char *name = feature->name;

	if ((scope & COVERS_PINS) && (owner_named(name)->name || !strcmp(name, "drivers") ||
				      !strcmp(name, "page-ranges") ||
				      !strcmp(name, "lifetime") || !strcmp(name, "marks")))
		return true;
	return scope & COVERS_EVENTS;
}

static void add_module(json_t *coverage, const struct module_status *module, unsigned int scope,
		       uint64_t since)
{
	uint64_t events_lost = module->events_lost_at >= since ? module->events_lost : 0;
	uint64_t details_lost = module->details_lost_at >= since ? module->details_lost : 0;
	/* An older module does not tell when, or whose, the missed calls were. */
	bool missed_matter = !module->missed_at.known ||
			     module->missed_at.value > (scope & COVERS_EVENTS ? since : 0);
	json_t *off = json_array();
	const char *names = NULL;
	uint64_t missed = 0;

	array_for_each(feature, &module->features) {
		if (!feature->name || !matters(feature, scope))
			continue;
		missed += missed_matter ? feature->missed : 0;
		if (feature->state == VMPIN_FEATURE_OFF) {
			json_array_append_new(off, json_text(feature->name));
			names = words_append(names, feature->name);
		}
	}
	json_put(coverage, "module_loaded", json_time(module->loaded));
	json_put(coverage, "probes_off", off);
	json_put(coverage, "calls_missed", json_count(missed));
	json_put(coverage, "events_lost", json_count(events_lost));
	json_put(coverage, "details_lost", json_count(details_lost));

	if (names)
		coverage_gap(coverage, "these probes are off: %s; see 'vmpin status'", names);
	if (missed)
		coverage_gap(coverage, "the probes have missed %s", words_count(missed, "call"));
	if (events_lost && (scope & COVERS_EVENTS))
		coverage_gap(coverage,
			     "failures were lost to the quota (%s since the module was loaded)",
			     words_number(events_lost));
	if (details_lost && scope)
		coverage_gap(coverage,
			     "pins, marks, holes or stacks were dropped (%s since the module was "
			     "loaded)",
			     words_number(details_lost));
}

json_t *coverage_new(const struct node *node, unsigned int scope, uint64_t since)
{
	json_t *coverage = json_pack("{sb,s[],s[],s[],s[],s[sss]}", "complete", true, "gaps",
				     "notes", "unreadable", "pins_not_all_recorded", "blind_spots",
				     "xpmem", "knem",
				     "processes that the reader may not see");

	if (node->module)
		add_module(coverage, node->module, scope, since);
	return coverage;
}

void coverage_unreadable(json_t *coverage, pid_t pid, const char *reason)
{
	json_array_append_new(json_object_get(coverage, "unreadable"),
			      json_pack("{si,so}", "pid", pid, "reason", json_text(reason)));
}

void coverage_node_pins(json_t *coverage, uint64_t unexplained)
{
	json_put(coverage, "node_bytes_unexplained", json_count(unexplained));
	if (unexplained)
		coverage_gap(coverage,
			     "%s of the node's pinned memory is unexplained, and may be any "
			     "process's: pins that are older than the module, "
			     "a driver that no probe sees, or direct I/O under way",
			     words_size(unexplained));
}

void coverage_threads(json_t *coverage, const struct threads *threads)
{
	array_for_each(sample, threads)
		if ((sample->flags & VMPIN_THREAD_WITHHELD) && sample->state != 'R')
			coverage_note(coverage, "the calls that threads sleep in are shown only to a reader who "
						"could attach with ptrace: ask as root, or use 'vmpin run'");
}

void coverage_process(json_t *coverage, const struct process *process, uint64_t page_size)
{
	bool unknown = pins_unexplained(process, page_size);

	if (process->unseen)
		coverage_unreadable(coverage, process->actor.pid, "not yours to see");
	if (process->lock)
		coverage_unreadable(coverage, process->actor.pid,
				    process->lock->stuck ? "mmap lock stuck" : "mmap lock busy");
	unknown |= process->usage.pins_missed;
	unknown |= !process->usage.pins_complete && process->usage.pins.value;
	array_for_each(pin, &process->pins)
		unknown |= pin->state == VMPIN_PIN_UNKNOWN && !process->lock && !pin->released_pages;
	if (unknown && process->usage.pins.known)
		json_array_append_new(json_object_get(coverage, "pins_not_all_recorded"),
				      json_count(process->actor.pid));
}

bool coverage_withheld(json_t *coverage, const struct events *events, pid_t pid)
{
	json_t *named = json_object(), *entries = json_array();
	const char *lists[2] = {}, *of_other_groups = NULL;

	array_for_each(withheld, &events->withheld) {
		const char *name = scratch("%d (%s)", withheld->pid, withheld->comm ?: "");

		if ((pid && withheld->pid != pid) || json_object_get(named, name))
			continue;
		json_object_set_nocheck(named, name, json_true());
		json_array_append_new(entries, json_pack("{si,so,sb}", "pid", withheld->pid,
							 "comm", json_text(withheld->comm),
							 "execute_only", withheld->execute_only));
		if (withheld->gid.known)
			of_other_groups = words_append(of_other_groups,
						       scratch("%s of group %s", name,
							       words_number(withheld->gid.value)));
		else
			lists[withheld->execute_only] = words_append(lists[withheld->execute_only], name);
	}
	json_decref(named);
	json_put(coverage, "withheld", entries);
	if (of_other_groups)
		coverage_gap(coverage,
			     "the records of pid %s are hidden from you, as /proc would hide the "
			     "process, because your group is another. Ask with that group: sg GROUP 'vmpin why'",
			     of_other_groups);
	if (lists[true])
		coverage_gap(coverage,
			     "failures of pid %s are hidden from you, because the program is "
			     "execute-only and so the process is not dumpable; for the same reason "
			     "process_vm_readv and ptrace on it fail with EPERM. Make the program "
			     "readable (chmod +r), or ask as root", lists[true]);
	if (lists[false])
		coverage_gap(coverage,
			     "failures of pid %s are hidden from you, because the process is not "
			     "dumpable (PR_SET_DUMPABLE, or a change of ids); for the same reason "
			     "process_vm_readv and ptrace on it fail with EPERM. Ask as root",
			     lists[false]);
	return json_array_size(entries);
}

static const char *list_pids(const json_t *entries)
{
	const char *list = NULL;
	size_t count = json_array_size(entries);

	for (size_t i = 0; i < count && i < PIDS_NAMED; i++) {
		const json_t *entry = json_array_get(entries, i);
		const char *reason = json_get_text(entry, "reason");
		json_int_t pid = json_integer_value(reason ? json_object_get(entry, "pid") : entry);

		list = words_append(list, reason ? scratch("%lld (%s)", pid, reason) :
						   scratch("%lld", pid));
	}
	return count > PIDS_NAMED ? scratch("%s and %zu more", list, count - PIDS_NAMED) : list;
}

const char *coverage_no_trace(const char *job)
{
	return scratch("job %s was never seen: no process or record of it is left. It ended with "
		       "no failure that vmpin records, or did not run on the node under that id", job);
}

const char *coverage_silence(const struct hosts *nodes)
{
	return scratch("%s did not answer in time", hosts_name(nodes));
}

void coverage_finish(json_t *coverage)
{
	const char *skipped = list_pids(json_object_get(coverage, "unreadable"));
	const char *partial = list_pids(json_object_get(coverage, "pins_not_all_recorded"));

	if (skipped)
		coverage_gap(coverage, "skipped pid %s", skipped);
	if (partial)
		coverage_gap(coverage,
			     "pid %s may have unexplained pins, which were dropped, are older than "
			     "the module or are of a driver that no probe sees: their owner, call "
			     "site and staleness are unknown", partial);
}

bool coverage_is_blind(const json_t *coverage)
{
	return json_array_size(json_object_get(coverage, "probes_off"));
}
