// SPDX-License-Identifier: GPL-2.0
/* Remembers which frames were pinned, without holding them, to tell later if a pin is stale. */
#include <linux/log2.h>

#include "base/budget.h"
#include "ledger/frames.h"
#include "mm/pagetable.h"

#define MIN_CHUNK	64UL
#define MAX_CHUNK	1024UL
/* Page-table entries: 1 GiB of small pages. The chunks of more would take too long to free. */
#define MAX_READ	(1UL << 18)
#define ENTRY_COST	30

/* Consecutive frames, in six bytes so that even scattered pages cost less than eight. */
struct run {
	u32 pfn_low;
	u8 pfn_high;
	u8 extra_pages;
} __packed;

struct vmpin_chunk {
	struct vmpin_chunk *next;
	u8 count, capacity;
	struct run runs[];
};

static unsigned long run_pfn(const struct run *run)
{
	return (unsigned long)run->pfn_high << 32 | run->pfn_low;
}

struct writer {
	struct vmpin_frames *frames;
	struct vmpin_pool *pool;
	unsigned long before, total;
};

static noinline struct vmpin_chunk *add_chunk(const struct writer *writer)
{
	struct vmpin_frames *frames = writer->frames;
	/* A pin that has grown may go on growing. */
	unsigned long left = max(writer->total - frames->pages, writer->before);
	size_t size = rounddown_pow_of_two(min(8 * left + MIN_CHUNK, MAX_CHUNK));
	struct vmpin_chunk *chunk;

	/* Huge pages need few runs, so the first chunk is never large. */
	size = VMPIN_QUOTA_FIT(frames->first ? size : min(size, 4 * MIN_CHUNK));
	chunk = vmpin_quota_alloc(writer->pool, size);
	if (!chunk)
		return NULL;
	chunk->capacity = (size - offsetof(struct vmpin_chunk, runs)) / sizeof(struct run);
	if (frames->last)
		frames->last->next = chunk;
	else
		frames->first = chunk;
	frames->last = chunk;
	return chunk;
}

static __always_inline int add_run(const struct writer *writer, unsigned long pfn,
				   unsigned long pages)
{
	struct vmpin_chunk *chunk = writer->frames->last;

	if (unlikely(!chunk || chunk->count == chunk->capacity)) {
		chunk = add_chunk(writer);
		if (!chunk)
			return -ENOMEM;
	}
	if (unlikely(pfn >> 40))
		pfn = VMPIN_NO_FRAME;
	chunk->runs[chunk->count++] = (struct run){ pfn, pfn >> 32, pages - 1 };
	writer->frames->pages += pages;
	return 0;
}

static int note_ptes(const struct writer *writer, const pte_t *ptes, unsigned long pages)
{
	unsigned long first = vmpin_frame_of(READ_ONCE(ptes[0])), length = 1, i;

	for (i = 1; i < pages; i++) {
		unsigned long pfn = vmpin_frame_of(READ_ONCE(ptes[i]));

		if (pfn == first + length && length < VMPIN_MAX_RUN && first != VMPIN_NO_FRAME) {
			length++;
			continue;
		}
		if (add_run(writer, first, length))
			return -ENOMEM;
		first = pfn;
		length = 1;
	}
	return add_run(writer, first, length);
}

static int note_consecutive(const struct writer *writer, unsigned long pfn, unsigned long pages)
{
	unsigned long done;

	for (done = 0; done < pages; done += VMPIN_MAX_RUN)
		if (add_run(writer, pfn == VMPIN_NO_FRAME ? pfn : pfn + done,
			    min(pages - done, VMPIN_MAX_RUN)))
			return -ENOMEM;
	return 0;
}

