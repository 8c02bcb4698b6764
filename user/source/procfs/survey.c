// SPDX-License-Identifier: GPL-2.0
#include "source/procfs/survey.h"

#include <string.h>

#include "lib/arena.h"

#define LARGEST_COUNT	3

static uint64_t size_of(const struct mapping *mapping)
{
	return mapping->end - mapping->start;
}

static bool is_named(const struct mapping *mapping, const char *name)
{
	return mapping->name && !strcmp(mapping->name, name);
}

static void rank_by_size(struct mappings *largest, const struct mapping *mapping)
{
	size_t place;

	if (largest->count < LARGEST_COUNT)
		arena_add(largest);
	else if (size_of(mapping) <= size_of(&largest->items[LARGEST_COUNT - 1]))
		return;
	for (place = largest->count - 1; place; place--) {
		if (size_of(&largest->items[place - 1]) >= size_of(mapping))
			break;
		largest->items[place] = largest->items[place - 1];
	}
	largest->items[place] = *mapping;
}

static void add_up(const struct mappings *maps, struct totals *totals)
{
	*totals = (struct totals){
		.hidden_bytes = known(0),
		.hidden_ranges = known(0),
		.charge = known(0),
	};
	array_for_each(mapping, maps) {
		if (mapping->flags & VMPIN_VM(DONTCOPY)) {
			totals->hidden_bytes.value += size_of(mapping);
			totals->hidden_ranges.value++;
		} else if (mapping->flags & VMPIN_VM(ACCOUNT)) {
			totals->charge.value += size_of(mapping);
			rank_by_size(&totals->largest, mapping);
		}
	}
}

void survey_maps(struct process *process)
{
	const struct actor *actor = &process->actor;
	struct usage *usage = &process->usage;

	add_up(&process->maps, &process->totals);
	process->image = (struct image){
		.pid = actor->pid,
		.start_time = actor->start_time,
		.uid = actor->uid,
	};
	usage->map_count = known(process->maps.count);
	usage->heap_end = usage->heap_start;
	array_for_each(mapping, &process->maps) {
		if (is_named(mapping, "[heap]"))
			usage->heap_end = known(mapping->end);
		if ((mapping->flags & VMPIN_VM(EXEC)) &&
		    (mapping->inode || is_named(mapping, "[vdso]")))
			*arena_add(&process->image.code) = *mapping;
	}
}
