// SPDX-License-Identifier: GPL-2.0
#include "symbols/lines.h"

#include <dwarf.h>

#include "symbols/debug_file.h"
#include "symbols/names.h"

#define MAX_NESTING	128

struct die_range {
	uint64_t start, end;
	Dwarf_Die die;
	struct die_ranges *functions;	/* a unit's functions, read on first use */
};

struct die_ranges {
	struct die_range *items;
	size_t count, capacity;
};

static int add_ranges(Dwarf_Die *die, void *list)
{
	struct die_ranges *ranges = list;
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	/* The linker leaves the code that it discarded at address 0. */
	while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0)
		if (start)
			*array_add(ranges) = (struct die_range){ start, end, *die, NULL };
	return DWARF_CB_OK;
}

static struct die_range *find_range(const struct die_ranges *ranges, uint64_t address)
{
	array_for_each(range, ranges)
		if (range->start <= address && address < range->end)
			return range;
	return NULL;
}

/* dwarf_addrdie() needs .debug_aranges, which clang does not write. */
static struct die_range *find_unit(struct elf_file *file, uint64_t address)
{
	if (!file->units) {
		Dwarf *dwarf = debug_file_dwarf(file);
		Dwarf_CU *unit = NULL;
		Dwarf_Die die;

		file->units = xzalloc(sizeof(*file->units));
		while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
			add_ranges(&die, file->units);
	}
	return find_range(file->units, address);
}

static struct die_range *find_function(struct elf_file *file, struct die_range *unit,
				       uint64_t address)
{
	if (!unit->functions) {
		struct die_ranges *functions = xzalloc(sizeof(*functions));

		dwarf_getfuncs(&unit->die, add_ranges, functions, 0);
		array_for_each(range, file->units)
			if (range->die.addr == unit->die.addr)
				range->functions = functions;
	}
	return find_range(unit->functions, address);
}

/* Fills @calls with the function and the calls inlined at @address, outermost first. */
static size_t find_calls(Dwarf_Die scope, uint64_t address, Dwarf_Die calls[MAX_NESTING])
{
	size_t count = 0;
	int done;

	calls[count++] = scope;
	done = dwarf_child(&scope, &scope);
	while (!done && count < MAX_NESTING) {
		if (dwarf_haspc(&scope, address) <= 0) {
			done = dwarf_siblingof(&scope, &scope);
			continue;
		}
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			calls[count++] = scope;
		done = dwarf_child(&scope, &scope);
	}
	return count;
}

static void put_place(Dwarf_Die *unit, const char *path, uint64_t line, struct message *reply)
{
	Dwarf_Attribute attribute;
	const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

	if (path && *path != '/' && directory && *directory == '/')
		path = scratch("%s/%s", directory, path);
	wire_put_text(reply, line ? path : NULL);
	wire_put_number(reply, path ? line : 0);
}

static void put_line(Dwarf_Die *unit, uint64_t address, struct message *reply)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int line = 0;

	dwarf_lineno(row, &line);
	put_place(unit, dwarf_linesrc(row, NULL, NULL), line, reply);
}

static void put_call_site(Dwarf_Die *unit, Dwarf_Die *call, struct message *reply)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index, line = 0;
	const char *path = NULL;
	Dwarf_Files *files;

	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &index) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		path = dwarf_filesrc(files, index, NULL, NULL);
	dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line);
	put_place(unit, path, line, reply);
}

bool lines_put_frames(struct elf_file *file, uint64_t address, const struct symbol *symbol,
		      struct message *reply)
{
	struct die_range *unit = find_unit(file, address), *function;
	Dwarf_Die calls[MAX_NESTING];
	size_t count;

	if (!unit)
		return false;
	function = find_function(file, unit, address);
	if (!function) {
		wire_put_text(reply, symbol ? name_of_symbol(symbol) : NULL);
		put_line(&unit->die, address, reply);
		return true;
	}
	count = find_calls(function->die, address, calls);
	for (size_t i = count; i--;) {
		wire_put_text(reply, name_of_function(&calls[i], i ? NULL : symbol));
		if (i == count - 1)
			put_line(&unit->die, address, reply);
		else
			put_call_site(&unit->die, &calls[i + 1], reply);
	}
	return true;
}
