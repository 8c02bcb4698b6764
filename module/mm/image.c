// SPDX-License-Identifier: GPL-2.0
/* Snapshots of a process's executable mappings. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "base/counted.h"
#include "compat/mm.h"
#include "mm/image.h"
#include "mm/memory.h"

/* Images of these sizes fill 2 KiB and 32 KiB. Code past MAX_MAPPINGS gets no symbols. */
#define FEW_MAPPINGS	63U
#define MAX_MAPPINGS	1020U
#define LOOKUP_COST	100

static void hold(const void *object)
{
	const struct vmpin_image *image = object;
	unsigned long i;

	vmpin_counted_get(image->command);
	for (i = 0; i < image->count; i++)
		vmpin_counted_get(image->code[i].file);
}

static void release(const void *object)
{
	const struct vmpin_image *image = object;
	unsigned long i;

	vmpin_counted_put(image->command);
	for (i = 0; i < image->count; i++)
		vmpin_counted_put(image->code[i].file);
}

static const struct vmpin_counted_ops image_ops = { .hold = hold, .release = release };

static const struct vmpin_image empty;

/* Return the index of the first entry that ends above @addr. */
static unsigned long search(const struct vmpin_image *image, unsigned long addr)
{
	unsigned long low = 0, high = image->count;

	while (low < high) {
		unsigned long middle = (low + high) / 2;

		if (image->code[middle].end <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool vmpin_image_overlaps(const struct vmpin_image *image, unsigned long start, unsigned long end)
{
	unsigned long i = search(image, start);

	return i < image->count && image->code[i].start < end;
}

void __vmpin_image_answer(const struct vmpin_image *image, unsigned long addr,
			  struct vmpin_image_answer *answer)
{
	unsigned long i = search(image, addr - 1), start, end;

	answer->is_code = i < image->count && image->code[i].start <= addr;
	if (answer->is_code) {
		start = image->code[i].start;
		end = image->code[i].end + 1;
	} else {
		start = i ? image->code[i - 1].end + 1 : 0;
		end = i < image->count ? image->code[i].start : ULONG_MAX;
	}
	answer->span = (struct vmpin_span){ start, end - start };
}

static const struct vmpin_image *so_far(const struct vmpin_image_draft *draft)
{
	return draft->copy ?: draft->base ?: &empty;
}

static const char *read_command(const struct vmpin_image_draft *draft)
{
	unsigned long start = READ_ONCE(draft->mm->arg_start);
	size_t size = min_t(size_t, READ_ONCE(draft->mm->arg_end) - start, VMPIN_COMMAND_BYTES);
	char *text = kmalloc(size, GFP_ATOMIC | __GFP_NOWARN);
	const char *command = NULL;
	bool lost = !text;

	if (size && text && vmpin_memory_read_once(draft->mm, start, text, size)) {
		command = vmpin_counted_intern(draft->pool, text, size, NULL);
		lost = !command;
	}
	if (lost)
		vmpin_quota_detail_lost(draft->pool->account);
	kfree(text);
	return command;
}

static int make_room(struct vmpin_image_draft *draft)
{
	const struct vmpin_image *old = so_far(draft);
	unsigned int capacity = clamp_t(unsigned int, 2 * old->count + 1, FEW_MAPPINGS, MAX_MAPPINGS);
	struct vmpin_image *image;

	if (!draft->buffer)
		draft->buffer = vmpin_file_buffer_alloc(true, draft->budget);
	if (!draft->buffer)
		return -ENOMEM;
	if (old->count < draft->capacity)
		return 0;
	image = kmalloc(struct_size(image, code, capacity), GFP_ATOMIC | __GFP_NOWARN);
	if (!image)
		return -ENOMEM;
	image->count = old->count;
	image->command = old->command;
	memcpy(image->code, old->code, old->count * sizeof(*old->code));
	if (!draft->copy)
		hold(image);
	if (!image->command)
		image->command = read_command(draft);
	kfree(draft->copy);
	draft->copy = image;
	draft->capacity = capacity;
	return 0;
}

/* The new entry replaces every entry that overlaps its range. */
static void insert(struct vmpin_image *image, const struct vmpin_vma *vma)
{
	unsigned long first = search(image, vma->start), after = first;

	for (; after < image->count && image->code[after].start < vma->end; after++)
		vmpin_counted_put(image->code[after].file);
	memmove(image->code + first + 1, image->code + after,
		(image->count - after) * sizeof(*image->code));
	image->count += first + 1 - after;
	image->code[first] = (struct vmpin_code){ vma->start, vma->end, vma->offset, vma->file };
}

static bool is_known(const struct vmpin_image *image, const struct vm_area_struct *vma)
{
	const struct vmpin_code *code = image->code + search(image, vma->vm_start);

	if (code == image->code + image->count || code->start != vma->vm_start ||
	    code->end != vma->vm_end)
		return false;
	return !vma->vm_file ||
	       (code->offset == (u64)vma->vm_pgoff << PAGE_SHIFT && vmpin_file_is_behind(code->file, vma));
}

static int add_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	struct vmpin_image_draft *draft = context;
	struct vmpin_vma kept;

	if (!(vma->vm_flags & VM_EXEC) || !vma->vm_ops || draft->err ||
	    so_far(draft)->count == MAX_MAPPINGS || is_known(so_far(draft), vma))
		return 0;
	draft->err = make_room(draft) ?: vmpin_vma_keep(&kept, vma, draft->buffer, draft->pool);
	if (!draft->err && kept.file)
		insert(draft->copy, &kept);
	return 0;
}

void vmpin_image_add_at(struct vmpin_image_draft *draft, unsigned long addr)
{
	const struct vmpin_span *span = draft->seen;
	const struct vmpin_span *end = span + min_t(size_t, draft->nr_seen, ARRAY_SIZE(draft->seen));
	struct vm_area_struct *vma;

	/* The words of a stack point into few mappings, or are numbers below all of them. */
	if (!draft->lowest) {
		vma = vmpin_find_vma(draft->mm, 0, ULONG_MAX);
		draft->lowest = vma ? vma->vm_start : ULONG_MAX;
	}
	if (addr < draft->lowest)
		return;
	for (; span < end; span++)
		if (addr - span->start < span->size)
			return;
	vmpin_budget_spend(draft->budget, LOOKUP_COST);
	vma = vmpin_find_vma(draft->mm, addr, addr + 1);
	if (!vma)
		return;
	draft->seen[draft->nr_seen++ % ARRAY_SIZE(draft->seen)] =
		(struct vmpin_span){ vma->vm_start, vma->vm_end - vma->vm_start };
	add_vma(vma, NULL, draft);
}

static int add_counted_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	struct vmpin_image_draft *draft = context;

	if (!draft->left)
		return VMPIN_VMA_YIELD;
	draft->left--;
	return add_vma(vma, cursor, draft);
}

unsigned long vmpin_image_add_from(struct vmpin_image_draft *draft, unsigned long addr,
				   unsigned int *left)
{
	struct vmpin_cursor cursor = { draft->mm, addr, ULONG_MAX };
	bool more;

	draft->left = *left;
	more = vmpin_vma_slice(&cursor, draft->budget, add_counted_vma, draft);
	*left = draft->left;
	return more ? max(cursor.addr, 1UL) : 0;
}

const struct vmpin_image *vmpin_image_finish(struct vmpin_image_draft *draft)
{
	const struct vmpin_image *image = so_far(draft), *result = NULL;

	if (!draft->err && image == draft->base)
		result = vmpin_counted_get(image);
	else if (!draft->err)
		result = vmpin_counted_intern(draft->pool, image,
					      struct_size(image, code, image->count), &image_ops);
	if (draft->copy)
		release(draft->copy);
	kfree(draft->copy);
	kfree(draft->buffer);
	return result;
}

const struct vmpin_image *vmpin_image_take(struct mm_struct *mm, unsigned long timeout,
					   struct vmpin_pool *pool)
{
	struct vmpin_cursor cursor = { mm, 0, ULONG_MAX, timeout };
	struct vmpin_image_draft draft = { mm, pool };
	int err = vmpin_vma_walk(&cursor, add_vma, &draft);

	draft.err = draft.err ?: err;
	return vmpin_image_finish(&draft) ?: ERR_PTR(draft.err ?: -ENOMEM);
}
