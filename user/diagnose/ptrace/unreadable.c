// SPDX-License-Identifier: GPL-2.0
/* Explains why an address cannot be read or written, in a process that the caller may access. */
#include <string.h>

#include "diagnose/hole.h"
#include "diagnose/ptrace/single_copy.h"
#include "diagnose/rules.h"

#define MAPPINGS_LISTED 256

static json_t *io_mapping(const struct inquiry *inquiry, const struct mapping *mapping,
			  enum severity severity)
{
	const char *flag = mapping_forbids(mapping, ROUTE_PTRACE, false);
	json_t *finding = finding_add(inquiry, CAUSE_PTRACE_IO_MAPPING, severity);

	finding_note(finding, "forbidden_by", json_text(flag));
	finding_say(finding,
		    "%s is %s, so the kernel has no ordinary pages there to hand to another "
		    "process. No permission changes that, and pins play no part.",
		    mapping_label(mapping), flag);
	finding_fix(finding, NEEDS_NOBODY,
		    "Have the target copy the bytes into ordinary memory, or skip such mappings: "
		    "'vmpin maps' lists them.");
	return finding;
}

/* Newer kernels map [vvar] as ordinary pages, and refuse to fault them in for another process. */
static bool is_kernel_data(const struct mapping *mapping)
{
	return (mapping->flags & VMPIN_VM(MIXEDMAP)) && !mapping_is_device(mapping) &&
	       mapping->name && !strcmp(mapping->name, "[vvar]");
}

static json_t *kernel_data(const struct inquiry *inquiry, const struct mapping *mapping)
{
	json_t *finding = finding_add(inquiry, CAUSE_PTRACE_IO_MAPPING, SEVERITY_ERROR);

	finding_note(finding, "forbidden_by", json_text("VM_MIXEDMAP"));
	finding_say(finding,
		    "%s holds the kernel's own pages, which it maps in only when the process "
		    "itself touches them. No permission changes that, and pins play no part.",
		    mapping->name);
	finding_fix(finding, NEEDS_NOBODY,
		    "Have the target copy the bytes into ordinary memory, or skip this mapping.");
	return finding;
}

static json_t *protection(const struct inquiry *inquiry, const struct mapping *mapping)
{
	const struct event *event = inquiry->event;
	bool write = event->flags & VMPIN_EVENT_WRITE;
	json_t *finding = finding_add(inquiry, CAUSE_PTRACE_PROTECTION, SEVERITY_ERROR);
	bool ptrace_may = !mapping_forbids(mapping, ROUTE_PTRACE, write);

	finding_note(finding, "forbidden_by", json_text(write ? "no VM_WRITE" : "no VM_READ"));
	finding_say(finding, "The target has %s mapped without %s.%s", mapping_label(mapping),
		    write ? "PROT_WRITE" : "PROT_READ",
		    !ptrace_may ? " Not even a debugger may force that on a shared mapping." :
		    is_transfer(event) ? " Unlike a debugger, this call obeys that." :
					 " This kernel lets /proc/PID/mem override that only for "
					 "the target's tracer, if at all.");
	if (write && !(mapping->flags & VMPIN_VM(MAYWRITE)))
		finding_fix(finding, NEEDS_NOBODY,
			    "Have the target open the file for writing and map it again with "
			    "PROT_WRITE: mprotect cannot add that to this mapping.");
	else
		finding_fix(finding, NEEDS_NOBODY, "Have the target mprotect the range %s%s.",
			    write ? "writable" : "readable",
			    ptrace_may ? ", or attach and go through ptrace" : "");
	return finding;
}

static json_t *unmapped(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	json_t *finding = finding_add(inquiry, CAUSE_PTRACE_UNMAPPED,
				      is_transfer(event) ? SEVERITY_ERROR : SEVERITY_INFO);

	finding_say(finding, "%s",
		    is_transfer(event) ?
			    "Nothing is mapped there, and vmpin saw no fork leave it out. The "
			    "buffer was freed, or the address is another process's." :
			    "Nothing is mapped there. Debuggers try such addresses as a habit.");
	finding_fix(finding, NEEDS_NOBODY,
		    "Keep the buffer mapped until its peer is done, and check whose address it is: "
		    "'vmpin addr %d %s'.",
		    event->target_pid, words_address(event->address.value));
	return finding;
}

