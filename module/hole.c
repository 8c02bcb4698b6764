// SPDX-License-Identifier: GPL-2.0
/* Records, at each fork, the ranges that the child will lack and why. */
#include <linux/slab.h>

#include "compat/mm.h"
#include "hole.h"
#include "share.h"

/* The probe cannot sleep, so one fork records no more. */
#define MAX_HOLES	32768
#define MAX_PIN_VISITS	65536

static atomic_t spaces_with_holes;

struct birth {
	struct mm_struct *parent_mm, *child_mm;
	struct vmpin_space *parent, *child;
	struct vmpin_pool *pool;
	const struct vmpin_actor *actor;
	struct vmpin_file_buffer *buffer;
	unsigned long pin_visits;
};

static void release_origin(const void *object)
{
	const struct vmpin_origin *origin = object;
	unsigned int i;

	vmpin_share_put(origin->parent);
	vmpin_share_put(origin->vma.file);
	vmpin_share_put(origin->mark_site);
	for (i = 0; i < origin->nr_pins; i++)
		vmpin_pin_put_facts(&origin->pins[i]);
}

static const struct vmpin_share_ops origin_ops = { .release = release_origin };

static bool make_child(struct birth *birth)
{
	if (!birth->child) {
		birth->pool = vmpin_quota_pool(VMPIN_POOL_STATE);
		birth->child = vmpin_space_make(birth->child_mm, birth->pool->account);
	}
	return birth->child;
}

static int add_hole(struct birth *birth, const struct vmpin_range *hole)
{
	struct vmpin_space *child;
	unsigned long flags;
	int err;

	if (!make_child(birth) || birth->child->holes.count == MAX_HOLES)
		return -ENOMEM;
	child = birth->child;
	if (!child->born_with_holes) {
		child->born_with_holes = true;
		atomic_inc(&spaces_with_holes);
	}
	spin_lock_irqsave(&child->lock, flags);
	err = vmpin_ranges_set(&child->holes, birth->pool, hole);
	spin_unlock_irqrestore(&child->lock, flags);
	return err;
}

/* What the parent has mapped into a hole of its own is a hole no more. */
static int pass_on(struct birth *birth, const struct vmpin_range *hole)
{
	VMA_ITERATOR(vmi, birth->parent_mm, hole->start);
	struct vmpin_range gap = *hole;
	struct vm_area_struct *vma;

	for_each_vma_range(vmi, vma, hole->end) {
		gap.end = vma->vm_start;
		if (gap.start < gap.end && add_hole(birth, &gap))
			return -ENOMEM;
		gap.start = vma->vm_end;
	}
	gap.end = hole->end;
	return gap.start < gap.end ? add_hole(birth, &gap) : 0;
}

static int pass_on_all(struct birth *birth)
{
	struct vmpin_range hole = {};
	int err = 0;

	while (!err && birth->parent->born_with_holes &&
	       vmpin_hole_find(birth->parent_mm, hole.end, ULONG_MAX, &hole)) {
		err = pass_on(birth, &hole);
		vmpin_share_put(hole.value);
	}
	return err;
}

/* Takes over @mark_site. */
static int add_origin(struct birth *birth, struct vm_area_struct *vma, unsigned long start,
		      unsigned long end, bool marked, const struct vmpin_site *mark_site)
{
	struct vmpin_pin_facts pins[VMPIN_ORIGIN_PINS];
	struct vmpin_origin draft = {
		.parent = vmpin_share_get(birth->actor),
		.mark_site = mark_site,
		.marked = marked,
	};
	bool counts = birth->pin_visits < MAX_PIN_VISITS;
	struct vmpin_origin *origin;
	unsigned int nr_pins;
	int err;

	draft.summary = vmpin_pin_summarize(birth->parent, start, end,
					    counts ? VMPIN_PINS_COUNTED : ARRAY_SIZE(pins), pins,
					    ARRAY_SIZE(pins));
	nr_pins = min(draft.summary.count, ARRAY_SIZE(pins));
	birth->pin_visits += draft.summary.count;
	draft.summary.complete &= vmpin_space_complete(birth->parent, VMPIN_PARTIAL_PINS);
	origin = vmpin_share_private(birth->pool, struct_size(origin, pins, nr_pins), &origin_ops);
	if (!origin) {
		release_origin(&draft);
		while (nr_pins--)
			vmpin_pin_put_facts(&pins[nr_pins]);
		return -ENOMEM;
	}
	*origin = draft;
	origin->nr_pins = nr_pins;
	memcpy(origin->pins, pins, nr_pins * sizeof(*pins));

	err = vmpin_vma_keep(&origin->vma, vma, birth->buffer, birth->pool);
	if (vma->vm_file)
		origin->vma.offset += start - vma->vm_start;
	origin->vma.start = start;
	origin->vma.end = end;
	if (!err)
		err = add_hole(birth, &(struct vmpin_range){ start, end, origin });
	vmpin_share_put(origin);
	return err;
}

