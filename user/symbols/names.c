// SPDX-License-Identifier: GPL-2.0
#include "symbols/names.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#define FORTRAN_MODULE_MARK	"_MOD_"
#define MAX_REFERENCES		8

/* These are declared here because libiberty's header has a different path on each distribution. */
enum { DMGL_PARAMS = 1, DMGL_ANSI = 2 };
char *cplus_demangle_v3(const char *mangled, int options);

static const char *demangle(const char *name)
{
	char *plain = cplus_demangle_v3(name, DMGL_PARAMS | DMGL_ANSI);
	const char *mark = strstr(name, FORTRAN_MODULE_MARK);

	if (plain)
		name = scratch("%s", plain);
	else if (mark && mark > name + 2 && !strncmp(name, "__", 2))
		name = scratch("%.*s::%s", (int)(mark - name - 2), name + 2,
			       mark + strlen(FORTRAN_MODULE_MARK));
	free(plain);
	return name;
}

const char *name_of_symbol(const struct symbol *symbol)
{
	/* Drop the version after "@", and a static variable's serial number after ".". */
	int length = strcspn(symbol->name + 1, symbol->is_function ? "@" : "@.") + 1;

	return demangle(scratch("%.*s", length, symbol->name));
}

static int language_of(Dwarf_Die *die)
{
	return dwarf_srclang(dwarf_diecu(die, &(Dwarf_Die){}, NULL, NULL));
}

static bool is_fortran(int language)
{
	return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
	       language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
	       language == DW_LANG_Fortran08;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute reference;

	for (int i = 0; i < MAX_REFERENCES; i++)
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &reference) ?:
				       dwarf_attr(&die, DW_AT_specification, &reference), &die))
			break;
	return die;
}

static const char *qualify(Dwarf_Die *declaration, const char *name)
{
	Dwarf_Die *scopes = NULL;
	int count = dwarf_getscopes_die(declaration, &scopes);

	for (int i = 1; i < count; i++) {
		int tag = dwarf_tag(&scopes[i]);

		if ((tag == DW_TAG_module || tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
		     tag == DW_TAG_structure_type) && dwarf_diename(&scopes[i]))
			name = scratch("%s::%s", dwarf_diename(&scopes[i]), name);
	}
	free(scopes);
	return name;
}

static bool is_c(int language)
{
	return language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
}

const char *name_of_function(Dwarf_Die *function, const struct symbol *symbol)
{
	Dwarf_Die declaration = declaration_of(*function);
	const char *name = dwarf_diename(function), *mangled;
	int language = language_of(&declaration);
	Dwarf_Attribute attribute;

	/* Prefer the symbol's name, unless the symbol is a compiler's clone such as "f.cold". */
	if (symbol && (!name || (!is_fortran(language) && !strchr(symbol->name, '.'))))
		return name_of_symbol(symbol);
	mangled = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
	if (mangled && !strncmp(mangled, "_Z", 2))
		return demangle(mangled);
	return name && !is_c(language) ? qualify(&declaration, name) : name;
}

const char *name_of_build_id(const void *build_id, size_t size)
{
	const char *hex = NULL;

	for (size_t i = 0; i < min64(size, VMPIN_MAX_BUILD_ID); i++)
		hex = scratch("%s%02x", hex ?: "", ((const uint8_t *)build_id)[i]);
	return hex;
}
