// SPDX-License-Identifier: GPL-2.0
#include "source/procfs/shared_memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>
#include <zlib.h>

#include "source/sysfile.h"

#define PAGES_AT_ONCE	512
/* A larger mapping is the program's data, and no queue of a transport. */
#define LARGEST_QUEUE	(1ULL << 30)
#define PAGE_PRESENT	(1ULL << 63)

struct reader {
	int pid, pagemap;
	size_t page_size, left;
	char *pages;
	uint32_t digest;
};

static void add_pages(struct reader *reader, uint64_t start, size_t count)
{
	uint64_t entries[PAGES_AT_ONCE] = {};
	struct iovec present[PAGES_AT_ONCE];
	size_t nr_present = 0;
	ssize_t size;

	if (pread(reader->pagemap, entries, count * sizeof(*entries),
		  (off_t)(start / reader->page_size * sizeof(*entries))) < 0)
		return;
	for (size_t i = 0; i < count; i++)
		if (entries[i] & PAGE_PRESENT)
			present[nr_present++] = (struct iovec){
				(void *)(start + i * reader->page_size), reader->page_size
			};
	size = process_vm_readv(reader->pid, &(struct iovec){ reader->pages, nr_present * reader->page_size },
				1, present, nr_present, 0);
	if (size <= 0)
		return;
	reader->digest = crc32(reader->digest, (const Bytef *)reader->pages, size);
	reader->left -= min64(reader->left, size);
}

uint32_t shared_memory_digest(int pid, size_t most)
{
	struct reader reader = {
		pid, open(scratch("/proc/%d/pagemap", pid), O_RDONLY | O_CLOEXEC), sysconf(_SC_PAGESIZE),
		.left = most
	};
	struct span maps = sysfile_read("/proc/%d/maps", pid);
	size_t step = PAGES_AT_ONCE * reader.page_size;

	reader.pages = xzalloc(step);
	while (maps.length) {
		struct span line = span_take(&maps, '\n');
		uint64_t start = span_number(span_take(&line, '-'), 16).value;
		uint64_t end = span_number(span_take_word(&line), 16).value;

		if (!span_is(span_take_word(&line), "rw-s") || end - start > LARGEST_QUEUE)
			continue;
		for (; start < end && reader.left; start += step)
			add_pages(&reader, start, min64(end - start, step) / reader.page_size);
	}
	free(reader.pages);
	close(reader.pagemap);
	return reader.digest;
}
