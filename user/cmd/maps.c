// SPDX-License-Identifier: GPL-2.0
#include "cmd/answer.h"
#include "diagnose/evidence.h"
#include "model/device.h"
#include "model/pins.h"

/* Rows whose mappings have equal flags share the JSON members that follow from the flags. */
#define CACHE_SLOTS 16

static const struct column columns[] = {
	{ "START", "start", COLUMN_ADDRESS, "first address" },
	{ "END", "end", COLUMN_ADDRESS, "first address past it" },
	{ "SIZE", "size", COLUMN_SIZE, "its length" },
	{ "PERM", "permissions", COLUMN_TEXT, "as in /proc/PID/maps" },
	{ "CHILD", "child", COLUMN_TEXT,
	  "what a forked child gets: copy, shared, zeroes or nothing" },
	{ "PTRACE", "ptrace", COLUMN_TEXT, "whether a debugger can read it" },
	{ "CORE", "core", COLUMN_TEXT, "whether a core dump may hold it" },
	{ "PINNED", "pinned", COLUMN_SIZE, "pinned pages, with --pinned" },
	{ "SCAN", "pinned_precision", COLUMN_TEXT,
	  "exact, or upper bound where huge pages count whole" },
	{ "SHARED", "pinned_shared", COLUMN_SIZE,
	  "shared pages that some process pins, perhaps another" },
	{ "ATTACHMENT", "attachment", COLUMN_TEXT,
	  "xpmem or knem: a window on another process's memory" },
	{ "OFFSET", "offset", COLUMN_ADDRESS, "in the file" },
	{ "INODE", "inode", COLUMN_NUMBER, "of the file" },
	{ "NOTABLE", "notable_flags", COLUMN_TEXT, "the flags that bear on fork, ptrace and pins" },
	{ "FLAGS", "flags", COLUMN_WIDE_TEXT, "all flags, by their kernel names" },
	{ "PATH", "path", COLUMN_WIDE_TEXT, "the file, or the kernel's name for it" },
	{}
};

#define NOTABLE_FLAGS (VMPIN_VM(DONTCOPY) | VMPIN_VM(WIPEONFORK) | VMPIN_VM(DONTDUMP) | \
		       VMPIN_VM(IO) | VMPIN_VM(PFNMAP) | VMPIN_VM(LOCKED) | VMPIN_VM(HUGETLB))

struct cached {
	uint64_t flags;
	json_t *members;
};

static const char *permissions_of(uint64_t flags)
{
	return scratch("%c%c%c%c", flags & VMPIN_VM(READ) ? 'r' : '-',
		       flags & VMPIN_VM(WRITE) ? 'w' : '-', flags & VMPIN_VM(EXEC) ? 'x' : '-',
		       flags & VMPIN_VM(MAYSHARE) ? 's' : 'p');
}

static json_t *members_for(struct cached *cache, const struct mapping *mapping)
{
	uint64_t flags = mapping->flags;
	struct cached *cached = &cache[flags * 0x9e3779b97f4a7c15ULL >> 60];

	if (cached->members && cached->flags == flags)
		return cached->members;
	json_decref(cached->members);
	cached->flags = flags;
	cached->members = json_pack("{so,so,ss,ss}",
				    "flags", evidence_flags(flags),
				    "notable_flags", evidence_flags(flags & NOTABLE_FLAGS),
				    "permissions", permissions_of(flags),
				    "child", mapping_child_gets(mapping));
	return cached->members;
}

/* Mappings come in address order, so @next can skip the pinned ranges below the current one. */
static void add_pinned(json_t *row, const struct process *process, const struct mapping *mapping,
		       bool may_pin_shared, size_t *next)
{
	uint64_t own = 0, shared = 0;
	bool upper_bound = false;

	while (*next < process->pinned.count && process->pinned.items[*next].end <= mapping->start)
		++*next;
	for (size_t i = *next; i < process->pinned.count; i++) {
		const struct pinned_range *range = &process->pinned.items[i];
		uint64_t size;

		if (range->start >= mapping->end)
			break;
		size = min64(range->end, mapping->end) - max64(range->start, mapping->start);
		if (range->flags & VMPIN_PINNED_SHARED)
			shared += size;
		if ((range->flags & VMPIN_PINNED_SHARED) && !may_pin_shared)
			continue;
		own += size;
		upper_bound |= range->flags != 0;
	}
	json_put(row, "pinned", json_count(own));
	json_put(row, "pinned_precision",
		 own ? json_string(upper_bound ? "upper bound" : "exact") : json_null());
	json_put(row, "pinned_shared", json_count(shared));
}

static void add_rows(struct table *table, const struct process *process, uint64_t page_size)
{
	bool may_pin_shared = pins_unexplained(process, page_size);
	struct cached cache[CACHE_SLOTS] = {};
	size_t next_pinned = 0;

	array_for_each(mapping, &process->maps) {
		const struct device_kind *device = device_behind(mapping);
		json_t *row = json_object();

		json_put(row, "start", json_address(mapping->start));
		json_put(row, "end", json_address(mapping->end));
		json_put(row, "size", json_count(mapping->end - mapping->start));
		json_put(row, "path", json_text(mapping->name));
		if (device && device->class == DEVICE_ATTACHMENT)
			json_put(row, "attachment", json_text(device->name));
		if (mapping->inode) {
			json_put(row, "offset", json_address(mapping->offset));
			json_put(row, "inode", json_count(mapping->inode));
		}
		json_object_update(row, members_for(cache, mapping));
		json_put(row, "ptrace",
			 json_boolean(!mapping_forbids(mapping, ROUTE_PTRACE, false)));
		json_put(row, "core", json_boolean(!mapping_forbids(mapping, ROUTE_CORE, false)));
		if (process->scanned)
			add_pinned(row, process, mapping, may_pin_shared, &next_pinned);
		table_add(table, row);
	}
	for (size_t i = 0; i < ARRAY_SIZE(cache); i++)
		json_decref(cache[i].members);
}

static int maps_main(const struct options *options)
{
	const char *defaults = options->pinned ?
		"START,END,SIZE,PERM,CHILD,PTRACE,CORE,PINNED,SCAN,NOTABLE,PATH" :
		"START,END,SIZE,PERM,CHILD,PTRACE,CORE,NOTABLE,PATH";
	struct table *table = table_open(columns, defaults, "maps", &options->table);
	struct process *process;
	struct reading reading;
	struct source source;
	json_t *answer;

	answer_parse_pid(options->arguments[0]);
	answer_open_source(&source, options, options->pinned ? "--pinned" : NULL);
	answer = answer_new(&source, COVERS_NOTHING, UINT64_MAX);
	answer_read(&source, options->arguments, 1,
		    PART_MAPS | (options->pinned ? PART_SCAN | PART_PINS : 0), &reading);
	answer_note_skipped(&source, answer, &reading, true);
	process = reading.processes.items;
	answer_require_unlocked(process);
	if (process->scanned)
		pins_claim_shared(process, source.node.page_size);
	if (process->maps_changed)
		coverage_gap(answer_coverage(answer), "the mappings changed while they were read");

	json_put(answer, "pid", json_count(process->actor.pid));
	add_rows(table, process, source.node.page_size);
	source_close(&source);
	return answer_print_table(answer, table, options);
}

const struct command command_maps = {
	.name = "maps",
	.arguments = "PID",
	.summary = "List a process's mappings: flags, what a child gets, who can read them.",
	.options = TAKES(PINNED) | TAKES(SOURCE) | TAKES_TABLE,
	.fewest = 1,
	.most = 1,
	.columns = columns,
	.run = maps_main,
};
