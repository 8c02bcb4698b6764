// SPDX-License-Identifier: GPL-2.0
#include "symbols/server.h"

#include <stdlib.h>
#include <unistd.h>

#include "lib/child.h"
#include "symbols/callee.h"
#include "symbols/cfi.h"
#include "symbols/find.h"
#include "symbols/lines.h"
#include "symbols/names.h"
#include "symbols/python/exports.h"
#include "symbols/symtab.h"

/* The index is the number that the client gave the file. */
static ARRAY(struct elf_file *) files;

static void put_segments(const struct elf_file *file, struct message *reply)
{
	ARRAY(struct segment) segments = { 0 };
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++)
		if (header.p_type == PT_LOAD)
			*array_add(&segments) = (struct segment){
				.address = header.p_vaddr,
				.memory_size = header.p_memsz,
				.offset = header.p_offset,
				.file_size = header.p_filesz,
				.flags = header.p_flags,
			};
	wire_put_blob(reply, segments.items, segments.count * sizeof(*segments.items));
	free(segments.items);
}

static struct elf_file *open_file(struct cursor *request, struct message *reply)
{
	pid_t pid = wire_get_number(request);
	uint64_t start_time = wire_get_number(request);
	const char *name = wire_get_text(request);
	const struct identity *identity = wire_get_blob(request).data;
	const char *problem;
	struct elf_file *file = find_mapped_file(pid, start_time, name, identity, &problem);

	wire_put_text(reply, problem);
	if (file) {
		wire_put_blob(reply, file->build_id.data, file->build_id.size);
		wire_put_number(reply, elf_file_is_program(file));
		put_segments(file, reply);
	}
	return file;
}

static void describe(struct elf_file *file, uint64_t address, bool with_dwarf,
		     struct message *reply)
{
	const struct symbol *symbol = symtab_find(file, address);
	bool is_data = symbol && !symbol->is_function;

	wire_put_number(reply, symbol ? symbol->address : address);
	if (with_dwarf && !is_data && lines_put_frames(file, address, symbol, reply))
		return;
	wire_put_text(reply, symbol ? name_of_symbol(symbol) : NULL);
	wire_put_text(reply, NULL);
	wire_put_number(reply, 0);
}

static void put_request_lists(struct elf_file *file, struct message *reply)
{
	const struct symbol *receives = symtab_find_export(file, "mca_pml_base_recv_requests");
	const struct symbol *sends = symtab_find_export(file, "mca_pml_base_send_requests");

	if (receives && sends) {
		wire_put_number(reply, receives->address);
		wire_put_number(reply, sends->address);
	}
}

static void put_dynamic(const struct elf_file *file, int64_t tag, struct message *reply)
{
	Elf_Scn *section = elf_file_section_of_type(file, SHT_DYNAMIC);
	GElf_Shdr header;
	GElf_Dyn entry;

	for (int i = 0; gelf_getshdr(section, &header) && gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++)
		if (entry.d_tag == tag)
			wire_put_text(reply, elf_strptr(file->elf, header.sh_link, entry.d_un.d_val));
}

static void put_bytes(const struct elf_file *file, uint64_t address, size_t size, struct message *reply)
{
	const void *bytes = elf_file_bytes(file, address, size);

	wire_put_blob(reply, bytes, bytes ? size : 0);
}

static void answer(struct cursor *request, struct message *reply)
{
	enum request type = wire_get_number(request);
	uint64_t number, first, second;

	/* The alarm kills a stuck server one second after the client has stopped waiting. */
	alarm(wire_get_number(request) + 1);
	number = wire_get_number(request);
	if (type == REQUEST_OPEN) {
		while (files.count <= number)
			array_add(&files);
		files.items[number] = open_file(request, reply);
		return;
	}
	first = wire_get_number(request);
	second = wire_get_number(request);
	if (type == REQUEST_RULES)
		cfi_put_rules(files.items[number], first, reply);
	else if (type == REQUEST_DESCRIBE)
		describe(files.items[number], first, second, reply);
	else if (type == REQUEST_VARIABLES)
		symtab_put_variables(files.items[number], first, second, reply);
	else if (type == REQUEST_OPEN_MPI)
		put_request_lists(files.items[number], reply);
	else if (type == REQUEST_CALLEE)
		wire_put_text(reply, callee_before(files.items[number], first));
	else if (type == REQUEST_MPI_CALLEES)
		callee_put_mpi_calls(files.items[number], first, reply);
	else if (type == REQUEST_BYTES)
		put_bytes(files.items[number], first, second, reply);
	else if (type == REQUEST_DYNAMIC)
		put_dynamic(files.items[number], (int64_t)first, reply);
	else if (type == REQUEST_PYTHON)
		python_put_version(files.items[number], reply);
	else
		symtab_put_common_exports(files.items[number], files.items[first], reply);
}

void server_run(void)
{
	struct message reply = { 0 };
	struct cursor request;

	elf_version(EV_CURRENT);
	while (child_send(PARENT_SOCKET, reply.data, reply.size)) {
		alarm(0);
		if (wire_receive(PARENT_SOCKET, 0, &request))
			break;
		reply.size = 0;
		answer(&request, &reply);
		scratch_release();
	}
}
