// SPDX-License-Identifier: GPL-2.0
#include "symbols/callee.h"

#include <string.h>

#include "symbols/symtab.h"

#define CALL_RELATIVE	0xe8
/* These two go through a slot of the global offset table, which is given relative to the next instruction. */
#define CALL_SLOT	"\xff\x15"
#define JUMP_SLOT	"\xff\x25"
#define SLOT_BYTES	6
#define STUB_BYTES	16

static uint64_t add_displacement(uint64_t address, const char *bytes)
{
	int32_t displacement;

	memcpy(&displacement, bytes, sizeof(displacement));
	return address + displacement;
}

/* Returns the slot through which the call goes, directly or by a stub of the PLT; or 0. */
static uint64_t slot_before(struct elf_file *file, uint64_t return_address)
{
	const char *call = elf_file_bytes(file, return_address - SLOT_BYTES, SLOT_BYTES), *stub, *jump;
	uint64_t target;

	if (!call)
		return 0;
	target = add_displacement(return_address, call + 2);
	if (!memcmp(call, CALL_SLOT, 2))
		return target;
	stub = (uint8_t)call[1] == CALL_RELATIVE ? elf_file_bytes(file, target, STUB_BYTES) : NULL;
	jump = stub ? memmem(stub, STUB_BYTES - sizeof(int32_t), JUMP_SLOT, 2) : NULL;
	return jump ? add_displacement(target + (jump - stub) + SLOT_BYTES, jump + 2) : 0;
}

static const char *name_of_slot(Elf *elf, Elf_Scn *relocations, const GElf_Shdr *header, uint64_t slot)
{
	Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
	Elf_Data *data = elf_getdata(relocations, NULL);
	GElf_Rela relocation;
	GElf_Shdr table;
	GElf_Sym symbol;

	for (int i = 0; gelf_getrela(data, i, &relocation); i++)
		if (relocation.r_offset == slot && gelf_getshdr(symbols, &table) &&
		    gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation.r_info), &symbol))
			return elf_strptr(elf, table.sh_link, symbol.st_name);
	return NULL;
}

const char *callee_before(struct elf_file *file, uint64_t return_address)
{
	const char *name = NULL;
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Ehdr ident;
	uint64_t slot;

	if (!gelf_getehdr(file->elf, &ident) || ident.e_machine != EM_X86_64)
		return NULL;
	slot = slot_before(file, return_address);
	while (slot && !name && (section = elf_nextscn(file->elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
			name = name_of_slot(file->elf, section, &header, slot);
	return name;
}

/* Any byte may look like a call, but hardly one that leads to the slot of an MPI function. */
void callee_put_mpi_calls(struct elf_file *file, uint64_t address, struct message *reply)
{
	const struct symbol *function = symtab_find(file, address);
	const char *code = function ? elf_file_bytes(file, function->address, function->size) : NULL;

	for (size_t end = SLOT_BYTES; code && end <= function->size; end++) {
		const char *call = code + end - SLOT_BYTES;
		const char *name = (uint8_t)call[1] == CALL_RELATIVE || !memcmp(call, CALL_SLOT, 2) ?
				   callee_before(file, function->address + end) : NULL;

		if (matches_any(name, NAMES("MPI_*", "mpi_*"))) {
			wire_put_text(reply, name);
			wire_put_number(reply, function->address + end);
		}
	}
}
