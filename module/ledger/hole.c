// SPDX-License-Identifier: GPL-2.0
/* Records, at each fork, the ranges that the child will lack and why. */
#include <linux/hash.h>
#include <linux/slab.h>

#include "base/counted.h"
#include "compat/mm.h"
#include "ledger/hole.h"
#include "ledger/mark.h"

/* The probe cannot sleep, so one fork looks at no more. */
#define MAX_VMAS	131072
#define MAX_PIN_VISITS	65536

struct birth {
	struct vmpin_space *parent;
	struct vmpin_pool *pool;
	const struct vmpin_actor *actor;
	const struct vmpin_hole_set *inherited;
	struct vmpin_hole_draft *draft;
	struct vmpin_file_buffer *buffer;
	unsigned long pin_visits;
};

static void hold_origin(const void *object)
{
	const struct vmpin_origin *origin = object;
	unsigned int i;

	vmpin_counted_get(origin->parent);
	vmpin_counted_get(origin->vma.file);
	vmpin_counted_get(origin->mark_site);
	for (i = 0; i < origin->nr_pins; i++)
		vmpin_pin_get_facts(&origin->pins[i]);
}

static void release_origin(const void *object)
{
	const struct vmpin_origin *origin = object;
	unsigned int i;

	vmpin_counted_put(origin->parent);
	vmpin_counted_put(origin->vma.file);
	vmpin_counted_put(origin->mark_site);
	for (i = 0; i < origin->nr_pins; i++)
		vmpin_pin_put_facts(&origin->pins[i]);
}

static const struct vmpin_counted_ops origin_ops = {
	.hold = hold_origin,
	.release = release_origin,
};

/* Takes over @mark_site. */
static bool add_origin(struct birth *birth, struct vm_area_struct *vma, unsigned long start,
		       unsigned long end, bool marked, const struct vmpin_site *mark_site)
{
	u64 room[(sizeof(struct vmpin_origin) +
		  VMPIN_ORIGIN_PINS * sizeof(struct vmpin_pin_facts)) / sizeof(u64)] = {};
	struct vmpin_origin *origin = (struct vmpin_origin *)room;
	bool counts = birth->pin_visits < MAX_PIN_VISITS, added = false;
	struct vmpin_range hole = { start, end };
	struct vmpin_pin_summary summary;

	summary = vmpin_pin_summarize(birth->parent, start, end,
				      counts ? VMPIN_PINS_COUNTED : VMPIN_ORIGIN_PINS, origin->pins,
				      VMPIN_ORIGIN_PINS);
	birth->pin_visits += summary.count;
	origin->parent = vmpin_counted_get(birth->actor);
	origin->mark_site = mark_site;
	origin->marked = marked;
	origin->nr_pins = min_t(unsigned long, summary.count, VMPIN_ORIGIN_PINS);
	/* Equal origins are stored once, so the padding must stay zero. */
	origin->summary.count = summary.count;
	origin->summary.bytes = summary.bytes;
	origin->summary.complete = summary.complete &&
				   !vmpin_space_unrecorded_pages(birth->parent->mm) &&
				   vmpin_space_complete(birth->parent, VMPIN_PARTIAL_PINS);

	if (!vmpin_vma_keep(&origin->vma, vma, birth->buffer, birth->pool)) {
		if (vma->vm_file)
			origin->vma.offset += start - vma->vm_start;
		origin->vma.start = start;
		origin->vma.end = end;
		hole.value = vmpin_counted_intern(birth->pool, origin,
						  struct_size(origin, pins, origin->nr_pins),
						  &origin_ops);
		added = hole.value && vmpin_hole_set_add(birth->draft, &hole);
		vmpin_counted_put(hole.value);
	}
	release_origin(origin);
	return added;
}

/* Neighbouring marks merge into one VMA, so it is cut again along them. */
static bool leave_out(struct birth *birth, struct vm_area_struct *vma)
{
	unsigned long start, end;
	bool added = true;

	for (start = vma->vm_start; start < vma->vm_end && added; start = end) {
		struct vmpin_range mark = { vma->vm_end, vma->vm_end };

		vmpin_mark_find(birth->parent, start, vma->vm_end, &mark);
		if (mark.start <= start) {
			end = min(mark.end, vma->vm_end);
			added = add_origin(birth, vma, start, end, true, mark.value);
		} else {
			vmpin_counted_put(mark.value);
			end = mark.start;
			added = add_origin(birth, vma, start, end, false, NULL);
		}
	}
	return added;
}

/* The parent's own holes pass on, in the gaps between its mappings. */
static bool pass_on(struct birth *birth, unsigned long start, unsigned long end)
{
	const struct vmpin_range *hole;

	while (start < end && (hole = vmpin_hole_set_find(birth->inherited, start)) &&
	       hole->start < end) {
		const struct vmpin_range part = {
			max(hole->start, start), min(hole->end, end), hole->value
		};

		if (!vmpin_hole_set_add(birth->draft, &part))
			return false;
		start = part.end;
	}
	return true;
}

static bool add_all(struct birth *birth, struct mm_struct *mm)
{
	VMA_ITERATOR(vmi, mm, 0);
	unsigned long gap = 0, seen = 0;
	struct vm_area_struct *vma;

	for_each_vma_range(vmi, vma, ULONG_MAX) {
		if (++seen > MAX_VMAS || !pass_on(birth, gap, vma->vm_start) ||
		    ((vma->vm_flags & VM_DONTCOPY) && !leave_out(birth, vma)))
			return false;
		gap = vma->vm_end;
	}
	return pass_on(birth, gap, ULONG_MAX);
}

