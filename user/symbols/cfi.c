// SPDX-License-Identifier: GPL-2.0
#include "symbols/cfi.h"

#include <stdlib.h>

#include "symbols/debug_file.h"

#define PPC64_DWARF_LINK 65

static Dwarf_Frame *find_frame(struct elf_file *file, uint64_t address)
{
	Dwarf_Frame *frame;

	if (!file->cfi_sought)
		file->cfi = dwarf_getcfi_elf(file->elf);
	file->cfi_sought = true;
	if (!dwarf_cfi_addrframe(file->cfi, address, &frame))
		return frame;
	if (elf_file_section_named(debug_file_of(file), ".debug_frame") &&
	    !dwarf_cfi_addrframe(dwarf_getcfi(debug_file_dwarf(file)), address, &frame))
		return frame;
	return NULL;
}

static void put_rule(Dwarf_Frame *frame, int number, int column, struct message *reply)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count) || !count)
		return;
	wire_put_number(reply, column);
	wire_put_blob(reply, ops, count * sizeof(*ops));
}

static bool is_undefined(Dwarf_Frame *frame, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	return !dwarf_frame_register(frame, number, room, &ops, &count) && !count && ops;
}

static void put_frame(Dwarf_Frame *frame, struct message *reply)
{
	bool is_signal;
	int return_number = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	Dwarf_Op *ops;
	size_t count;

	if (return_number < 0 || dwarf_frame_cfa(frame, &ops, &count))
		return;
	if (is_undefined(frame, return_number))
		wire_put_number(reply, FRAME_OUTERMOST);
	else
		wire_put_number(reply, is_signal ? FRAME_SIGNAL : FRAME_CALLED);
	wire_put_blob(reply, ops, count * sizeof(*ops));
	for (int number = 0; number < GENERAL_COLUMNS; number++)
		put_rule(frame, number, number, reply);
	/* A signal may interrupt a function whose return address is still in the link register. */
	if (is_signal)
		put_rule(frame, PPC64_DWARF_LINK, LINK_COLUMN, reply);
	put_rule(frame, return_number, RETURN_COLUMN, reply);
}

void cfi_put_rules(struct elf_file *file, uint64_t address, struct message *reply)
{
	Dwarf_Frame *frame = find_frame(file, address);

	if (frame)
		put_frame(frame, reply);
	free(frame);
}
