// SPDX-License-Identifier: GPL-2.0
#include "symbols/python/exports.h"

#include <string.h>

#include "symbols/symtab.h"

#define DESCRIPTION_BYTES 512

/* Returns the first @size bytes of an exported variable as stored in the file, or an empty blob. */
static struct blob initial_value(struct elf_file *file, const char *name, size_t size)
{
	const struct symbol *symbol = symtab_find_export(file, name);
	GElf_Phdr header;

	for (int i = 0; symbol && gelf_getphdr(file->elf, i, &header); i++) {
		uint64_t offset = symbol->address - header.p_vaddr;
		Elf_Data *data;

		if (header.p_type != PT_LOAD || offset >= header.p_filesz)
			continue;
		data = elf_getdata_rawchunk(file->elf, (int64_t)(header.p_offset + offset), size, ELF_T_BYTE);
		if (data)
			return (struct blob){ data->d_buf, size };
	}
	return (struct blob){};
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
