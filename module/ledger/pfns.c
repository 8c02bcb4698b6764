// SPDX-License-Identifier: GPL-2.0
/* Save the pfns of a pin, without holding the pages, to tell later whether the pin is stale. */
#include <linux/log2.h>

#include "base/budget.h"
#include "ledger/pfns.h"
#include "mm/pagetable.h"

#define MIN_CHUNK	64UL
#define MAX_CHUNK	1024UL
/* Read at most 1 GiB of small pages, because more chunks would take too long to free. */
#define MAX_READ	(1UL << 18)
#define ENTRY_COST	30

/* A run of consecutive pfns takes six bytes, so even scattered pages cost less than eight each. */
struct run {
	u32 pfn_low;
	u8 pfn_high;
	u8 extra_pages;
} __packed;

struct vmpin_pfn_chunk {
	struct vmpin_pfn_chunk *next;
	u8 count, capacity;
	struct run runs[];
};

static unsigned long run_pfn(const struct run *run)
{
	return (unsigned long)run->pfn_high << 32 | run->pfn_low;
}

struct writer {
	struct vmpin_pfns *pfns;
	struct vmpin_pool *pool;
	unsigned long before, total;
};

static noinline struct vmpin_pfn_chunk *add_chunk(const struct writer *writer)
{
	struct vmpin_pfns *pfns = writer->pfns;
	/* A pin that has grown may go on growing, so leave room. */
	unsigned long left = max(writer->total - pfns->pages, writer->before);
	size_t size = rounddown_pow_of_two(min(8 * left + MIN_CHUNK, MAX_CHUNK));
	struct vmpin_pfn_chunk *chunk;

	/* Huge pages need few runs, so the first chunk is never large. */
	size = VMPIN_QUOTA_FIT(pfns->first ? size : min(size, 4 * MIN_CHUNK));
	chunk = vmpin_quota_alloc(writer->pool, size);
	if (!chunk)
		return NULL;
	chunk->capacity = (size - offsetof(struct vmpin_pfn_chunk, runs)) / sizeof(struct run);
	if (pfns->last)
		pfns->last->next = chunk;
	else
		pfns->first = chunk;
	pfns->last = chunk;
	return chunk;
}

/* Return a chunk that has room for a run, or NULL. */
static struct vmpin_pfn_chunk *open_chunk(const struct writer *writer)
{
	struct vmpin_pfn_chunk *chunk = writer->pfns->last;

	return chunk && chunk->count < chunk->capacity ? chunk : add_chunk(writer);
}

static __always_inline struct run run_of(unsigned long pfn, unsigned long pages)
{
	if (unlikely(pfn >> 40))
		pfn = VMPIN_NO_PFN;
	return (struct run){ pfn, pfn >> 32, pages - 1 };
}

static int add_run(const struct writer *writer, unsigned long pfn, unsigned long pages)
{
	struct vmpin_pfn_chunk *chunk = open_chunk(writer);

	if (!chunk)
		return -ENOMEM;
	chunk->runs[chunk->count++] = run_of(pfn, pages);
	writer->pfns->pages += pages;
	return 0;
}

/* Add runs until @chunk is full, and return their pages. Every pinned page pays for this loop. */
static noinline unsigned long fill(struct vmpin_pfn_chunk *chunk, const pte_t *ptes,
				   unsigned long pages)
{
	struct run *run = chunk->runs + chunk->count, *full = chunk->runs + chunk->capacity;
	unsigned long first = vmpin_pfn_of(READ_ONCE(*ptes)), length = 1, pfn, i;

	for (i = 1; i < pages; i++) {
		pfn = vmpin_pfn_of(READ_ONCE(ptes[i]));
		if (pfn == first + length && length < VMPIN_MAX_RUN && first != VMPIN_NO_PFN) {
			length++;
			continue;
		}
		if (run + 1 == full)
			break;
		*run++ = run_of(first, length);
		first = pfn;
		length = 1;
	}
	*run++ = run_of(first, length);
	WRITE_ONCE(chunk->count, run - chunk->runs);
	return i;
}

static int save_ptes(const struct writer *writer, const pte_t *ptes, unsigned long pages)
{
	struct vmpin_pfn_chunk *chunk;
	unsigned long saved;

	for (; pages; ptes += saved, pages -= saved) {
		chunk = open_chunk(writer);
		if (!chunk)
			return -ENOMEM;
		saved = fill(chunk, ptes, pages);
		writer->pfns->pages += saved;
	}
	return 0;
}

static int save_consecutive(const struct writer *writer, unsigned long pfn, unsigned long pages)
{
	unsigned long done;

	for (done = 0; done < pages; done += VMPIN_MAX_RUN)
		if (add_run(writer, pfn == VMPIN_NO_PFN ? pfn : pfn + done,
			    min(pages - done, VMPIN_MAX_RUN)))
			return -ENOMEM;
	return 0;
}

