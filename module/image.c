// SPDX-License-Identifier: GPL-2.0
/* Snapshots of a process's executable mappings. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "capture.h"
#include "image.h"
#include "share.h"
#include "vma.h"

/* These fill 2 KiB and 32 KiB. Code past the larger goes without symbols. */
#define FEW_MAPPINGS	63U
#define MAX_MAPPINGS	1020U

struct builder {
	struct vmpin_pool *pool;
	struct vmpin_file_buffer *buffer;
	struct vmpin_image *image;
	unsigned int capacity;
};

static void hold(const void *object)
{
	const struct vmpin_image *image = object;
	unsigned long i;

	for (i = 0; i < image->count; i++)
		vmpin_share_get(image->code[i].file);
}

static void release(const void *object)
{
	const struct vmpin_image *image = object;
	unsigned long i;

	for (i = 0; i < image->count; i++)
		vmpin_share_put(image->code[i].file);
}

static const struct vmpin_share_ops image_ops = { .hold = hold, .release = release };

static int grow(struct builder *builder)
{
	unsigned int capacity = clamp(2 * builder->capacity + 1, FEW_MAPPINGS, MAX_MAPPINGS);
	struct vmpin_image *image;

	image = krealloc(builder->image, struct_size(image, code, capacity),
			 GFP_ATOMIC | __GFP_NOWARN);
	if (!image)
		return -ENOMEM;
	if (!builder->image)
		image->count = 0;
	builder->image = image;
	builder->capacity = capacity;
	return 0;
}

static int add_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	struct builder *builder = context;
	struct vmpin_vma kept;

	if (!(vma->vm_flags & VM_EXEC) || !vma->vm_ops || builder->image->count == MAX_MAPPINGS)
		return 0;
	if (builder->image->count == builder->capacity && grow(builder))
		return -ENOMEM;
	if (vmpin_vma_keep(&kept, vma, builder->buffer, builder->pool))
		return -ENOMEM;
	if (kept.file)
		builder->image->code[builder->image->count++] =
			(struct vmpin_code){ kept.start, kept.end, kept.offset, kept.file };
	return 0;
}

static const struct vmpin_image *build(struct mm_struct *mm, struct vmpin_pool *pool,
				       bool may_sleep)
{
	struct vmpin_cursor cursor = VMPIN_CURSOR(mm, VMPIN_CAPTURE_PATIENCE);
	const struct vmpin_image *image = NULL;
	struct builder builder = {
		.pool = pool,
		.buffer = vmpin_file_buffer_alloc(GFP_ATOMIC, true),
	};
	int err = 0;

	if (builder.buffer && !grow(&builder)) {
		err = may_sleep ? vmpin_vma_walk(&cursor, add_vma, &builder) :
				  vmpin_vma_walk_now(&cursor, add_vma, &builder);
		if (!err)
			image = vmpin_share(pool, builder.image,
					    struct_size(image, code, builder.image->count),
					    &image_ops);
		release(builder.image);
	}
	kfree(builder.image);
	kfree(builder.buffer);
	return image ?: ERR_PTR(err ?: -ENOMEM);
}

/* New code changes exec_vm, and the munmap hook drops an image whose code goes. */
const struct vmpin_image *vmpin_image_cached(struct mm_struct *mm)
{
	struct vmpin_space *space = vmpin_space_find(mm);
	const struct vmpin_image *image = NULL;
	unsigned long flags;

	if (!space)
		return NULL;
	spin_lock_irqsave(&space->lock, flags);
	if (space->image_exec_vm == READ_ONCE(mm->exec_vm))
		image = vmpin_share_get(space->image);
	spin_unlock_irqrestore(&space->lock, flags);
	return image;
}

const struct vmpin_image *vmpin_image_get(struct mm_struct *mm, struct vmpin_pool *pool)
{
	const struct vmpin_image *image = vmpin_image_cached(mm), *old;
	struct vmpin_space *space = vmpin_space_find(mm);
	unsigned long exec_vm = READ_ONCE(mm->exec_vm);

	if (image)
		return image;
	image = build(mm, pool, true);
	/* Evidence must be freed by evicting events, so a live process may not hold on to it. */
	if (IS_ERR(image) || !space || pool->kind != VMPIN_POOL_STATE)
		return image;

	spin_lock_irq(&space->lock);
	old = space->image;
	space->image = vmpin_share_get(image);
	space->image_exec_vm = exec_vm;
	spin_unlock_irq(&space->lock);
	vmpin_share_put(old);
	return image;
}

const struct vmpin_image *vmpin_image_get_now(struct mm_struct *mm, struct vmpin_pool *pool)
{
	const struct vmpin_image *image = vmpin_image_cached(mm) ?: build(mm, pool, false);

	return IS_ERR(image) ? NULL : image;
}

bool vmpin_image_overlaps(const struct vmpin_image *image, unsigned long start, unsigned long end)
{
	unsigned long low = 0, high = image->count;

	while (low < high) {
		unsigned long middle = (low + high) / 2;

		if (end <= image->code[middle].start)
			high = middle;
		else if (start >= image->code[middle].end)
			low = middle + 1;
		else
			return true;
	}
	return false;
}
