// SPDX-License-Identifier: GPL-2.0
/* crash.bus */
#include <linux/magic.h>
#include <signal.h>

#include "diagnose/rules.h"

static void say_full(json_t *finding, const struct event *event, const struct mapping *mapping)
{
	finding_note(finding, "reason", json_text("file system full"));
	finding_note(finding, "file_system_size", json_maybe(event->fs_size));
	finding_note(finding, "file_system_free", json_maybe(event->fs_free));
	finding_say(finding,
		    "%s is on a tmpfs%s, which had no room for the page. Creating and mapping a "
		    "file there reserves nothing, so the first write finds out.",
		    mapping->name,
		    !event->fs_size.known ?
			    "" :
			    scratch(" of %s with %s free", words_size(event->fs_size.value),
				    words_size(event->fs_free.value)));
	if (event->fs_free.value)
		finding_say(finding,
			    "The free space was read a moment later, so this is inferred: a quota, "
			    "or a file that was rewritten meanwhile, would look the same.");
	finding_fix(finding, NEEDS_NOBODY,
		    "Remove what earlier jobs left there, or have an administrator run 'mount -o "
		    "remount,size=N' on it. A container's /dev/shm is sized by --shm-size, and a "
		    "Kubernetes pod's by mounting an emptyDir with 'medium: Memory' there. "
		    "posix_fallocate would turn the crash into an error.");
}

static void say_file(const struct inquiry *inquiry, json_t *finding, const struct mapping *mapping,
		     uint64_t offset)
{
	const struct huge_pool *pool = node_huge_pool(inquiry->node, mapping->huge_page_size);

	finding_note(finding, "file_offset", json_count(offset));
	finding_note(finding, "file_size", json_maybe(mapping->file_size));
	if (mapping->file_size.known && offset >= mapping->file_size.value) {
		finding_note(finding, "reason", json_text("file truncated"));
		finding_say(finding,
			    "The address is at offset %s of %s, which has only %s: the file was "
			    "truncated, or never made long enough.",
			    words_number(offset), mapping->name,
			    words_size(mapping->file_size.value));
		finding_fix(finding, NEEDS_NOBODY,
			    "Extend the file with ftruncate before it is used. Replace a file that "
			    "is mapped by renaming a new one over it, never by rewriting it.");
	} else if (mapping->huge_page_size) {
		finding_note(finding, "reason", json_text("no huge page"));
		if (pool)
			finding_note_now(finding, "HugePages_Total", json_count(pool->total));
		finding_say(finding,
			    "No huge page of %s could be had for %s. MAP_NORESERVE, a write after "
			    "fork, or a hugetlb cgroup's limit put that off until the first touch.",
			    words_size(mapping->huge_page_size), mapping->name);
		finding_fix(finding, NEEDS_NOBODY,
			    "Map without MAP_NORESERVE, so that mmap fails cleanly, and do not "
			    "write to private huge pages after a fork. For more of them an "
			    "administrator can raise vm.nr_hugepages.");
	} else if (mapping->fs_magic == TMPFS_MAGIC && inquiry->event->fs_size.known) {
		say_full(finding, inquiry->event, mapping);
	} else {
		finding_say(finding,
			    "The page lies within %s, and its file system or driver could not "
			    "supply it: a full disk or quota, an I/O error, or a file that was "
			    "rewritten meanwhile.",
			    mapping->name);
		finding_fix(finding, NEEDS_NOBODY, "Check df, the quota and dmesg.");
	}
}

static bool explain_bus(const struct inquiry *inquiry, const struct death *death)
{
	const struct mapping *mapping = death->mapping;
	json_t *finding;

	if (death->signal != SIGBUS || death->code <= 0)
		return false;
	finding = crash_finding(inquiry, death, CAUSE_CRASH_BUS, SEVERITY_ERROR);
	if (death->code == BUS_MCEERR_AR || death->code == BUS_MCEERR_AO) {
		finding_say(finding, "The hardware reported an uncorrectable error in this page.");
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "An administrator should drain the node and check its memory.");
	} else if (death->code == BUS_ADRERR && mapping && mapping->name && mapping->device) {
		say_file(inquiry, finding, mapping,
			 mapping->offset + (death->address.value - mapping->start));
	} else {
		finding_say(finding, "%s",
			    death->code == BUS_ADRERR ?
				    "No file is known to be mapped at the address." :
				    "The access was misaligned, or the address is not one that the "
				    "processor accepts.");
		finding_fix(finding, NEEDS_NOBODY,
			    "Start at the top of the stack, and look in dmesg.");
	}
	return true;
}

const struct rule rule_bus = { .crash = explain_bus };