int vmpin_pfns_save(struct vmpin_pfns *pfns, struct vmpin_pool *pool, unsigned long start,
		    unsigned long pages)
{
	const struct writer writer = { pfns, pool, pfns->pages, pages };
	unsigned long end = start + (pages << PAGE_SHIFT), flags;
	struct vmpin_budget budget = VMPIN_BUDGET;
	int err = 0;

	while (pfns->pages < pages && pfns->spent < MAX_READ) {
		u32 spent = pfns->spent;
		unsigned long addr = start + ((unsigned long)pfns->pages << PAGE_SHIFT), count;
		struct vmpin_table table;

		local_irq_save(flags);
		vmpin_table_find(&table, current->mm, addr, pud_addr_end(addr, end));
		count = (table.end - addr) >> PAGE_SHIFT;
		if (table.kind == VMPIN_TABLE_PTES) {
			err = save_ptes(&writer, table.ptes, count);
			pfns->spent += count;
		} else {
			if (table.kind != VMPIN_TABLE_HUGE)
				table.pfn = VMPIN_NO_PFN;
			err = save_consecutive(&writer, table.pfn, count);
			pfns->spent += DIV_ROUND_UP(count, VMPIN_MAX_RUN);
		}
		local_irq_restore(flags);
		if (err || (pfns->pages < pages &&
			    !vmpin_budget_spend(&budget, ENTRY_COST * (pfns->spent - spent))))
			pfns->spent = MAX_READ;
	}
	return err;
}

void vmpin_pfns_free(struct vmpin_pfns *pfns)
{
	struct vmpin_pfn_chunk *chunk, *next;

	for (chunk = pfns->first; chunk; chunk = next) {
		next = chunk->next;
		vmpin_quota_free(chunk);
	}
}

unsigned long vmpin_pfns_next_run(struct vmpin_pfns_cursor *cursor, unsigned long most,
				  unsigned long *pfn)
{
	const struct run *run;
	unsigned long pages;

	/* Change chunks late, so that a cursor at the end stays valid when pfns are added. */
	if (cursor->chunk && cursor->run == READ_ONCE(cursor->chunk->count))
		*cursor = (struct vmpin_pfns_cursor){ .chunk = READ_ONCE(cursor->chunk->next) };
	if (!cursor->chunk) {
		*pfn = VMPIN_UNSAVED_PFN;
		return min(VMPIN_MAX_RUN, most);
	}
	run = &cursor->chunk->runs[cursor->run];
	pages = min(run->extra_pages + 1UL - cursor->offset, most);
	*pfn = run_pfn(run) == VMPIN_NO_PFN ? VMPIN_NO_PFN : run_pfn(run) + cursor->offset;
	cursor->offset += pages;
	if (cursor->offset > run->extra_pages) {
		cursor->offset = 0;
		cursor->run++;
	}
	return pages;
}

void vmpin_pfns_skip(struct vmpin_pfns_cursor *cursor, unsigned long pages)
{
	const struct run *run, *last;
	unsigned long pfn;

	while (pages) {
		pages -= vmpin_pfns_next_run(cursor, pages, &pfn);
		if (!cursor->chunk || !pages)
			continue;
		/* The cursor is now at the start of a run. */
		run = cursor->chunk->runs + cursor->run;
		last = cursor->chunk->runs + READ_ONCE(cursor->chunk->count);
		for (; run < last && run->extra_pages < pages; run++)
			pages -= run->extra_pages + 1;
		cursor->run = run - cursor->chunk->runs;
	}
}

/* An entry of an xarray has fewer bits than a long. */
#define PFNS_PER_ENTRY 32UL

/* Return how many of the pfns were already in @set, or an errno. With @add, add the others. */
static long count_in_set(const struct vmpin_pfns *pfns, unsigned long pages, struct xarray *set,
			 bool add)
{
	struct vmpin_pfns_cursor cursor = { pfns->first };
	unsigned long pfn, length, part, bits, known;
	long count = 0;

	for (pages = min_t(unsigned long, pages, READ_ONCE(pfns->pages)); pages; cond_resched()) {
		length = vmpin_pfns_next_run(&cursor, pages, &pfn);
		pages -= length;
		for (; length && pfn != VMPIN_NO_PFN && pfn != VMPIN_UNSAVED_PFN;
		     pfn += part, length -= part) {
			part = min(length, PFNS_PER_ENTRY - pfn % PFNS_PER_ENTRY);
			bits = (BIT(part) - 1) << pfn % PFNS_PER_ENTRY;
			known = xa_to_value(xa_load(set, pfn / PFNS_PER_ENTRY));
			count += hweight_long(known & bits);
			if (add && (bits & ~known) &&
			    xa_is_err(xa_store(set, pfn / PFNS_PER_ENTRY, xa_mk_value(known | bits),
					       GFP_KERNEL)))
				return -ENOMEM;
		}
	}
	return count;
}

unsigned long vmpin_pfns_count_in(const struct vmpin_pfns *pfns, unsigned long pages,
				  struct xarray *set)
{
	return xa_empty(set) ? 0 : count_in_set(pfns, pages, set, false);
}

int vmpin_pfns_add_to(const struct vmpin_pfns *pfns, unsigned long pages, struct xarray *set)
{
	return min(count_in_set(pfns, pages, set, true), 0L);
}