/* Neighbouring marks merge into one VMA, so it is cut again along them. */
static int leave_out(struct birth *birth, struct vm_area_struct *vma)
{
	unsigned long start, end;
	int err = 0;

	if (!birth->buffer) {
		if (!make_child(birth))
			return -ENOMEM;
		birth->actor = vmpin_actor_of(current, birth->parent_mm, birth->pool);
		birth->buffer = vmpin_file_buffer_alloc(GFP_ATOMIC, false);
		if (!birth->actor || !birth->buffer)
			return -ENOMEM;
	}
	for (start = vma->vm_start; start < vma->vm_end && !err; start = end) {
		struct vmpin_range mark = { vma->vm_end, vma->vm_end };

		if (birth->parent)
			vmpin_space_find_range(birth->parent, &birth->parent->marks, start,
					       vma->vm_end, &mark);
		if (mark.start <= start) {
			end = min(mark.end, vma->vm_end);
			err = add_origin(birth, vma, start, end, true, mark.value);
		} else {
			vmpin_share_put(mark.value);
			end = mark.start;
			err = add_origin(birth, vma, start, end, false, NULL);
		}
	}
	return err;
}

void vmpin_hole_inherit(struct mm_struct *parent, struct mm_struct *child)
{
	struct birth birth = {
		.parent_mm = parent,
		.child_mm = child,
		.parent = vmpin_space_find(parent),
	};
	VMA_ITERATOR(vmi, parent, 0);
	struct vm_area_struct *vma;
	int err = 0;

	for_each_vma_range(vmi, vma, ULONG_MAX) {
		if (likely(!(vma->vm_flags & VM_DONTCOPY)))
			continue;
		err = leave_out(&birth, vma);
		if (err)
			break;
	}
	if (birth.parent) {
		if (!err)
			err = pass_on_all(&birth);
		if (test_bit(VMPIN_PARTIAL_HOLES, &birth.parent->partial) && make_child(&birth))
			set_bit(VMPIN_PARTIAL_HOLES, &birth.child->partial);
	}
	if (err && birth.child)
		vmpin_space_dropped(birth.child, VMPIN_PARTIAL_HOLES);
	vmpin_share_put(birth.actor);
	kfree(birth.buffer);
}

void vmpin_hole_space_ends(const struct vmpin_space *space)
{
	if (space->born_with_holes)
		atomic_dec(&spaces_with_holes);
}

bool vmpin_hole_any(void)
{
	return atomic_read(&spaces_with_holes);
}

bool vmpin_hole_find(struct mm_struct *mm, unsigned long start, unsigned long end,
		     struct vmpin_range *hole)
{
	struct vmpin_space *space = vmpin_space_find(mm);

	return space && space->born_with_holes &&
	       vmpin_space_find_range(space, &space->holes, start, end, hole);
}

static int stop_at_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	return -EEXIST;
}

bool vmpin_hole_find_unmapped(struct mm_struct *mm, unsigned long addr, struct vmpin_range *hole)
{
	struct vmpin_cursor cursor = { .mm = mm, .addr = addr, .end = addr + 1 };

	if (!vmpin_hole_find(mm, addr, addr + 1, hole))
		return false;
	if (vmpin_vma_walk_now(&cursor, stop_at_vma, NULL) != -EEXIST)
		return true;
	vmpin_share_put(hole->value);
	*hole = (struct vmpin_range){};
	return false;
}
