// SPDX-License-Identifier: GPL-2.0
/* Remembers which frames were pinned, without holding them, to tell later if a pin is stale. */
#include <linux/log2.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>

#include "compat/mm.h"
#include "frames.h"
#include "pagetable.h"

/* Stands for a frame that could not be read. Nothing is concluded from it. */
#define NO_FRAME	0UL
#define MAX_RUN		256UL

#define MIN_CHUNK	64UL
#define MAX_CHUNK	1024UL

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
} __packed;

static unsigned long run_pfn(const struct run *run)
{
	return (unsigned long)run->pfn_high << 32 | run->pfn_low;
}

struct writer {
	struct vmpin_frames *frames;
	struct vmpin_pool *pool;
	unsigned long total;
};

static noinline struct vmpin_chunk *add_chunk(const struct writer *writer)
{
	struct vmpin_frames *frames = writer->frames;
	unsigned long left = writer->total - frames->pages;
	size_t size = rounddown_pow_of_two(min(8 * left + MIN_CHUNK, MAX_CHUNK));
	struct vmpin_chunk *chunk;

	/* Huge pages need few runs, so the first chunk is never large. */
	size = VMPIN_QUOTA_FIT(frames->first ? size : min(size, 4 * MIN_CHUNK));
	chunk = vmpin_quota_alloc(writer->pool, size);
	if (!chunk)
		return NULL;
	chunk->capacity = (size - sizeof(*chunk)) / sizeof(struct run);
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
		pfn = NO_FRAME;
	chunk->runs[chunk->count++] = (struct run){ pfn, pfn >> 32, pages - 1 };
	writer->frames->pages += pages;
	return 0;
}

static __always_inline unsigned long frame_of(pte_t pte)
{
	return pte_present(pte) ? pte_pfn(pte) : NO_FRAME;
}

