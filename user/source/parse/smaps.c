// SPDX-License-Identifier: GPL-2.0
#include "source/parse/smaps.h"

#include <sys/sysmacros.h>

#include "lib/arena.h"

/* Trims the mappings that overlap a new entry. The kernel drops the mmap lock between reads. */
static void trim_overlaps(struct smaps *smaps, uint64_t start)
{
	struct mappings *maps = &smaps->maps;

	while (maps->count && maps->items[maps->count - 1].end > start) {
		struct mapping *last = &maps->items[maps->count - 1];

		smaps->changed = true;
		if (last->start < start)
			last->end = start;
		else
			maps->count--;
	}
}

static uint64_t parse_rights(struct span rights)
{
	static const uint64_t meanings[] = { VMPIN_VM(READ), VMPIN_VM(WRITE), VMPIN_VM(EXEC), VMPIN_VM(MAYSHARE) };
	uint64_t flags = 0;

	for (size_t i = 0; i < min64(rights.length, ARRAY_SIZE(meanings)); i++)
		if (rights.at[i] == "rwxs"[i])
			flags |= meanings[i];
	return flags;
}

/* Parses a line of the form "start-end perms offset major:minor inode name". */
static void parse_heading(struct span line, struct smaps *smaps)
{
	struct maybe start = span_number(span_take(&line, '-'), 16);
	struct maybe end = span_number(span_take_word(&line), 16);
	struct span rights = span_take_word(&line);
	struct maybe offset, major, minor, inode;

	offset = span_number(span_take_word(&line), 16);
	major = span_number(span_take(&line, ':'), 16);
	minor = span_number(span_take_word(&line), 16);
	inode = span_take_number(&line);

	/* The vsyscall page is listed for every process, and belongs to none. */
	smaps->in_mapping = start.known && start.value < end.value && offset.known &&
			    major.known && minor.known && inode.known &&
			    !span_is(line, "[vsyscall]");
	if (!smaps->in_mapping)
		return;
	trim_overlaps(smaps, start.value);
	*arena_add(&smaps->maps) = (struct mapping){
		.start = start.value,
		.end = end.value,
		.offset = offset.value,
		.flags = parse_rights(rights),
		.device = makedev(major.value, minor.value),
		.inode = inode.value,
		.name = line.length ? span_unescape(line, "\n") : NULL,
	};
}

static void parse_flags(struct span line, struct smaps *smaps)
{
	struct mapping *mapping = &smaps->maps.items[smaps->maps.count - 1];

	while (line.length) {
		struct span code = span_take_word(&line);

		if (code.length == 2)
			mapping->flags |= flag_from_smaps(code.at);
	}
	if (mapping->flags & VMPIN_VM(HUGETLB))
		mapping->huge_page_size = smaps->page_size;
}

static void parse_line(struct span line, struct smaps *smaps)
{
	if (!line.length)
		return;
	/* The name of a field starts with a capital, and an address never does. */
	if (*line.at < 'A' || *line.at > 'Z')
		parse_heading(line, smaps);
	else if (span_skip(&line, "KernelPageSize:"))
		smaps->page_size = span_kilobytes(line).value;
	else if (smaps->in_mapping && span_skip(&line, "VmFlags:"))
		parse_flags(line, smaps);
}

size_t parse_smaps(struct span text, struct smaps *smaps)
{
	size_t whole;

	while (text.length && text.at[text.length - 1] != '\n')
		text.length--;
	whole = text.length;
	while (text.length)
		parse_line(span_take(&text, '\n'), smaps);
	return whole;
}
