// SPDX-License-Identifier: GPL-2.0
/*
 * Compare the pfns that were pinned with the pfns that are mapped now. Where no pfn was saved, a
 * mapped page without any pin cannot be the pinned page.
 */
#include <linux/pagemap.h>
#include <linux/sched/signal.h>

#include "ledger/stale.h"
#include "mm/pagetable.h"
#include "mm/scan.h"

/* One hold of the mmap lock reads about this many page-table entries. */
#define WORK_A_SLICE	4096
#define WORK_A_RUN	16

struct comparison {
	struct vmpin_pfns_cursor pfns;
	unsigned long addr;		/* the address of the next page to compare */
	unsigned long work;
	struct vmpin_staleness *result;
};

/* The pages of a run had consecutive pfns, and lie in one VMA or in none. */
struct run {
	unsigned long addr, pfn, pages;
};

static struct run next_run(struct comparison *comparison, unsigned long end)
{
	struct run run = { .addr = comparison->addr };

	run.pages = vmpin_pfns_next_run(&comparison->pfns, (end - run.addr) >> PAGE_SHIFT,
					&run.pfn);
	comparison->addr += run.pages << PAGE_SHIFT;
	comparison->work += run.pages + WORK_A_RUN;
	return run;
}

static void count_pages(unsigned long *count, unsigned long *first, unsigned long addr,
			unsigned long pages)
{
	if (!*count || addr < *first)
		*first = addr;
	*count += pages;
}

static void count_gap(struct comparison *comparison, unsigned long end)
{
	struct vmpin_staleness *result = comparison->result;
	struct run run = next_run(comparison, end);

	if (run.pfn != VMPIN_NO_PFN)
		count_pages(&result->unmapped, &result->first_unmapped, run.addr, run.pages);
}

/* Tell whether a fault at @addr would map the pinned page again. */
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

static void judge_absent(struct vmpin_staleness *result, struct vm_area_struct *vma,
			 unsigned long addr, unsigned long pfn)
{
	if (pfn == VMPIN_UNSAVED_PFN && vma->vm_ops)
		return;
	if (would_return(vma, addr, pfn))
		result->same++;
	else if (!vmpin_table_confirm_empty(vma, addr))
		return;
	/* Allocators give memory back by putting an inaccessible placeholder there. */
	else if (vma->vm_flags & VM_ACCESS_FLAGS)
		count_pages(&result->replaced, &result->first_replaced, addr, 1);
	else
		count_pages(&result->unmapped, &result->first_unmapped, addr, 1);
}

/* The kernel counts no pins on the zero page, or on a device's memory. */
static bool has_pin_count(const struct vm_area_struct *vma, unsigned long pfn)
{
	return pfn != VMPIN_NO_PFN && !(vma->vm_flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP)) &&
	       pfn_valid(pfn) && !is_zero_pfn(pfn) && (vma->vm_ops || PageAnon(pfn_to_page(pfn)));
}

/* Compare the run with one table, and set a bit in @absent for each page that has no entry. */
static void compare_table(struct vmpin_staleness *result, const struct run *run,
			  const struct vm_area_struct *vma, const struct vmpin_table *table,
			  unsigned long addr, unsigned long *absent)
{
	unsigned long first = (addr - run->addr) >> PAGE_SHIFT, i;

	for (i = 0; addr < table->end && table->kind != VMPIN_TABLE_AWAY; i++, addr += PAGE_SIZE) {
		bool none = table->kind == VMPIN_TABLE_EMPTY;
		unsigned long pfn = VMPIN_NO_PFN;

		if (table->kind == VMPIN_TABLE_PTES) {
			pte_t pte = READ_ONCE(table->ptes[i]);

			none = pte_none(pte);
			pfn = vmpin_pfn_of(pte);
		} else if (table->kind == VMPIN_TABLE_HUGE) {
			pfn = table->pfn + i;
		}

		if (none)
			__set_bit(first + i, absent);
		else if (run->pfn == VMPIN_UNSAVED_PFN ? !has_pin_count(vma, pfn) :
							 pfn == VMPIN_NO_PFN)
			continue;
		else if (run->pfn == VMPIN_UNSAVED_PFN ? vmpin_scan_is_pinned(pfn, vma) :
							 pfn == run->pfn + first + i)
			result->same++;
		else
			count_pages(&result->replaced, &result->first_replaced, addr, 1);
	}
}

static void compare_run(struct comparison *comparison, struct vm_area_struct *vma,
			unsigned long end)
{
	const struct run run = next_run(comparison, end);
	DECLARE_BITMAP(absent, VMPIN_MAX_RUN) = {};
	struct vmpin_table table;
	unsigned long addr, i;

	if (run.pfn == VMPIN_NO_PFN)
		return;
	local_irq_disable();
	for (addr = run.addr; addr < comparison->addr; addr = table.end) {
		vmpin_table_find(&table, vma->vm_mm, addr, comparison->addr);
		compare_table(comparison->result, &run, vma, &table, addr, absent);
	}
	local_irq_enable();

	for_each_set_bit(i, absent, run.pages)
		judge_absent(comparison->result, vma, run.addr + (i << PAGE_SHIFT),
			     run.pfn == VMPIN_UNSAVED_PFN ? run.pfn : run.pfn + i);
}

static int compare_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	unsigned long end = min(vma->vm_end, cursor->end);
	struct comparison *comparison = context;
	int ret = 0;

	if (!vmpin_table_try_hold(vma))
		return VMPIN_VMA_BLOCKED;
	while (!ret && comparison->addr < end) {
		if (comparison->addr < vma->vm_start)
			count_gap(comparison, min(vma->vm_start, end));
		else
			compare_run(comparison, vma, end);
		if (comparison->work >= WORK_A_SLICE) {
			comparison->work = 0;
			cursor->addr = comparison->addr;
			ret = VMPIN_VMA_YIELD;
		}
	}
	vmpin_table_release(vma);
	return ret;
}

int vmpin_stale_compare(const struct vmpin_pfns *pfns, struct vmpin_cursor *cursor,
			unsigned long start, unsigned long pages, struct vmpin_staleness *result)
{
	struct comparison comparison = {
		.pfns.chunk = pfns->first,
		.addr = start,
		.result = result,
	};
	int err;

	cursor->addr = start;
	cursor->end = start + (pages << PAGE_SHIFT);
	err = vmpin_vma_walk(cursor, compare_vma, &comparison);
	while (!err && comparison.addr < cursor->end) {
		count_gap(&comparison, cursor->end);
		cond_resched();
	}
	return err;
}
