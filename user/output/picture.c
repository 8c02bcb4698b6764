// SPDX-License-Identifier: GPL-2.0
#include "output/picture.h"

#include <stdlib.h>
#include <string.h>

#include "lib/escape.h"
#include "model/words.h"

#define MAX_CELLS	76
#define MARGINS		4
#define EMPTY		'.'
#define FAULT		'X'

struct scale {
	uint64_t start, end;
	int cells;
};

static uint64_t address_at(const json_t *object, const char *key)
{
	return strtoull(json_get_text(object, key) ?: "0", NULL, 16);
}

static int cell_of(const struct scale *scale, uint64_t address)
{
	address = min64(max64(address, scale->start), scale->end - 1);
	return (int)((__uint128_t)(address - scale->start) * scale->cells /
		     (scale->end - scale->start));
}

static void draw(char *row, const struct scale *scale, const json_t *registration)
{
	uint64_t start = address_at(registration, "start");
	uint64_t length = json_get_number(registration, "length");
	int first = cell_of(scale, start), last = cell_of(scale, start + length - 1);

	if (last < first)
		return;
	memset(row + first, '=', last - first + 1);
	if (last - first >= 2) {
		row[first] = '[';
		row[last] = ']';
	}
}

static const char *legend_of(const json_t *registrations, bool has_fault)
{
	const char *sizes = NULL;
	const json_t *registration;
	size_t i;

	json_array_foreach(registrations, i, registration)
		sizes = words_append(sizes, words_size(json_get_number(registration, "length")));
	return scratch("%s%s", has_fault ? "X the address that failed" : "",
		       sizes ? scratch("%s= registered, %s", has_fault ? "    " : "", sizes) : "");
}

static void print_row(const struct terminal *term, const char *row)
{
	fputs("  |", term->to);
	for (; *row; row++) {
		if (*row == FAULT)
			fputs(term_style(term, STYLE_RED, "X"), term->to);
		else if (*row == EMPTY && term->utf8)
			fputs("·", term->to);
		else
			fputc(*row, term->to);
	}
	fputs("|\n", term->to);
}

void picture_print(const struct terminal *term, const json_t *hole, const char *address)
{
	const json_t *registrations = json_object_get(hole, "registrations"), *registration;
	const char *name = json_get_text(json_object_get(hole, "mapping"), "path");
	const struct scale scale = {
		address_at(hole, "start"), address_at(hole, "end"),
		(int)min64(term->width - MARGINS, MAX_CELLS)
	};
	const char *left = words_address(scale.start), *right = words_address(scale.end);
	char row[MAX_CELLS + 1] = {};
	size_t i;

	if (scale.start >= scale.end)
		return;
	if (name)
		right = scratch("%s %s", escape(base_name(name)), right);
	memset(row, EMPTY, scale.cells);
	json_array_foreach(registrations, i, registration)
		draw(row, &scale, registration);
	if (address)
		row[cell_of(&scale, strtoull(address, NULL, 16))] = FAULT;

	fprintf(term->to, "  %s %*s\n", left, scale.cells + 1 - (int)strlen(left), right);
	print_row(term, row);
	fprintf(term->to, "   %s\n", legend_of(registrations, address));
	fputc('\n', term->to);
}
