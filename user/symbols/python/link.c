// SPDX-License-Identifier: GPL-2.0
#include "symbols/python/link.h"

#include <string.h>
#include <unistr.h>

#include "lib/arena.h"

#define CODE_UNIT		2
/* From 3.12 on, a frame with this owner or a higher one marks a call from C. */
#define OWNED_BY_INTERPRETER	3

struct piece {
	const uint8_t *at;
	size_t size, width;
	bool cut;
};

static void split(struct blob link, struct piece pieces[PYTHON_FIELDS])
{
	const uint8_t *at = link.data;
	struct vmpin_piece header;

	for (size_t i = 0; i < PYTHON_FIELDS && link.size >= sizeof(header); i++) {
		memcpy(&header, at, sizeof(header));
		if (header.size > link.size - sizeof(header))
			break;
		pieces[i] = (struct piece){ at + sizeof(header), header.size, header.width, header.cut };
		at += sizeof(header) + header.size;
		link.size -= sizeof(header) + header.size;
	}
}

/* Consumes the next item, or returns 0 past the end. Every supported CPU is little-endian. */
static uint64_t take(struct piece *piece)
{
	size_t size = min64(piece->size, min64(piece->width ?: 1, sizeof(uint64_t)));
	uint64_t item = 0;

	if (size) {
		memcpy(&item, piece->at, size);
		piece->at += size;
		piece->size -= size;
	}
	return item;
}

static char *text_of(struct piece piece)
{
	uint8_t *text = arena_alloc(4 * piece.size + sizeof("...")), *to = text;

	if (!piece.width)
		return NULL;
	while (piece.size) {
		ucs4_t code = take(&piece);

		/* Python stores a file name's invalid UTF-8 bytes as these surrogates. */
		if (code >= 0xdc80 && code <= 0xdcff)
			*to++ = code - 0xdc00;
		else if (code && u8_uctomb(to, code, 4) > 0)
			to += strlen((char *)to);
		else
			*to++ = '?';
	}
	if (piece.cut)
		memcpy(to, "...", sizeof("..."));
	return (char *)text;
}

/* In 3.9, the line table has pairs of increments, in bytecode and lines, to each line's start. */
static int64_t line_from_starts(struct piece table, int64_t line, int64_t offset)
{
	while (table.size >= 2) {
		offset -= (int64_t)take(&table);
		if (offset < 0)
			return line;
		line += (int8_t)take(&table);
	}
	return table.cut ? 0 : line;
}

/* In 3.10, the line table has pairs of a bytecode range's length and a line increment. */
static int64_t line_from_ranges(struct piece table, int64_t line, int64_t offset)
{
	while (table.size >= 2) {
		int64_t length = (int64_t)take(&table), step = (int64_t)(take(&table) ^ 0x80) - 0x80;

		line += step == INT8_MIN ? 0 : step;
		offset -= length;
		if (offset < 0)
			return step == INT8_MIN ? 0 : line;
	}
	return 0;
}

static int64_t take_signed_varint(struct piece *table)
{
	uint64_t value = 0, byte = 0x40;

	for (unsigned int shift = 0; (byte & 0x40) && shift < 36; shift += 6) {
		byte = take(table);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* From 3.11 on, the table has entries of several forms. Only their first byte has bit 7 set. */
static int64_t line_from_locations(struct piece table, int64_t line, int64_t offset)
{
	enum { SAME_LINE = 10, NO_COLUMNS = 13, NO_LINE = 15 };

	while (table.size) {
		int64_t head = (int64_t)take(&table), form = head >> 3 & 15;

		if (!(head & 0x80))
			continue;
		if (form >= SAME_LINE && form < NO_LINE)
			line += form < NO_COLUMNS ? form - SAME_LINE : take_signed_varint(&table);
		offset -= ((head & 7) + 1) * CODE_UNIT;
		if (offset < 0)
			return form == NO_LINE || (table.cut && !table.size) ? 0 : line;
	}
	return 0;
}

/* Returns 0 if the line is not known. */
static uint32_t line_of(const struct python_layout *layout, struct piece *pieces, uint64_t code)
{
	struct piece table = pieces[PYTHON_LINE_TABLE];
	uint64_t instruction = take(&pieces[PYTHON_INSTRUCTION]);
	int64_t line = (int32_t)take(&pieces[PYTHON_FIRST_LINE]);
	int64_t offset = layout->version >= 11 ? (int64_t)(instruction - code - layout->basic_size) :
			 (int64_t)(int32_t)instruction * (layout->version == 10 ? CODE_UNIT : 1);

	if (table.width != 1 || !pieces[PYTHON_INSTRUCTION].width || !pieces[PYTHON_FIRST_LINE].width ||
	    offset < -CODE_UNIT)
		return 0;
	/* A negative offset means that the function has not started, and is at its first line. */
	if (offset >= 0)
		line = layout->version >= 11 ? line_from_locations(table, line, offset) :
		       layout->version == 10 ? line_from_ranges(table, line, offset) :
					       line_from_starts(table, line, offset);
	return line > 0 && line <= INT32_MAX ? line : 0;
}

struct python_call python_read_link(const struct python_layout *layout, struct blob link)
{
	struct python_call call = { .frame.python = true };
	struct piece pieces[PYTHON_FIELDS] = {};
	uint64_t entry;

	split(link, pieces);
	entry = take(&pieces[PYTHON_ENTRY]);
	call.code = VMPIN_UNTAGGED(take(&pieces[PYTHON_CODE]));
	call.is_shim = layout->version >= 12 && entry >= OWNED_BY_INTERPRETER;
	call.ends_group = layout->version < 11 || (layout->version == 11 ? entry : call.is_shim);
	if (call.is_shim || take(&pieces[PYTHON_BASIC_SIZE]) != layout->basic_size)
		return call;
	call.frame.function = text_of(pieces[PYTHON_NAME]);
	call.frame.file = text_of(pieces[PYTHON_FILE]);
	call.frame.line = line_of(layout, pieces, call.code);
	return call;
}
