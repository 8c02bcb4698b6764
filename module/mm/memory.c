// SPDX-License-Identifier: GPL-2.0
/* Read a process's memory without a fault. */
#include <linux/mm.h>

#include "mm/memory.h"
#include "mm/pagetable.h"

static struct page *page_of(struct vmpin_memory *memory, unsigned long addr)
{
	unsigned long number = addr >> PAGE_SHIFT;
	typeof(&memory->recent[0]) slot = &memory->recent[number % ARRAY_SIZE(memory->recent)];

	if (slot->number == number)
		return slot->page;
	if (slot->page)
		put_page(slot->page);
	memory->walks++;
	slot->number = number;
	slot->page = addr < TASK_SIZE_MAX ? vmpin_table_get_page(memory->mm, addr) : NULL;
	return slot->page;
}

bool vmpin_memory_read(struct vmpin_memory *memory, unsigned long addr, void *to, size_t size)
{
	size_t part;

	for (; size; addr += part, to += part, size -= part) {
		struct page *page = page_of(memory, addr);

		if (!page)
			return false;
		part = min_t(size_t, size, PAGE_SIZE - offset_in_page(addr));
		memcpy(to, page_address(page) + offset_in_page(addr), part);
	}
	return true;
}

void vmpin_memory_end(struct vmpin_memory *memory)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(memory->recent); i++)
		if (memory->recent[i].page)
			put_page(memory->recent[i].page);
}

bool vmpin_memory_read_once(struct mm_struct *mm, unsigned long addr, void *to, size_t size)
{
	struct vmpin_memory memory = { mm };
	bool done = vmpin_memory_read(&memory, addr, to, size);

	vmpin_memory_end(&memory);
	return done;
}
