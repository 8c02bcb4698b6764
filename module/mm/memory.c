// SPDX-License-Identifier: GPL-2.0
/* Read a process's memory without a fault. */
#include <linux/mm.h>

#include "mm/memory.h"
#include "mm/pagetable.h"

static void put(const struct vmpin_memory_page *slot)
{
	if (slot->data)
		put_page(virt_to_page(slot->data));
}

static const void *data_of(struct vmpin_memory *memory, unsigned long addr)
{
	struct vmpin_memory_page *slot = vmpin_memory_slot(memory, addr);
	struct page *page;

	if (slot->number == addr >> PAGE_SHIFT)
		return slot->data;
	put(slot);
	memory->walks++;
	page = addr < TASK_SIZE_MAX ? vmpin_table_get_page(memory->mm, addr) : NULL;
	*slot = (struct vmpin_memory_page){ addr >> PAGE_SHIFT, page ? page_address(page) : NULL };
	return slot->data;
}

bool __vmpin_memory_read(struct vmpin_memory *memory, unsigned long addr, void *to, size_t size)
{
	size_t part;

	for (; size; addr += part, to += part, size -= part) {
		const void *data = data_of(memory, addr);

		if (!data)
			return false;
		part = min_t(size_t, size, PAGE_SIZE - offset_in_page(addr));
		memcpy(to, data + offset_in_page(addr), part);
	}
	return true;
}

void vmpin_memory_end(struct vmpin_memory *memory)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(memory->recent); i++)
		put(&memory->recent[i]);
}

bool vmpin_memory_read_once(struct mm_struct *mm, unsigned long addr, void *to, size_t size)
{
	struct vmpin_memory memory = { mm };
	bool done = vmpin_memory_read(&memory, addr, to, size);

	vmpin_memory_end(&memory);
	return done;
}
