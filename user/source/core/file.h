/* SPDX-License-Identifier: GPL-2.0 */
/* The segments and the notes of a core file. Its memory is read only where it is asked for. */
#ifndef VMPIN_SOURCE_CORE_FILE_H
#define VMPIN_SOURCE_CORE_FILE_H

#include <gelf.h>
#include <sys/stat.h>

#include "model/mapping.h"
#include "source/memory.h"

struct core_note {
	uint32_t type;
	struct blob data;
};

/* The arrays are in the arena. */
struct core {
	struct memory memory;
	struct stat status;
	uint32_t machine;
	uint64_t whole_size;			/* more than the file's, if that was cut short */
	ARRAY(GElf_Phdr) segments;		/* by address */
	ARRAY(struct core_note) notes;
};

/* Returns NULL, or why the file cannot be used. Either way, call core_close(). */
const char *core_open(struct core *core, const char *path);
void core_close(const struct core *core);
/* Returns the first note of that type if it has at least @size bytes; or an empty blob. */
struct blob core_note(const struct core *core, uint32_t type, size_t size);
const GElf_Phdr *core_segment(const struct core *core, uint64_t address);
/* Whether the path names a core file, or a compressed file that is called like one. */
bool core_is_at(const char *path);

#endif
