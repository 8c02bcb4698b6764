// SPDX-License-Identifier: GPL-2.0
#include "source/procfs/shared_memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#define PAGES_AT_ONCE	512
/* A larger mapping is the program's data, and no queue of a transport. */
#define LARGEST_QUEUE	(1ULL << 30)
#define QUEUE_FLAGS	(VMPIN_VM(READ) | VMPIN_VM(WRITE) | VMPIN_VM(MAYSHARE))
#define PAGE_PRESENT	(1ULL << 63)

struct reader {
	const struct memory *memory;
	int pagemap;
	size_t page_size, left;
	char *pages;
	uint32_t digest;
};

static void add_pages(struct reader *reader, uint64_t start, size_t count)
{
	uint64_t entries[PAGES_AT_ONCE] = {};

	if (pread(reader->pagemap, entries, count * sizeof(*entries),
		  (off_t)(start / reader->page_size * sizeof(*entries))) < 0)
		return;
	for (size_t first = 0, end = 0; first < count; first = ++end) {
		size_t size;

		while (end < count && (entries[end] & PAGE_PRESENT))
			end++;
		size = end == first ? 0 : memory_read(reader->memory, start + first * reader->page_size, reader->pages,
						      (end - first) * reader->page_size);
		reader->digest = crc32(reader->digest, (const Bytef *)reader->pages, size);
		reader->left -= min64(reader->left, size);
	}
}

uint32_t shared_memory_digest(const struct memory *memory, const struct mappings *maps, size_t most)
{
	struct reader reader = {
		memory, open(scratch("/proc/%d/pagemap", memory->tid), O_RDONLY | O_CLOEXEC),
		sysconf(_SC_PAGESIZE), .left = most
	};
	size_t step = PAGES_AT_ONCE * reader.page_size;

	reader.pages = xzalloc(step);
	array_for_each(mapping, maps) {
		if (mapping->flags != QUEUE_FLAGS || mapping->end - mapping->start > LARGEST_QUEUE)
			continue;
		for (uint64_t start = mapping->start; start < mapping->end && reader.left; start += step)
			add_pages(&reader, start, min64(mapping->end - start, step) / reader.page_size);
	}
	free(reader.pages);
	close(reader.pagemap);
	return reader.digest;
}
