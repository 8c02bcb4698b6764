// SPDX-License-Identifier: GPL-2.0
/* Find pinned pages by their reference counts, whoever pinned them and whenever. */
#include "compat/mm.h"
#include "mm/pagetable.h"
#include "mm/scan.h"

/* One hold of the mmap lock reads about this many page-table entries. */
#define WORK_A_SLICE	4096
#define WORK_A_TABLE	16

#define NOT_PINNED	(-1)

static int classify_held(struct page *head, const struct vm_area_struct *vma)
{
	int flags = PageAnon(head) ? 0 : VMPIN_PINNED_SHARED;
	int mapcount;

	/* This is the huge zero page, whose every mapping would look pinned. */
	if (!vma->vm_ops && !PageAnon(head))
		return NOT_PINNED;
	if (!vmpin_head_maybe_pinned(head))
		return NOT_PINNED;
	if (PageCompound(head))
		return flags | VMPIN_PINNED_UPPER_BOUND;

	/* A small page counts pins and mappings together, and 1024 mappings look like a pin. */
	mapcount = atomic_read(&head->_mapcount) + 1;
	if (page_ref_count(head) - mapcount < (int)GUP_PIN_COUNTING_BIAS)
		return NOT_PINNED;
	return mapcount > 1 ? VMPIN_PINNED_SHARED : flags;
}

/* Return NOT_PINNED, or enum vmpin_pinned_flags. The reference keeps a huge page from splitting. */
static int classify(struct page *page, const struct vm_area_struct *vma)
{
	struct page *head = compound_head(page);
	int result = NOT_PINNED;

	if (!get_page_unless_zero(head))
		return NOT_PINNED;
	if (compound_head(page) == head)
		result = classify_held(head, vma);
	put_page(head);
	return result;
}

bool vmpin_scan_is_pinned(unsigned long pfn, const struct vm_area_struct *vma)
{
	return pfn_valid(pfn) && classify(pfn_to_page(pfn), vma) != NOT_PINNED;
}

bool vmpin_scan_has_no_pin(unsigned long pfn)
{
	struct page *page = pfn_to_online_page(pfn), *head;
	bool none;

	/* A reserved page, such as a device's, has no count of pins. */
	if (!page || PageReserved(page))
		return false;
	head = compound_head(page);
	/* A pinned page is neither free nor being split. */
	if (!get_page_unless_zero(head))
		return true;
	none = compound_head(page) != head || !vmpin_head_maybe_pinned(head);
	put_page(head);
	return none;
}

/* Add each CPU's pending counts, by which /proc/vmstat lags. */
unsigned long vmpin_scan_node_pins(void)
{
	long pins = atomic_long_read(&vm_node_stat[NR_FOLL_PIN_ACQUIRED]) -
		    atomic_long_read(&vm_node_stat[NR_FOLL_PIN_RELEASED]);
	const struct per_cpu_nodestat *pending;
	int node, cpu;

	for_each_online_node(node)
		for_each_online_cpu(cpu) {
			pending = per_cpu_ptr(NODE_DATA(node)->per_cpu_nodestats, cpu);
			pins += READ_ONCE(pending->vm_node_stat_diff[NR_FOLL_PIN_ACQUIRED]) -
				READ_ONCE(pending->vm_node_stat_diff[NR_FOLL_PIN_RELEASED]);
		}
	return max(pins, 0L);
}

int vmpin_scan_flush(struct vmpin_scan *scan)
{
	int err = scan->run.end ? scan->sink(&scan->run, scan->context) : 0;

	if (!err)
		scan->run.end = 0;
	return err;
}

static int add(struct vmpin_scan *scan, unsigned long start, unsigned long end, int flags)
{
	if (!scan->run.end || scan->run.end != start || scan->run.flags != flags) {
		int err = vmpin_scan_flush(scan);

		if (err)
			return err;
		scan->run.start = start;
		scan->run.flags = flags;
	}
	scan->run.end = end;
	return 0;
}

static int scan_ptes(struct vmpin_scan *scan, const struct vmpin_table *table,
		     const struct vm_area_struct *vma, unsigned long *position)
{
	unsigned long start = *position, pages = (table->end - start) >> PAGE_SHIFT, i;
	const struct page *last_head = NULL;
	int flags = NOT_PINNED;

	for (i = 0; i < pages; i++) {
		pte_t pte = READ_ONCE(table->ptes[i]);
		struct page *page;
		int err;

		/* The zero page is special, and so is a pfn without a struct page. */
		if (!pte_present(pte) || pte_special(pte))
			continue;
		page = pfn_to_page(pte_pfn(pte));
		if (likely(!PageCompound(page) && page_ref_count(page) < GUP_PIN_COUNTING_BIAS))
			continue;
		if (compound_head(page) != last_head) {
			last_head = compound_head(page);
			flags = classify(page, vma);
		}
		if (flags == NOT_PINNED)
			continue;
		*position = start + (i << PAGE_SHIFT);
		err = add(scan, *position, *position + PAGE_SIZE, flags);
		if (err)
			return err;
	}
	scan->work += pages;
	return 0;
}

static int scan_table(struct vmpin_scan *scan, const struct vm_area_struct *vma,
		      unsigned long *position, unsigned long end)
{
	struct vmpin_table table;
	unsigned long irq_flags;
	int flags, err = 0;

	local_irq_save(irq_flags);
	vmpin_table_find(&table, vma->vm_mm, *position, end);
	if (table.kind == VMPIN_TABLE_PTES) {
		err = scan_ptes(scan, &table, vma, position);
	} else if (table.kind == VMPIN_TABLE_HUGE && pfn_valid(table.pfn)) {
		flags = classify(pfn_to_page(table.pfn), vma);
		if (flags != NOT_PINNED)
			err = add(scan, *position, table.end, flags);
	}
	local_irq_restore(irq_flags);

	if (!err)
		*position = table.end;
	scan->work += WORK_A_TABLE;
	return err;
}

int vmpin_scan_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	unsigned long end = min(vma->vm_end, cursor->end);
	struct vmpin_scan *scan = context;
	int ret = 0;

	if (vma->vm_flags & (VM_IO | VM_PFNMAP))
		return 0;
	if (!vmpin_table_try_hold(vma))
		return VMPIN_VMA_BLOCKED;
	cursor->addr = max(cursor->addr, vma->vm_start);
	while (!ret && cursor->addr < end) {
		ret = scan_table(scan, vma, &cursor->addr, end);
		if (!ret &&
		    (scan->work >= WORK_A_SLICE || rwsem_is_contended(&vma->vm_mm->mmap_lock))) {
			scan->work = 0;
			ret = VMPIN_VMA_YIELD;
		}
	}
	vmpin_table_release(vma);
	return ret;
}

int vmpin_scan_run(struct vmpin_scan *scan, struct vmpin_cursor *cursor)
{
	cursor->addr &= PAGE_MASK;
	cursor->end = PAGE_ALIGN(min(cursor->end, TASK_SIZE_MAX));
	return vmpin_vma_walk(cursor, vmpin_scan_vma, scan) ?: vmpin_scan_flush(scan);
}
