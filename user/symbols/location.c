// SPDX-License-Identifier: GPL-2.0
#include "symbols/location.h"

#include <elf.h>
#include <unistd.h>

#include "lib/arena.h"

/* A debug file has no usable offsets, so match the mapping to a text segment by size. */
static struct maybe bias_from_size(const struct object *object, const struct mapping *mapping)
{
	uint64_t page_mask = sysconf(_SC_PAGESIZE) - 1;

	for (size_t i = 0; i < object->segment_count; i++) {
		const struct segment *segment = &object->segments[i];
		uint64_t start = segment->address & ~page_mask;
		uint64_t end = (segment->address + segment->memory_size + page_mask) & ~page_mask;

		if ((segment->flags & PF_X) && end - start == mapping->end - mapping->start)
			return known(mapping->start - start);
	}
	return (struct maybe){ 0 };
}

static struct maybe bias_from_offset(const struct object *object, const struct mapping *mapping)
{
	uint64_t end_offset = mapping->offset + (mapping->end - mapping->start);
	const struct segment *best = NULL;

	/* Segments can share a page of the file. The mapping is executable, so prefer text. */
	for (size_t i = 0; i < object->segment_count; i++) {
		const struct segment *segment = &object->segments[i];

		if (segment->offset < end_offset &&
		    mapping->offset < segment->offset + segment->file_size &&
		    (!best || (segment->flags & ~best->flags & PF_X)))
			best = segment;
	}
	if (!best)
		return (struct maybe){ 0 };
	return known(mapping->start - mapping->offset + best->offset - best->address);
}

static struct location location_of(const struct image *image, const struct mapping *mapping)
{
	struct location location = { .mapping = mapping };

	if (!mapping->name)
		return location;
	location.object = object_get(image, mapping);
	location.bias = location.object->problem ? bias_from_size(location.object, mapping) :
					     bias_from_offset(location.object, mapping);
	return location;
}

static bool overlaps(const struct location *location, uint64_t first, uint64_t last)
{
	for (size_t i = 0; location->bias.known && i < location->object->segment_count; i++) {
		const struct segment *segment = &location->object->segments[i];
		uint64_t start = segment->address + location->bias.value;

		if (start <= last && first < start + segment->memory_size)
			return true;
	}
	return false;
}

/* Returns the index of the last mapping that starts at or below @address, or 0. */
static size_t mapping_below(const struct mappings *code, uint64_t address)
{
	return (partition_point(i, code->count, code->items[i].start <= address) ?: 1) - 1;
}

struct location location_find(const struct image *image, uint64_t address)
{
	const struct mapping *mapping;
	size_t below;

	if (!image)
		return (struct location){ 0 };
	mapping = mappings_find(&image->code, address);
	if (mapping)
		return location_of(image, mapping);
	/* An address outside the code mappings may be in a segment of a neighbouring object. */
	below = mapping_below(&image->code, address);
	for (size_t i = below; i < min64(below + 2, image->code.count); i++) {
		struct location location = location_of(image, &image->code.items[i]);

		if (overlaps(&location, address, address))
			return location;
	}
	return (struct location){ 0 };
}

struct cursor location_ask(const struct location *location, enum request type, uint64_t address,
			uint64_t argument)
{
	if (!location->bias.known)
		return (struct cursor){ 0 };
	return object_ask(location->object, type, address - location->bias.value, argument);
}

void location_add_frames(const struct location *location, uint64_t address, uint64_t lookup,
		      bool with_lines, struct stack *stack)
{
	struct cursor reply = location_ask(location, REQUEST_DESCRIBE, lookup, with_lines);
	struct frame frame = { .address = address };
	uint64_t symbol;

	if (location->object) {
		frame.object = location->object->path;
		frame.build_id = location->object->build_id;
		frame.problem = reply.left ? NULL : location->object->problem;
		frame.offset = known(location->bias.known ? address - location->bias.value :
				     address - location->mapping->start + location->mapping->offset);
	}
	symbol = wire_get_number(&reply);
	do {
		frame.function = wire_get_text(&reply);
		frame.file = wire_get_text(&reply);
		frame.line = wire_get_number(&reply);
		frame.inlined = reply.left;
		frame.symbol_offset = frame.function ? frame.offset.value - symbol : 0;
		*arena_add(stack) = frame;
	} while (reply.left);
}

static void add_variables(const struct location *location, uint64_t start, uint64_t end,
			  struct variables *variables)
{
	uint64_t bias = location->bias.value;
	struct cursor reply = location_ask(location, REQUEST_VARIABLES, max64(start, bias), end - bias);

	while (reply.left && variables->count < MAX_VARIABLES) {
		struct variable variable = { .name = wire_get_text(&reply) };

		variable.address = wire_get_number(&reply) + bias;
		variable.size = wire_get_number(&reply);
		if (variable.name)
			*arena_add(variables) = variable;
	}
}

void location_list_variables(const struct image *image, uint64_t start, uint64_t end,
			  struct variables *variables)
{
	struct maybe last_bias = { 0 };
	size_t stop;

	if (!image || start >= end)
		return;
	stop = min64(mapping_below(&image->code, end - 1) + 2, image->code.count);
	for (size_t i = mapping_below(&image->code, start);
	     i < stop && variables->count < MAX_VARIABLES; i++) {
		struct location location = location_of(image, &image->code.items[i]);

		/* Mappings with the same bias belong to one object, which is listed only once. */
		if (!overlaps(&location, start, end - 1) ||
		    (last_bias.known && last_bias.value == location.bias.value))
			continue;
		add_variables(&location, start, end, variables);
		last_bias = location.bias;
	}
}
