// SPDX-License-Identifier: GPL-2.0
#include "diagnose/address.h"

#include <string.h>

#include "diagnose/evidence.h"
#include "model/address.h"
#include "model/words.h"

/* This is the kernel's default stack_guard_gap. */
#define GUARD_PAGES 256
/* The list of pins is capped, because a leak can register one buffer a million times. */
#define PINS_LISTED 64

struct verdict {
	const char *kind, *note;
};

static struct verdict judge_region(const char *region)
{
	if (!strcmp(region, "kernel"))
		return (struct verdict){
			region, "a kernel address: look it up in /proc/kallsyms of that boot"
		};
	if (!strcmp(region, "vsyscall"))
		return (struct verdict){ region,
					 "the legacy vsyscall page, the same in every process" };
	return (struct verdict){
		region, "not canonical, so no process can map it: a damaged pointer, or no pointer"
	};
}

static bool in_guard_gap(const struct address_space *space, uint64_t address)
{
	const struct mappings *maps = &space->process->maps;
	size_t above = partition_point(i, maps->count, maps->items[i].start <= address);

	return above < maps->count && (maps->items[above].flags & VMPIN_VM(GROWSDOWN)) &&
	       maps->items[above].start - address <= GUARD_PAGES * space->page_size;
}

static const struct hole *hole_at(const struct process *process, uint64_t address)
{
	const struct hole *holes = process->holes.items;
	size_t above = partition_point(i, process->holes.count, holes[i].start <= address);

	return above && address < holes[above - 1].end ? &holes[above - 1] : NULL;
}

static struct verdict judge_dead(const struct usage *usage, const struct frame *frame)
{
	uint64_t address = frame->address, depth = min64(usage->stack_limit.value, 1ULL << 30);

	if (frame->object)
		return (struct verdict){ strcmp(frame->object, "[vdso]") ? "mapped" : "vdso",
					 NULL };
	if (address >= usage->heap_start.value && address < usage->heap_end.value)
		return (struct verdict){ "mapped", "in the heap" };
	if (address <= usage->stack_start.value && usage->stack_start.value - address <= depth)
		return (struct verdict){ "mapped", "within reach of the main stack" };
	return (struct verdict){
		"unknown", "fits no program, library, heap or stack of this run: other mappings of "
			   "a dead process are not recorded, and addresses change from run to run"
	};
}

static struct verdict judge(const struct address_space *space, const struct frame *frame,
			    const struct mapping *mapping)
{
	const struct process *process = space->process;
	const char *region = address_region(frame->address, space->user_bits);
	const struct hole *hole = hole_at(process, frame->address);

	if (mapping)
		return (struct verdict){
			mapping->name && !strcmp(mapping->name, "[vdso]") ? "vdso" : "mapped", NULL
		};
	if (region)
		return judge_region(region);
	if (hole)
		return (struct verdict){
			"hole", scratch("not inherited: an ancestor had it VM_DONTCOPY%s%s",
					hole->mark_site ? ", marked" : "",
					words_in(hole->mark_site))
		};
	if (!space->alive)
		return judge_dead(&process->usage, frame);
	if (in_guard_gap(space, frame->address))
		return (struct verdict){
			"guard-gap",
			"in the gap below the stack, which it may grow into or overflow"
		};
	return (struct verdict){ "unmapped", frame->address < 16 * space->page_size ?
						     "a null pointer, or a small offset from one" :
						     "fits nothing in this run: addresses change "
						     "from run to run, so it may be from another" };
}

static void add_mapping(json_t *row, const struct mapping *mapping, uint64_t address)
{
	json_put(row, "path", json_text(mapping->name));
	if (mapping->inode)
		json_put(row, "file_offset",
			 json_address(mapping->offset + (address - mapping->start)));
	json_put(row, "start", json_address(mapping->start));
	json_put(row, "end", json_address(mapping->end));
	json_put(row, "flags", evidence_flags(mapping->flags));
	json_put(row, "child", json_text(mapping_child_gets(mapping)));
	json_put(row, "ptrace", json_boolean(!mapping_forbids(mapping, ROUTE_PTRACE, false)));
}

static void add_symbol(json_t *row, const struct frame *frame)
{
	json_put(row, "path", json_text(frame->object));
	json_put(row, "offset",
		 frame->offset.known ? json_address(frame->offset.value) : json_null());
	json_put(row, "build_id", json_text(frame->build_id));
	json_put(row, "symbol", json_text(frame->function));
	json_put(row, "symbol_offset",
		 frame->function ? json_count(frame->symbol_offset) : json_null());
	json_put(row, "file", json_text(frame->file));
	json_put(row, "line", frame->line ? json_count(frame->line) : json_null());
	if (frame->file)
		json_put(row, "source",
			 json_text(scratch("%s:%u", base_name(frame->file), frame->line)));
}

static void add_pins(json_t *row, const struct pin_index *index, uint64_t address)
{
	const struct pin *first = pin_index_next(index, NULL, address, address + 1);
	json_t *pins = json_array();

	for (const struct pin *pin = first; pin && json_array_size(pins) < PINS_LISTED;
	     pin = pin_index_next(index, pin, address, address + 1)) {
		json_t *entry = evidence_pin(pin);

		json_put(entry, "stale", json_boolean(pin->state == VMPIN_PIN_STALE));
		json_put(entry, "stack", evidence_stack(pin->site));
		json_array_append_new(pins, entry);
	}
	json_put(row, "pins", pins);
	json_put(row, "pin_count", json_count(pin_index_count(index, address, address + 1)));
	json_put(row, "pin", !first ? json_null() :
		 json_text(scratch("%s%s%s", first->state == VMPIN_PIN_STALE ? "stale " : "",
				   first->owner, words_in(first->site))));
}

json_t *address_describe(const struct address_space *space, const struct frame *frame)
{
	const struct process *process = space->process;
	const struct mapping *mapping = mappings_find(&process->maps, frame->address);
	struct verdict verdict = judge(space, frame, mapping);
	bool absent = !mapping && strcmp(verdict.kind, "mapped") && strcmp(verdict.kind, "vdso");
	json_t *row = json_pack("{so,ss}",
				"address", json_address(frame->address), "kind", verdict.kind);

	if (mapping)
		add_mapping(row, mapping, frame->address);
	if (frame->object && (!absent || !strcmp(verdict.kind, "hole")))
		add_symbol(row, frame);
	if (absent && strcmp(verdict.kind, "unknown") && strcmp(verdict.kind, "vsyscall")) {
		json_put(row, "child", json_text("nothing"));
		json_put(row, "ptrace", json_false());
	}
	if (space->alive && process->usage.pins.known)
		add_pins(row, &space->pins, frame->address);
	if (!verdict.note && frame->problem)
		verdict.note = scratch("no symbols, and the offset is the file's: %s",
				       frame->problem);
	json_put(row, "note", json_text(verdict.note));
	return row;
}
