/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the memory of a live process, or of one that a core file holds. */
#ifndef VMPIN_SOURCE_MEMORY_H
#define VMPIN_SOURCE_MEMORY_H

#include "lib/child.h"

/* A reader of live memory has this name. Its failed reads are vmpin's own guesses, and no job's failures. */
#define MEMORY_READER_NAME "vmpin-reader"

struct memory {
	size_t (*read)(const struct memory *memory, uint64_t address, void *to, size_t size);
	pid_t tid;
	int fd;
	const void *core;
};

/* Returns how many bytes it has read. */
static inline size_t memory_read(const struct memory *memory, uint64_t address, void *to, size_t size)
{
	return memory->read(memory, address, to, size);
}

/* Reading a live process can block for ever, so only a child that this has started may do it. */
bool memory_start_reader(struct child *reader, void (*run)(const void *context), const void *context);
struct memory memory_open(pid_t tid);
void memory_close(const struct memory *memory);

/* Whether vmpin reads the process through its ancestor. See lib/ancestor.h. */
bool memory_needs_ancestor(pid_t tid);

#endif
