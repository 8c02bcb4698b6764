// SPDX-License-Identifier: GPL-2.0
#include "symbols/symtab.h"

#include <stdlib.h>
#include <string.h>

#include "symbols/debug_file.h"
#include "symbols/names.h"

struct symbols {
	struct symbol *items;
	size_t count, capacity;
};

struct symtab {
	struct symbols by_address;	/* without aliases */
	struct symbols exports;		/* sorted by name */
};

static void add_symbols(struct symbols *symbols, const struct elf_file *file, GElf_Word table)
{
	Elf_Scn *section = elf_file_section_of_type(file, table);
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Shdr header;
	GElf_Sym entry;

	if (!gelf_getshdr(section, &header))
		return;
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, entry.st_name);
		int type = GELF_ST_TYPE(entry.st_info), binding = GELF_ST_BIND(entry.st_info);
		bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;

		if (!name || !*name || entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS ||
		    !(is_function || (type == STT_OBJECT && entry.st_size)))
			continue;
		*array_add(symbols) = (struct symbol){
			.name = name,
			.address = entry.st_value,
			.size = entry.st_size,
			.is_function = is_function,
			.is_weak = binding == STB_WEAK,
			.is_exported = table == SHT_DYNSYM && binding != STB_LOCAL,
		};
	}
}

/* Among aliases the public name comes first: realloc, __libc_realloc, __GI___libc_realloc. */
static int compare_addresses(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return compare64(a->address, b->address) ?:
	       compare64(b->size, a->size) ?:
	       compare64(b->is_exported, a->is_exported) ?:
	       compare64(strspn(a->name, "_"), strspn(b->name, "_")) ?:
	       compare64(strlen(a->name), strlen(b->name)) ?:
	       compare64(a->is_weak, b->is_weak) ?:
	       strcmp(a->name, b->name);
}

static int compare_names(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return strcmp(a->name, b->name);
}

/* An assembly function may have no size, and then covers only its first byte. */
static uint64_t end_of(const struct symbol *symbol)
{
	return symbol->address + (symbol->size ?: 1);
}

static void drop_aliases(struct symbols *symbols)
{
	struct symbol *last = NULL;

	array_for_each(symbol, symbols) {
		if (last && last->address == symbol->address)
			continue;
		symbol->max_end = max64(end_of(symbol), last ? last->max_end : 0);
		last = last ? last + 1 : symbols->items;
		*last = *symbol;
	}
	symbols->count = last ? last - symbols->items + 1 : 0;
}

static struct symtab *symtab_of(struct elf_file *file)
{
	if (!file->symtab)
		file->symtab = xzalloc(sizeof(*file->symtab));
	return file->symtab;
}

static const struct symbols *by_address(struct elf_file *file)
{
	struct symbols *symbols = &symtab_of(file)->by_address;
	const struct elf_file *full;

	if (symbols->items)
		return symbols;
	add_symbols(symbols, file, SHT_DYNSYM);
	full = elf_file_section_of_type(file, SHT_SYMTAB) ? file : debug_file_of(file);
	if (!elf_file_section_of_type(full, SHT_SYMTAB))
		full = debug_file_embedded(file) ?: full;
	add_symbols(symbols, full, SHT_SYMTAB);
	array_sort(symbols->items, symbols->count, sizeof(*symbols->items), compare_addresses);
	drop_aliases(symbols);
	return symbols;
}

static size_t first_ending_after(const struct symbols *symbols, uint64_t address)
{
	return partition_point(i, symbols->count, symbols->items[i].max_end <= address);
}

const struct symbol *symtab_find(struct elf_file *file, uint64_t address)
{
	const struct symbols *symbols = by_address(file);
	const struct symbol *innermost = NULL;

	for (size_t i = first_ending_after(symbols, address);
	     i < symbols->count && symbols->items[i].address <= address; i++)
		if (address < end_of(&symbols->items[i]))
			innermost = &symbols->items[i];
	return innermost;
}

void symtab_put_variables(struct elf_file *file, uint64_t start, uint64_t end,
			  struct message *reply)
{
	const struct symbols *symbols = by_address(file);
	unsigned int count = 0;

	for (size_t i = first_ending_after(symbols, start); i < symbols->count; i++) {
		const struct symbol *symbol = &symbols->items[i];

		if (symbol->address >= end || count == MAX_VARIABLES)
			break;
		if (symbol->is_function || end_of(symbol) <= start)
			continue;
		wire_put_text(reply, name_of_symbol(symbol));
		wire_put_number(reply, symbol->address);
		wire_put_number(reply, symbol->size);
		count++;
	}
}

const struct symbol *symtab_find_export(struct elf_file *file, const char *name)
{
	struct symbols *exports = &symtab_of(file)->exports;

	if (!exports->items) {
		add_symbols(exports, file, SHT_DYNSYM);
		array_sort(exports->items, exports->count, sizeof(*exports->items), compare_names);
	}
	return !exports->items ? NULL : bsearch(&(struct symbol){ .name = name }, exports->items,
						exports->count, sizeof(*exports->items), compare_names);
}

void symtab_put_common_exports(struct elf_file *file, struct elf_file *other,
			       struct message *reply)
{
	struct symbols ours = { 0 };

	add_symbols(&ours, file, SHT_DYNSYM);
	array_for_each(symbol, &ours) {
		const struct symbol *match = symtab_find_export(other, symbol->name);

		if (match && match->is_function && symbol->is_function && symbol->is_exported)
			wire_put_text(reply, symbol->name);
	}
	free(ours.items);
}