static json_t *probe(const struct inquiry *inquiry, const struct mapping *mapping)
{
	json_t *finding = finding_add(inquiry, mapping ? CAUSE_PTRACE_UNKNOWN :
							 CAUSE_PTRACE_UNMAPPED, SEVERITY_INFO);

	finding_note(finding, "recovery", json_text("probe"));
	finding_say(finding, "The library was testing whether it may reach its peer's memory, with "
			     "a few bytes at an address that need not exist there. It may.");
	finding_fix(finding, NEEDS_NOBODY, "None is needed.");
	return finding;
}

static json_t *turned_undumpable(const struct inquiry *inquiry)
{
	json_t *finding = finding_add(inquiry, CAUSE_PTRACE_NOT_DUMPABLE, SEVERITY_ERROR);

	finding_say(finding,
		    "The target is not dumpable, so even its tracer cannot read its memory. A "
		    "change of ids, an execute-only program or PR_SET_DUMPABLE does that.");
	finding_fix(finding, NEEDS_NOBODY,
		    "Have the target call prctl(PR_SET_DUMPABLE, 1), or run a plain, readable copy "
		    "of its program.");
	return finding;
}

static json_t *unknown(const struct inquiry *inquiry, const struct mapping *mapping)
{
	const struct event *event = inquiry->event;
	json_t *finding = finding_add(inquiry, CAUSE_PTRACE_UNKNOWN,
				      is_transfer(event) ? SEVERITY_ERROR : SEVERITY_INFO);

	if (!mapping) {
		finding_say(finding,
			    "The target's mappings could not be read, or are not yours to see.");
		finding_fix(finding, NEEDS_NOBODY,
			    "Run 'vmpin addr' on the target while it lives.");
		return finding;
	}
	finding_note(finding, "ruled_out",
		     json_pack("[sss]", "unmapped address", "protection", "I/O mapping"));
	if (mapping->file_size.known &&
	    mapping->offset + (event->address.value - mapping->start) >= mapping->file_size.value) {
		finding_say(finding, "The address lies past the end of %s, which has %s.",
			    mapping->name, words_size(mapping->file_size.value));
		finding_fix(finding, NEEDS_NOBODY, "Extend the file, or stay within it.");
		return finding;
	}
	finding_say(finding,
		    "Ruled out: the address is mapped in the target, with the protection needed, "
		    "and is no I/O mapping.%s",
		    is_transfer(event) ? " That points to the caller's own buffer." : "");
	finding_fix(finding, NEEDS_NOBODY,
		    "Check the local buffer, and whether the page could be read in.");
	return finding;
}

static json_t *judge(const struct inquiry *inquiry, const struct mapping *mapping)
{
	const struct event *event = inquiry->event;
	bool write = event->flags & VMPIN_EVENT_WRITE;
	json_t *finding;

	if (single_copy_recovery(inquiry) == RECOVERY_PROBE)
		return probe(inquiry, mapping);
	if (event->call == VMPIN_CALL_PTRACE &&
	    !(event->access.facts & (VMPIN_FACT_DUMPABLE | VMPIN_FACT_CAPABLE_MM)))
		return turned_undumpable(inquiry);
	if (event->hole && !mapping) {
		finding = finding_add(inquiry, CAUSE_PTRACE_DONTCOPY, SEVERITY_ERROR);
		explain_hole(inquiry, finding, event->hole);
		return finding;
	}
	if (event->gap.known)
		return unmapped(inquiry);
	finding = is_transfer(event) ? explain_gpu_transfer(inquiry) : NULL;
	if (finding)
		return finding;
	if (mapping && !write && is_kernel_data(mapping))
		return kernel_data(inquiry, mapping);
	if (mapping && mapping_is_device(mapping))
		return io_mapping(inquiry, mapping, SEVERITY_ERROR);
	if (mapping && mapping_forbids(mapping, event->call == VMPIN_CALL_PTRACE ? ROUTE_PTRACE :
				       ROUTE_PROCESS_VM, write) &&
	    (is_transfer(event) || !mapping->file_size.known ||
	     mapping->offset + (event->address.value - mapping->start) < mapping->file_size.value))
		return protection(inquiry, mapping);
	return unknown(inquiry, mapping);
}