static int note_ptes(const struct writer *writer, const pte_t *ptes, unsigned long pages)
{
	unsigned long first = frame_of(READ_ONCE(ptes[0])), length = 1, i;

	for (i = 1; i < pages; i++) {
		unsigned long pfn = frame_of(READ_ONCE(ptes[i]));

		if (pfn == first + length && length < MAX_RUN && first != NO_FRAME) {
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

	for (done = 0; done < pages; done += MAX_RUN)
		if (add_run(writer, pfn == NO_FRAME ? pfn : pfn + done, min(pages - done, MAX_RUN)))
			return -ENOMEM;
	return 0;
}

int vmpin_frames_note(struct vmpin_frames *frames, struct vmpin_pool *pool, struct mm_struct *mm,
		      unsigned long start, unsigned long pages, unsigned long budget)
{
	const struct writer writer = { frames, pool, pages };
	unsigned long end = start + (pages << PAGE_SHIFT), spent = 0, flags;
	int err = 0;

	while (frames->pages < pages && !err) {
		unsigned long addr = start + (frames->pages << PAGE_SHIFT), count;
		struct vmpin_table table;

		if (spent >= budget)
			return -EAGAIN;
		local_irq_save(flags);
		vmpin_table_find(&table, mm, addr, pud_addr_end(addr, end));
		count = (table.end - addr) >> PAGE_SHIFT;
		if (table.kind == VMPIN_TABLE_PTES) {
			err = note_ptes(&writer, table.ptes, count);
			spent += count;
		} else {
			if (table.kind != VMPIN_TABLE_FRAMES)
				table.pfn = NO_FRAME;
			err = note_consecutive(&writer, table.pfn, count);
			spent += DIV_ROUND_UP(count, MAX_RUN);
		}
		local_irq_restore(flags);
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

static void count_page(unsigned long *count, unsigned long *first, unsigned long addr)
{
	if (!(*count)++ || addr < *first)
		*first = addr;
}

/* Pages of one run that have no entry in the page tables. */
struct absentees {
	unsigned long addr, pfn, pages;
	DECLARE_BITMAP(absent, MAX_RUN);
	struct vmpin_staleness *result;
};

/* Whether a fault at @addr would map the pinned frame again. */
static bool would_return(struct vm_area_struct *vma, unsigned long addr, unsigned long pfn)
{
	struct address_space *mapping;
	struct page *cached;
	bool same;

	if (!vma->vm_ops)
		return false;
	/* A driver's pages are in no cache that could be asked. */
	if (!vma->vm_file || !S_ISREG(file_inode(vma->vm_file)->i_mode) || !pfn_valid(pfn) ||
	    (vma->vm_flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP)))
		return true;

	mapping = vma->vm_file->f_mapping;
	/* The cache index of a huge page changed its unit in 6.7, so ask the page. */
	if (vma->vm_flags & VM_HUGETLB)
		return READ_ONCE(compound_head(pfn_to_page(pfn))->mapping) == mapping;

	cached = find_get_page(mapping, vma->vm_pgoff + ((addr - vma->vm_start) >> PAGE_SHIFT));
	if (!cached)
		return false;
	same = page_to_pfn(cached) == pfn;
	put_page(cached);
	return same;
}

static int judge_absentees(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	struct absentees *run = context;
	struct vmpin_staleness *result = run->result;
	unsigned long i;

	for_each_set_bit(i, run->absent, run->pages) {
		unsigned long addr = run->addr + (i << PAGE_SHIFT);

		if (addr < vma->vm_start || addr >= vma->vm_end)
			continue;
		__clear_bit(i, run->absent);
		if (would_return(vma, addr, run->pfn + i))
			result->same++;
		else if (!vmpin_table_confirm_empty(vma->vm_mm, addr))
			continue;
		/* Allocators give memory back by putting an inaccessible placeholder there. */
		else if (vma->vm_flags & VM_ACCESS_FLAGS)
			count_page(&result->replaced, &result->first_replaced, addr);
		else
			count_page(&result->unmapped, &result->first_unmapped, addr);
	}
	return 0;
}

static void compare_table(struct absentees *run, const struct vmpin_table *table,
			  unsigned long addr)
{
	unsigned long first = (addr - run->addr) >> PAGE_SHIFT, i;
	struct vmpin_staleness *result = run->result;

	for (i = 0; addr < table->end && table->kind != VMPIN_TABLE_AWAY; i++, addr += PAGE_SIZE) {
		bool absent = table->kind == VMPIN_TABLE_EMPTY;
		unsigned long pfn = NO_FRAME;

		if (table->kind == VMPIN_TABLE_PTES) {
			pte_t pte = READ_ONCE(table->ptes[i]);

			absent = pte_none(pte);
			pfn = frame_of(pte);
		} else if (table->kind == VMPIN_TABLE_FRAMES) {
			pfn = table->pfn + i;
		}

		if (absent)
			__set_bit(first + i, run->absent);
		else if (pfn == run->pfn + first + i)
			result->same++;
		else if (pfn != NO_FRAME)
			count_page(&result->replaced, &result->first_replaced, addr);
	}
}

static int compare_run(struct absentees *run, struct vmpin_cursor *cursor)
{
	unsigned long end = run->addr + (run->pages << PAGE_SHIFT), addr, i;
	struct vmpin_table table;
	int err;

	bitmap_zero(run->absent, MAX_RUN);
	for (addr = run->addr; addr < end; addr = table.end) {
		local_irq_disable();
		vmpin_table_find(&table, cursor->mm, addr, end);
		compare_table(run, &table, addr);
		local_irq_enable();
	}
	if (bitmap_empty(run->absent, run->pages))
		return 0;

	cursor->addr = run->addr;
	cursor->end = end;
	err = vmpin_vma_walk(cursor, judge_absentees, run);
	if (err)
		return err;
	for_each_set_bit(i, run->absent, run->pages)
		count_page(&run->result->unmapped, &run->result->first_unmapped,
			   run->addr + (i << PAGE_SHIFT));
	return 0;
}

int vmpin_frames_compare(const struct vmpin_frames *frames, struct vmpin_cursor *cursor,
			 unsigned long start, struct vmpin_staleness *result)
{
	struct absentees run = { .addr = start, .result = result };
	const struct vmpin_chunk *chunk;
	int i, err;

	for (chunk = frames->first; chunk; chunk = chunk->next) {
		for (i = 0; i < chunk->count; i++) {
			run.pfn = run_pfn(&chunk->runs[i]);
			run.pages = chunk->runs[i].extra_pages + 1UL;
			err = run.pfn == NO_FRAME ? 0 : compare_run(&run, cursor);
			if (err)
				return err;
			run.addr += run.pages << PAGE_SHIFT;
		}
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}
