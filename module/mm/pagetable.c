// SPDX-License-Identifier: GPL-2.0
/* Read page tables, without faults. The kernel's own walkers are not exported. */
#include "compat/arch.h"
#include "compat/mm.h"
#include "mm/pagetable.h"

static void set_huge(struct vmpin_table *table, unsigned long pfn, unsigned long offset)
{
	table->kind = VMPIN_TABLE_HUGE;
	table->pfn = pfn + (offset >> PAGE_SHIFT);
}

static void find_in_pmds(struct vmpin_table *table, pmd_t *pmdp, unsigned long addr)
{
	unsigned long limit = table->end;
	pmd_t pmd = READ_ONCE(*pmdp);

	table->pmdp = pmdp;
	table->pmd = pmd;
	table->end = pmd_addr_end(addr, limit);
	if (pmd_none(pmd)) {
		/* Skip all empty entries here, or a sparse address space would be slow. */
		while (table->end < limit) {
			pmdp++;
			if (!pmd_none(READ_ONCE(*pmdp)))
				break;
			table->end = pmd_addr_end(table->end, limit);
		}
	} else if (!pmd_present(pmd) || vmpin_is_hugepd(pmd_val(pmd))) {
		table->kind = VMPIN_TABLE_AWAY;
	} else if (pmd_leaf(pmd) || pmd_trans_huge(pmd)) {
		set_huge(table, pmd_pfn(pmd), addr & ~PMD_MASK);
	} else if (pmd_bad(pmd)) {
		table->kind = VMPIN_TABLE_AWAY;
	} else {
		table->kind = VMPIN_TABLE_PTES;
		table->ptes = pte_offset_kernel(&pmd, addr);
	}
}

void vmpin_table_find(struct vmpin_table *table, struct mm_struct *mm, unsigned long addr,
		      unsigned long end)
{
	pgd_t *pgdp, pgd;
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;

	lockdep_assert_irqs_disabled();
	if (mm != current->mm && atomic_read(&mm->mm_users))
		lockdep_assert_held(&mm->mmap_lock);
	table->kind = VMPIN_TABLE_EMPTY;
	table->pmdp = NULL;
	table->end = end;
	if (addr >= TASK_SIZE_MAX)
		return;

	pgdp = pgd_offset(mm, addr);
	pgd = READ_ONCE(*pgdp);
	table->end = pgd_addr_end(addr, table->end);
	if (pgd_none(pgd) || pgd_bad(pgd))
		return;

	p4dp = p4d_offset_lockless(pgdp, pgd, addr);
	p4d = READ_ONCE(*p4dp);
	table->end = p4d_addr_end(addr, table->end);
	if (p4d_none(p4d) || p4d_bad(p4d))
		return;

	pudp = pud_offset_lockless(p4dp, p4d, addr);
	pud = READ_ONCE(*pudp);
	table->end = pud_addr_end(addr, table->end);
	if (pud_none(pud))
		return;

	if (pud_present(pud) && pud_leaf(pud))
		set_huge(table, vmpin_arch_pud_pfn(pud), addr & ~PUD_MASK);
	else if (!pud_present(pud) || vmpin_is_hugepd(pud_val(pud)) || pud_bad(pud))
		table->kind = VMPIN_TABLE_AWAY;
	else
		find_in_pmds(table, pmd_offset_lockless(pudp, pud, addr), addr);
}

/* Processes share a shared hugetlb mapping's tables, and unshare them without the mmap lock. */
static bool may_share_tables(const struct vm_area_struct *vma)
{
	return (vma->vm_flags & (VM_HUGETLB | VM_MAYSHARE)) == (VM_HUGETLB | VM_MAYSHARE);
}

bool vmpin_table_try_hold(const struct vm_area_struct *vma)
{
	return !may_share_tables(vma) || down_read_trylock(&vma->vm_file->f_mapping->i_mmap_rwsem);
}

void vmpin_table_release(const struct vm_area_struct *vma)
{
	if (may_share_tables(vma))
		i_mmap_unlock_read(vma->vm_file->f_mapping);
}

/* Only try the entry's lock, as its holder may be waiting for this CPU to take an interrupt. */
static bool empty_under_lock(struct mm_struct *mm, struct vmpin_table *table)
{
	bool has_ptes = table->kind == VMPIN_TABLE_PTES;
	spinlock_t *ptl; /* guards the entry */
	bool empty;

	ptl = has_ptes ? vmpin_arch_pte_lockptr(mm, &table->pmd) : pmd_lockptr(mm, table->pmdp);
	if (!spin_trylock(ptl))
		return false;
	empty = pmd_val(READ_ONCE(*table->pmdp)) == pmd_val(table->pmd) &&
		(!has_ptes || pte_none(READ_ONCE(*table->ptes)));
	spin_unlock(ptl);
	return empty;
}

bool vmpin_table_confirm_empty(const struct vm_area_struct *vma, unsigned long addr)
{
	struct vmpin_table table;
	unsigned long flags;
	bool empty = false;

	local_irq_save(flags);
	vmpin_table_find(&table, vma->vm_mm, addr, addr + PAGE_SIZE);
	if (table.kind == VMPIN_TABLE_EMPTY || table.kind == VMPIN_TABLE_PTES)
		empty = !table.pmdp || empty_under_lock(vma->vm_mm, &table);
	local_irq_restore(flags);
	return empty;
}

/* Return ULONG_MAX if the entry maps no ordinary page. */
static unsigned long pfn_in(const struct vmpin_table *table)
{
	pte_t pte;

	if (table->kind != VMPIN_TABLE_PTES)
		return table->kind == VMPIN_TABLE_HUGE ? table->pfn : ULONG_MAX;
	pte = READ_ONCE(*table->ptes);
	return pte_present(pte) && !pte_special(pte) ? pte_pfn(pte) : ULONG_MAX;
}

/* As in get_user_pages_fast(), a table of PTEs needs no second walk while its PMD is unchanged. */
static bool still_maps(struct vmpin_table *table, struct mm_struct *mm, unsigned long addr,
		       unsigned long pfn)
{
	if (table->kind != VMPIN_TABLE_PTES || pmd_val(READ_ONCE(*table->pmdp)) != pmd_val(table->pmd))
		vmpin_table_find(table, mm, addr, addr + PAGE_SIZE);
	return pfn_in(table) == pfn;
}

static bool may_walk(struct mm_struct *mm, unsigned long addr)
{
	const struct vm_area_struct *vma;

	if (mm == current->mm)
		return true;
	vma = vmpin_find_vma(mm, addr, addr + 1);
	return vma && !may_share_tables(vma);
}

struct page *vmpin_table_get_page(struct mm_struct *mm, unsigned long addr)
{
	struct page *page = NULL, *head = NULL;
	struct vmpin_table table;
	unsigned long flags, pfn;
	bool usable = false;

	addr &= PAGE_MASK;
	if (!may_walk(mm, addr))
		return NULL;
	local_irq_save(flags);
	vmpin_table_find(&table, mm, addr, addr + PAGE_SIZE);
	pfn = pfn_in(&table);
	if (pfn != ULONG_MAX && pfn_valid(pfn)) {
		page = pfn_to_page(pfn);
		head = compound_head(page);
		if (!get_page_unless_zero(head))
			head = NULL;
	}
	/* Until the reference was taken, the page could have been freed, reused or split. */
	if (head)
		usable = compound_head(page) == head && still_maps(&table, mm, addr, pfn) &&
			 PageAnon(head) && !is_zone_device_page(head) && !PageHWPoison(page);
	local_irq_restore(flags);

	if (head && !usable)
		put_page(head);
	return usable ? page : NULL;
}