/* Returns whether the call faulted in a hole of the caller itself, which has its own finding. */
static bool failed_on_own_hole(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;

	array_for_each(fault, inquiry->history)
		if (fault->kind == VMPIN_EVENT_KIND_HOLE_FAULT && !fault->signal &&
		    actor_same(&fault->actor, &event->actor) && fault->site && event->site &&
		    fault->site->ip == event->site->ip && fault->site->sp == event->site->sp)
			return true;
	return false;
}

static void explain_unreadable(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const struct mapping *mapping = event->maps.count ? event->maps.items : NULL;
	bool names_pid = event->call == VMPIN_CALL_MEM_READ || event->call == VMPIN_CALL_MEM_WRITE;
	json_t *finding;

	/* A partial transfer counts as a failure only if it stopped at a hole. */
	if ((event->flags & VMPIN_EVENT_PARTIAL) && (mapping || !event->hole))
		return;
	if (mapping && failed_on_own_hole(inquiry))
		return;
	finding = judge(inquiry, mapping);
	if (mapping)
		finding_note(finding, "mapping", evidence_mapping(mapping));
	finding_what(finding, "%s%s %s at %s%s", words_call(event),
		     names_pid ? "" : scratch(" on pid %d", event->target_pid),
		     event->error ? scratch("failed with %s", words_errno(event->error)) :
				    "stopped short",
		     words_address(event->address.value), words_in(event->site));
}

static void predict_holes_in_target(const struct inquiry *inquiry, const struct process *process)
{
	const struct hole *first = process->holes.items;
	json_t *finding;

	if (!process->holes.count)
		return;
	finding = finding_add(inquiry, CAUSE_PTRACE_DONTCOPY, SEVERITY_INFO);
	finding_set_address(finding, first->start);
	json_put(finding, "count", json_count(process->holes.count));
	finding_what(finding, "born without %s, the first at %s",
		     words_count(process->holes.count, "range"), words_address(first->start));
	explain_hole(inquiry, finding, first);
}

static void predict_io_mappings(const struct inquiry *inquiry, const struct process *process)
{
	json_t *finding, *listed = json_array();
	const struct mapping *first = NULL;
	uint64_t count = 0;
	bool routine = true;

	array_for_each(mapping, &process->maps)
		if (mapping_is_device(mapping) && count++ < MAPPINGS_LISTED) {
			routine &= starts_with(mapping->name, "[vvar");
			first = first ?: mapping;
			json_array_append_new(listed, evidence_mapping(mapping));
		}
	if (first) {
		finding = io_mapping(inquiry, first, SEVERITY_INFO);
		finding_set_address(finding, first->start);
		finding_what(finding, "%s, the first at %s", words_count(count, "mapping"),
			     words_address(first->start));
		finding_note(finding, "mappings", json_incref(listed));
		/* Every process has the kernel's own. */
		json_put(finding, "routine", json_boolean(routine));
		finding_note(finding, "mapping_count", json_count(count));
	}
	json_decref(listed);
}

static void predict_unreadable(const struct inquiry *inquiry, const struct process *process)
{
	predict_holes_in_target(inquiry, process);
	predict_io_mappings(inquiry, process);
}

const struct rule rule_unreadable = {
	.kind = VMPIN_EVENT_KIND_UNREADABLE, .explain = explain_unreadable,
	.predict = predict_unreadable
};
