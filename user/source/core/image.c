// SPDX-License-Identifier: GPL-2.0
#include "source/core/image.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "lib/arena.h"
#include "source/parse/task.h"

#define HEADER_BYTES	4096
#define VECTOR_BYTES	(256 << 10)
#define STRING_BYTES	(2 << 20)
#define COMMAND_BYTES	4096

/* NT_FILE has a count, a page size, this for each mapping of a file by address, and then their names. */
struct mapped_file {
	uint64_t start, end, page;
};

struct file_list {
	const struct mapped_file *items;
	size_t count;
	uint64_t page_size;
	struct span names;
};

static struct file_list list_files(const struct core *core)
{
	struct blob note = core_note(core, NT_FILE, 2 * sizeof(uint64_t));
	const uint64_t *head = note.data;
	size_t room = note.size - 2 * sizeof(*head);
	const struct mapped_file *files;

	if (!head || head[0] > room / sizeof(*files))
		return (struct file_list){};
	files = (const struct mapped_file *)(head + 2);
	return (struct file_list){
		files, head[0], head[1], { (const char *)(files + head[0]), room - head[0] * sizeof(*files) }
	};
}

static struct mapping mapping_of(const GElf_Phdr *segment)
{
	return (struct mapping){
		segment->p_vaddr, segment->p_vaddr + segment->p_memsz,
		.flags = (segment->p_flags & PF_R ? VMPIN_VM(READ) : 0) | (segment->p_flags & PF_W ? VMPIN_VM(WRITE) : 0) |
			 (segment->p_flags & PF_X ? VMPIN_VM(EXEC) : 0),
	};
}

struct mapping core_mapping(const struct core *core, const GElf_Phdr *segment)
{
	struct mapping mapping = mapping_of(segment);
	struct file_list files = list_files(core);

	array_for_each(file, &files) {
		struct span name = span_take(&files.names, '\0');

		if (file->start == mapping.start) {
			mapping.name = span_copy(name);
			mapping.offset = file->page * files.page_size;
		}
	}
	return mapping;
}

/* The kernel dumps the first page of each ELF file, which has its build id. */
static struct blob build_id_at(const struct core *core, uint64_t address)
{
	uint64_t page[HEADER_BYTES / sizeof(uint64_t)];
	Elf *elf = elf_memory((char *)page, memory_read(&core->memory, address, page, sizeof(page)));
	const void *bytes;
	ssize_t size = elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
	struct blob build_id = size > 0 ? (struct blob){ arena_memdup(bytes, size), size } : (struct blob){};

	elf_end(elf);
	return build_id;
}

static void add_files(const struct core *core, struct mappings *code)
{
	struct file_list files = list_files(core);
	uint64_t header = 0;

	array_for_each(file, &files) {
		const GElf_Phdr *segment = core_segment(core, file->start);
		struct span name = span_take(&files.names, '\0');

		header = file->page ? header : file->start;
		/* gcore leaves out the mappings that it does not dump, and code is among them. */
		if (segment && !(segment->p_flags & PF_X))
			continue;
		*arena_add(code) = (struct mapping){
			file->start, file->end, file->page * files.page_size, VMPIN_VM(READ) | VMPIN_VM(EXEC),
			span_copy(name), .file_mtime = known(core->status.st_mtime), .build_id = build_id_at(core, header),
		};
	}
}

static uint64_t auxiliary(const struct core *core, uint64_t type)
{
	struct blob note = core_note(core, NT_AUXV, 0);
	const Elf64_auxv_t *entries = note.data;

	for (size_t i = 0; i < note.size / sizeof(*entries); i++)
		if (entries[i].a_type == type)
			return entries[i].a_un.a_val;
	return 0;
}

/* vmpin takes the symbols of its own vDSO, so the core's counts only if it is the same. */
static void add_vdso(const struct core *core, struct mappings *code)
{
	const GElf_Phdr *segment = core_segment(core, auxiliary(core, AT_SYSINFO_EHDR));
	const void *own = (const void *)getauxval(AT_SYSINFO_EHDR);
	char page[HEADER_BYTES];

	if (!segment)
		return;
	*arena_add(code) = mapping_of(segment);
	if (own && memory_read(&core->memory, segment->p_vaddr, page, sizeof(page)) == sizeof(page) &&
	    !memcmp(page, own, sizeof(page)))
		code->items[code->count - 1].name = arena_strdup("[vdso]");
}

static int compare_starts(const void *a, const void *b)
{
	return compare64(((const struct mapping *)a)->start, ((const struct mapping *)b)->start);
}

static struct span read_strings(const struct core *core, uint64_t start, uint64_t end, size_t most)
{
	size_t size = start < end ? min64(end - start, most) : 0;
	char *text = xzalloc(size + 1);

	return (struct span){ text, memory_read(&core->memory, start, text, size) };
}

/* The main stack starts with a count, the arguments, 0, the environment, 0, and the auxiliary vector. */
static void read_start(const struct core *core, struct image *image, struct actor *actor, struct usage *usage)
{
	uint64_t top = auxiliary(core, AT_RANDOM) & ~7ULL, bottom, environment = auxiliary(core, AT_EXECFN);
	const GElf_Phdr *segment = core_segment(core, top);
	struct blob vector = core_note(core, NT_AUXV, 2 * sizeof(Elf64_auxv_t));
	const uint64_t *words, *at;
	struct span stack, text;

	if (!segment || !vector.size)
		return;
	bottom = max64(segment->p_vaddr & ~7ULL, top - min64(top, VECTOR_BYTES));
	stack = read_strings(core, bottom, top, VECTOR_BYTES);
	words = (const uint64_t *)stack.at;
	at = words + stack.length / sizeof(*words);
	for (at -= min64(at - words, 4); at > words && memcmp(at, vector.data, 2 * sizeof(Elf64_auxv_t)) != 0;)
		at--;
	/* unsetenv() leaves more zeroes, and setenv() points into the heap. */
	for (bool in_environment = false; at > words && (at[-1] || !in_environment); at--) {
		in_environment |= at[-1];
		environment = at[-1] > top ? min64(environment, at[-1]) : environment;
	}
	text = read_strings(core, environment, auxiliary(core, AT_EXECFN), STRING_BYTES);
	actor->env = parse_environ(text);
	free((char *)text.at);
	for (at -= at > words; at > words && at[-1] > top;)
		at--;
	if (at > words) {
		usage->stack_start = known(bottom + (at - 1 - words) * sizeof(*words));
		text = read_strings(core, *at, environment, COMMAND_BYTES);
		image->command = (struct blob){ arena_memdup(text.at, text.length), text.length };
		free((char *)text.at);
	}
	free((char *)stack.at);
}

const struct image *core_read_image(const struct core *core, struct actor *actor, struct usage *usage)
{
	struct image *image = arena_alloc(sizeof(*image));

	/* Root reads the files that the core names as the core's owner, who may have written any name there. */
	image->uid = core->status.st_uid;
	add_files(core, &image->code);
	add_vdso(core, &image->code);
	array_sort(image->code.items, image->code.count, sizeof(*image->code.items), compare_starts);
	read_start(core, image, actor, usage);
	return image;
}
