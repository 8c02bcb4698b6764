// SPDX-License-Identifier: GPL-2.0
#include "source/core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "lib/arena.h"
#include "lib/compression.h"
#include "model/frame.h"

#define MOST_SEGMENTS	(1 << 21)
#define MOST_NOTE_BYTES	(256 << 20)

const GElf_Phdr *core_segment(const struct core *core, uint64_t address)
{
	size_t above = partition_point(i, core->segments.count, core->segments.items[i].p_vaddr <= address);
	const GElf_Phdr *segment = above ? &core->segments.items[above - 1] : NULL;

	return segment && address - segment->p_vaddr < segment->p_memsz ? segment : NULL;
}

static size_t read_memory(const struct memory *memory, uint64_t address, void *to, size_t size)
{
	const GElf_Phdr *segment = core_segment(memory->core, address);
	uint64_t offset = segment ? address - segment->p_vaddr : 0;
	ssize_t got = !segment || offset >= segment->p_filesz ? 0 :
		      pread(memory->fd, to, min64(size, segment->p_filesz - offset), (off_t)(segment->p_offset + offset));

	if (got <= 0)
		return 0;
	return got + ((size_t)got < size ? read_memory(memory, address + got, (char *)to + got, size - got) : 0);
}

static void read_notes(struct core *core, Elf *elf, const GElf_Phdr *header)
{
	uint64_t size = core->status.st_size, present = min64(header->p_filesz, size - min64(size, header->p_offset));
	Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)header->p_offset, min64(present, MOST_NOTE_BYTES), ELF_T_NHDR);
	size_t name, contents;
	GElf_Nhdr note;

	for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &contents));)
		if (note.n_type != NT_X86_XSTATE)
			*arena_add(&core->notes) = (struct core_note){
				note.n_type, { arena_memdup((char *)data->d_buf + contents, note.n_descsz), note.n_descsz }
			};
}

static const char *read_headers(struct core *core, Elf *elf)
{
	GElf_Phdr segment;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header))
		return "is no core file";
	if (header.e_type != ET_CORE)
		return "is a program or a library, and no core file: name only the core, which tells where those are";
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return "is of a 32-bit or a big-endian process, which vmpin cannot read: use gdb";
	core->machine = header.e_machine;
	for (int i = 0; i < MOST_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		core->whole_size = max64(core->whole_size, segment.p_offset + segment.p_filesz);
		if (segment.p_type == PT_LOAD)
			*arena_add(&core->segments) = segment;
		else if (segment.p_type == PT_NOTE && !core->notes.count)
			read_notes(core, elf, &segment);
	}
	return core_note(core, NT_PRSTATUS, 1).size ? NULL :
	       "is cut short before its first thread: raise 'ulimit -c', and check the free space and the quota";
}

const char *core_open(struct core *core, const char *path)
{
	const struct compression *compression;
	const char *problem;
	char start[8] = "";
	Elf *elf;

	*core = (struct core){
		.memory = { read_memory, .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), .core = core }
	};
	if (core->memory.fd < 0 || fstat(core->memory.fd, &core->status))
		return scratch("cannot be read (%s)", strerror(errno));
	if (!S_ISREG(core->status.st_mode))
		return "is not a regular file: name the core files themselves";
	if (pread(core->memory.fd, start, sizeof(start) - 1, 0) <= 0)
		return "is empty: raise 'ulimit -c', and check the free space and the quota";
	compression = compression_of(start);
	if (compression)
		return scratch("is compressed with %s: unpack it into a file with %s, or with 'coredumpctl dump'",
			       compression->name, compression->unpacker);
	elf_version(EV_CURRENT);
	elf = elf_begin(core->memory.fd, ELF_C_READ, NULL);
	problem = read_headers(core, elf);
	elf_end(elf);
	return problem;
}

void core_close(const struct core *core)
{
	memory_close(&core->memory);
}

struct blob core_note(const struct core *core, uint32_t type, size_t size)
{
	array_for_each(note, &core->notes)
		if (note->type == type && note->data.size >= size)
			return note->data;
	return (struct blob){};
}

bool core_is_at(const char *path)
{
	struct core core;
	const char *problem = core_open(&core, path);

	core_close(&core);
	return !problem || (S_ISREG(core.status.st_mode) && strstr(base_name(path), "core"));
}