static const struct vmpin_hole_set *build(struct birth *birth, struct mm_struct *mm)
{
	bool whole;

	birth->draft = vmpin_hole_set_begin(birth->pool);
	if (!birth->draft)
		return NULL;
	birth->buffer = vmpin_file_buffer_alloc(GFP_ATOMIC, false);
	whole = birth->buffer && add_all(birth, mm);
	kfree(birth->buffer);
	return vmpin_hole_set_finish(birth->draft, !whole);
}

static u64 mix(u64 digest, u64 value)
{
	return (rol64(digest, 29) ^ value) * GOLDEN_RATIO_64;
}

/* Of the mappings that decide a child's holes. 0 if there are none. */
static u64 digest_mappings(struct mm_struct *mm, bool has_holes)
{
	VMA_ITERATOR(vmi, mm, 0);
	u64 digest = has_holes || mm->map_count > MAX_VMAS;
	unsigned long left = MAX_VMAS;
	struct vm_area_struct *vma;

	for_each_vma_range(vmi, vma, ULONG_MAX) {
		if (unlikely(has_holes || (vma->vm_flags & VM_DONTCOPY)))
			digest = mix(mix(mix(digest, vma->vm_start), vma->vm_end ^ vma->vm_flags << 40),
				     (unsigned long)vma->vm_file + vma->vm_pgoff) | 1;
		if (!--left)
			break;
	}
	return digest;
}

/* A reference, or NULL. A pool's workers are forked from the same state, and get the same set. */
static const struct vmpin_hole_set *get_bequest(struct vmpin_space *parent, u64 digest)
{
	struct birth birth = { parent, vmpin_quota_pool(VMPIN_POOL_STATE) };
	unsigned long flags;

	birth.actor = vmpin_actor_of(current, parent->mm, birth.pool);
	if (!birth.actor)
		return NULL;
	spin_lock_irqsave(&parent->lock, flags);
	birth.inherited = vmpin_counted_get(parent->holes);
	digest = mix(mix(digest, parent->version), (unsigned long)birth.actor);
	spin_unlock_irqrestore(&parent->lock, flags);

	if (!parent->bequest || parent->bequest_digest != digest) {
		const struct vmpin_hole_set *old = parent->bequest;

		parent->bequest = build(&birth, parent->mm);
		parent->bequest_digest = digest;
		vmpin_counted_put_later(old);
	}
	vmpin_counted_put_later(birth.inherited);
	vmpin_counted_put(birth.actor);
	return vmpin_counted_get(parent->bequest);
}

void vmpin_hole_inherit(struct mm_struct *parent_mm, struct mm_struct *child_mm)
{
	struct vmpin_space *parent = vmpin_space_find(parent_mm), *child;
	bool unknown = parent && test_bit(VMPIN_PARTIAL_HOLES, &parent->partial);
	u64 digest = digest_mappings(parent_mm, parent && READ_ONCE(parent->holes));

	if (likely(!digest && !unknown))
		return;
	child = vmpin_space_make(child_mm, vmpin_quota_account(current_real_cred()));
	if (!child)
		return;
	if (unknown)
		set_bit(VMPIN_PARTIAL_HOLES, &child->partial);
	if (!digest)
		return;
	parent = vmpin_space_current();
	if (parent)
		WRITE_ONCE(child->holes, get_bequest(parent, digest));
	if (!child->holes || child->holes->partial)
		vmpin_space_dropped(child, VMPIN_PARTIAL_HOLES);
}

void vmpin_hole_erase(struct vmpin_space *space, unsigned long start, unsigned long end)
{
	const struct vmpin_hole_set *old = space->holes;
	const struct vmpin_range *first = vmpin_hole_set_find(old, start);

	lockdep_assert_held(&space->lock);
	if (!first || first->start >= end)
		return;
	WRITE_ONCE(space->holes, vmpin_hole_set_without(old, start, end));
	space->version++;
	if (!space->holes || space->holes->partial > old->partial)
		vmpin_space_dropped(space, VMPIN_PARTIAL_HOLES);
	vmpin_counted_put_later(old);
}

bool vmpin_hole_find(struct mm_struct *mm, unsigned long start, unsigned long end,
		     struct vmpin_range *hole)
{
	struct vmpin_space *space = vmpin_space_find(mm);
	const struct vmpin_range *first;
	unsigned long flags;
	bool found;

	if (!space || !READ_ONCE(space->holes))
		return false;
	spin_lock_irqsave(&space->lock, flags);
	first = vmpin_hole_set_find(space->holes, start);
	found = first && start < end && first->start < end;
	if (found)
		*hole = (struct vmpin_range){ first->start, first->end, vmpin_counted_get(first->value) };
	spin_unlock_irqrestore(&space->lock, flags);
	return found;
}

bool vmpin_hole_find_unmapped(struct mm_struct *mm, unsigned long addr, struct vmpin_range *hole)
{
	bool mapped = false;

	if (!vmpin_hole_find(mm, addr, addr + 1, hole))
		return false;
	if (mmap_read_trylock(mm)) {
		mapped = find_vma_intersection(mm, addr, addr + 1);
		mmap_read_unlock(mm);
	}
	if (mapped) {
		vmpin_counted_put(hole->value);
		*hole = (struct vmpin_range){};
	}
	return !mapped;
}