int vmpin_frames_note(struct vmpin_frames *frames, struct vmpin_pool *pool, unsigned long start,
		      unsigned long pages)
{
	const struct writer writer = { frames, pool, frames->pages, pages };
	unsigned long end = start + (pages << PAGE_SHIFT), flags;
	struct vmpin_budget budget = VMPIN_BUDGET;
	int err = 0;

	while (frames->pages < pages && frames->spent < MAX_READ) {
		u32 spent = frames->spent;
		unsigned long addr = start + ((unsigned long)frames->pages << PAGE_SHIFT), count;
		struct vmpin_table table;

		local_irq_save(flags);
		vmpin_table_find(&table, current->mm, addr, pud_addr_end(addr, end));
		count = (table.end - addr) >> PAGE_SHIFT;
		if (table.kind == VMPIN_TABLE_PTES) {
			err = note_ptes(&writer, table.ptes, count);
			frames->spent += count;
		} else {
			if (table.kind != VMPIN_TABLE_FRAMES)
				table.pfn = VMPIN_NO_FRAME;
			err = note_consecutive(&writer, table.pfn, count);
			frames->spent += DIV_ROUND_UP(count, VMPIN_MAX_RUN);
		}
		local_irq_restore(flags);
		if (err || (frames->pages < pages &&
			    !vmpin_budget_spend(&budget, ENTRY_COST * (frames->spent - spent))))
			frames->spent = MAX_READ;
	}
	return err;
}

void vmpin_frames_free(struct vmpin_frames *frames)
{
	struct vmpin_chunk *chunk, *next;

	for (chunk = frames->first; chunk; chunk = next) {
		next = chunk->next;
		vmpin_quota_free(chunk);
	}
}

unsigned long vmpin_frames_take(struct vmpin_frames_cursor *cursor, unsigned long most,
				unsigned long *pfn)
{
	const struct run *run;
	unsigned long pages;

	/* Only now, so that a cursor at the end stays good when frames are added. */
	if (cursor->chunk && cursor->run == READ_ONCE(cursor->chunk->count))
		*cursor = (struct vmpin_frames_cursor){ .chunk = READ_ONCE(cursor->chunk->next) };
	if (!cursor->chunk) {
		*pfn = VMPIN_UNNOTED;
		return min(VMPIN_MAX_RUN, most);
	}
	run = &cursor->chunk->runs[cursor->run];
	pages = min(run->extra_pages + 1UL - cursor->offset, most);
	*pfn = run_pfn(run) == VMPIN_NO_FRAME ? VMPIN_NO_FRAME : run_pfn(run) + cursor->offset;
	cursor->offset += pages;
	if (cursor->offset > run->extra_pages) {
		cursor->offset = 0;
		cursor->run++;
	}
	return pages;
}

/* An entry of an xarray has fewer bits than a long. */
#define FRAMES_AN_ENTRY 32UL

/* Returns how many of them were in the set before, or an errno. */
static long meet(const struct vmpin_frames *frames, unsigned long pages, struct xarray *set, bool add)
{
	struct vmpin_frames_cursor cursor = { frames->first };
	unsigned long pfn, length, part, bits, known;
	long count = 0;

	for (pages = min_t(unsigned long, pages, READ_ONCE(frames->pages)); pages; cond_resched()) {
		length = vmpin_frames_take(&cursor, pages, &pfn);
		pages -= length;
		for (; length && pfn != VMPIN_NO_FRAME && pfn != VMPIN_UNNOTED; pfn += part, length -= part) {
			part = min(length, FRAMES_AN_ENTRY - pfn % FRAMES_AN_ENTRY);
			bits = (BIT(part) - 1) << pfn % FRAMES_AN_ENTRY;
			known = xa_to_value(xa_load(set, pfn / FRAMES_AN_ENTRY));
			count += hweight_long(known & bits);
			if (add && (bits & ~known) &&
			    xa_is_err(xa_store(set, pfn / FRAMES_AN_ENTRY, xa_mk_value(known | bits), GFP_KERNEL)))
				return -ENOMEM;
		}
	}
	return count;
}

unsigned long vmpin_frames_count_in(const struct vmpin_frames *frames, unsigned long pages,
				    struct xarray *set)
{
	return xa_empty(set) ? 0 : meet(frames, pages, set, false);
}

int vmpin_frames_add_to(const struct vmpin_frames *frames, unsigned long pages, struct xarray *set)
{
	return min(meet(frames, pages, set, true), 0L);
}
