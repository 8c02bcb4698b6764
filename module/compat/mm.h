/* SPDX-License-Identifier: GPL-2.0 */
/* Make the memory and file interfaces of older kernels look like the newest kernel's. */
#ifndef _VMPIN_COMPAT_MM_H
#define _VMPIN_COMPAT_MM_H

#include <linux/fs.h>
#include <linux/mm.h>

#include "compat/features.h"

#if !defined(CONFIG_64BIT) || defined(CONFIG_PREEMPT_RT)
#error "vmpin needs a 64-bit kernel without PREEMPT_RT"
#endif

#ifndef HAVE_VMA_ITERATOR
static inline struct vm_area_struct *vmpin_first_vma(struct mm_struct *mm, unsigned long addr)
{
	struct rb_node *node = mm->mm_rb.rb_node;
	struct vm_area_struct *vma, *first = NULL;

	while (node) {
		vma = rb_entry(node, struct vm_area_struct, vm_rb);
		if (vma->vm_end > addr)
			first = vma;
		node = vma->vm_end > addr ? node->rb_left : node->rb_right;
	}
	return first;
}

#define VMA_ITERATOR(name, mm, addr)	struct vm_area_struct *name = vmpin_first_vma(mm, addr)
#define for_each_vma_range(vmi, vma, end) \
	for ((vma) = (vmi); (vma) && (vma)->vm_start < (end); (vma) = (vma)->vm_next)
#endif

/* This is find_vma_intersection() without the lock assertion, so it also serves an ended mm. */
static inline struct vm_area_struct *vmpin_find_vma(struct mm_struct *mm, unsigned long start,
						    unsigned long end)
{
	VMA_ITERATOR(vmi, mm, start);
	struct vm_area_struct *vma;

	if (start >= end)
		return NULL;
	for_each_vma_range(vmi, vma, end)
		return vma;
	return NULL;
}

static inline bool vmpin_head_maybe_pinned(struct page *head)
{
#ifdef HAVE_FOLIO_PINNED
	return folio_maybe_dma_pinned(page_folio(head));
#else
	return page_maybe_dma_pinned(head);
#endif
}

/* A page's index stays the same while the page is pinned, and counts up through a mapping. */
static inline unsigned long vmpin_page_index(struct page *page)
{
#ifdef HAVE_FOLIO_PINNED
	return page_folio(page)->index + folio_page_idx(page_folio(page), page);
#else
	return compound_head(page)->index + page_to_pfn(page) - page_to_pfn(compound_head(page));
#endif
}

/* A page that is not compound is its own folio. */
#ifdef HAVE_FOLIO_PINNED
#define vmpin_small_page_index(page)	(((const struct folio *)(page))->index)
#else
#define vmpin_small_page_index(page)	((page)->index)
#endif

/* Whether fork copies pinned pages, huge ones too. If the kernel is unknown, both are false. */
#if defined(HAVE_PAGE_NEEDS_COW) || defined(HAVE_FOLIO_NEEDS_COW)
#define VMPIN_FORK_COPIES_PINS true
#else
#define VMPIN_FORK_COPIES_PINS false
#endif
#ifdef HAVE_MM_HAS_PINNED
#define VMPIN_FORK_SHARES_PINS (!VMPIN_FORK_COPIES_PINS)
#else
#define VMPIN_FORK_SHARES_PINS false
#endif

#ifdef HAVE_MEMCG_KMEM
#define vmpin_memcg_kernel_pages(memcg)	((u64)page_counter_read(&(memcg)->kmem))
#else
#define vmpin_memcg_kernel_pages(memcg)	0ULL
#endif

/* Before 6.2 a thread adds its pages to the mm's counters only after 64 faults. */
#ifdef SPLIT_RSS_COUNTING
#define vmpin_uncounted_pages(thread, kind)	READ_ONCE((thread)->rss_stat.count[kind])
#else
#define vmpin_uncounted_pages(thread, kind)	0
#endif

/* Return the path that /proc/PID/maps shows for a file mapping. */
static inline const struct path *vmpin_mapped_path(const struct vm_area_struct *vma)
{
#ifdef HAVE_VM_PRFILE
	if (vma->vm_prfile)
		return &vma->vm_prfile->f_path;
#endif
#ifdef HAVE_FILE_USER_PATH
	return file_user_path(vma->vm_file);
#else
	return &vma->vm_file->f_path;
#endif
}

#ifndef HAVE_INODE_GET_MTIME
#define inode_get_mtime(inode)	((inode)->i_mtime)
#endif

/* Before 6.11, powerpc maps some huge pages through a directory that is not a page table. */
#ifdef CONFIG_ARCH_HAS_HUGEPD
#include <linux/hugetlb.h>
#define vmpin_is_hugepd(value)	is_hugepd(__hugepd(value))
#else
#define vmpin_is_hugepd(value)	false
#endif

/* Flags that some kernels lack. */
#ifndef VM_DENYWRITE
#define VM_DENYWRITE	0
#endif
#ifndef VM_UFFD_MINOR
#define VM_UFFD_MINOR	0
#endif
#ifndef VM_UFFD_RWP
#define VM_UFFD_RWP	0
#endif
#ifndef VM_SHADOW_STACK
#define VM_SHADOW_STACK	0
#endif
#ifndef VM_DROPPABLE
#define VM_DROPPABLE	0
#endif
#ifndef VM_SEALED
#define VM_SEALED	0
#endif
#ifndef VM_MAYBE_GUARD
#define VM_MAYBE_GUARD	0
#endif
#ifndef VM_MTE
#define VM_MTE		0
#endif
#ifndef VM_ARCH_1
#define VM_ARCH_1	BIT(VMA_ARCH_1_BIT)
#endif

#endif
