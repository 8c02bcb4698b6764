// SPDX-License-Identifier: GPL-2.0
#include "symbols/python/exports.h"

#include <string.h>

#include "symbols/symtab.h"

#define DESCRIPTION_BYTES 512

/* Returns the first @size bytes of an exported variable as stored in the file, or an empty blob. */
static struct blob initial_value(struct elf_file *file, const char *name, size_t size)
{
	const struct symbol *symbol = symtab_find_export(file, name);
	void *value = symbol ? elf_file_bytes(file, symbol->address, size) : NULL;

	return (struct blob){ value, value ? size : 0 };
}

void python_put_version(struct elf_file *file, struct message *reply)
{
	struct blob value = initial_value(file, "Py_Version", sizeof(uint64_t));
	uint64_t version = 0;

	if (!symtab_find_export(file, "_PyEval_EvalFrameDefault"))
		return;
	/* Py_Version is new in 3.11, PyIter_Send in 3.10, and PyCMethod_New in 3.9. */
	if (value.size)
		memcpy(&version, value.data, sizeof(version));
	wire_put_number(reply, version >> 24 == 3 ? (uint8_t)(version >> 16) : version ? 0 :
			       symtab_find_export(file, "PyIter_Send") ? 10 :
			       symtab_find_export(file, "PyCMethod_New") ? 9 : 0);
	value = initial_value(file, "_PyRuntime", DESCRIPTION_BYTES);
	wire_put_blob(reply, value.data, value.size);
}
