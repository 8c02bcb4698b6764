// SPDX-License-Identifier: GPL-2.0
/*
 * Track holes, the ranges that a child lacks. A fork gives the child copies of its parent's marks
 * and hidden pins, in constant time. A hole's origin is put together only when somebody asks.
 */
#include "base/counted.h"
#include "compat/mm.h"
#include "ledger/hole.h"
#include "ledger/mark.h"

#define LOOKUP_COST	100
#define ERASE_COST	2000

static void copy_generation(struct vmpin_generation *to, const struct vmpin_generation *from)
{
	*to = (struct vmpin_generation){
		.parent = vmpin_counted_get(from->parent),
		.marks = vmpin_ranges_copy(&from->marks),
		.pins = vmpin_ranges_copy(&from->pins),
		.holes = vmpin_ranges_copy(&from->holes),
		.pins_complete = from->pins_complete,
	};
}

void vmpin_hole_forget_all(struct vmpin_space *space)
{
	while (space->nr_generations) {
		struct vmpin_generation *generation = &space->generations[--space->nr_generations];

		vmpin_counted_put(generation->parent);
		vmpin_ranges_clear(&generation->marks);
		vmpin_ranges_clear(&generation->pins);
		vmpin_ranges_clear(&generation->holes);
	}
}

static void add_generation(struct vmpin_space *child, const struct vmpin_generation *generation)
{
	if (vmpin_ranges_empty(&generation->holes))
		return;
	if (!generation->parent || child->nr_generations == VMPIN_MAX_GENERATIONS) {
		vmpin_space_dropped(child, VMPIN_PARTIAL_HOLES);
		return;
	}
	copy_generation(&child->generations[child->nr_generations], generation);
	WRITE_ONCE(child->nr_generations, child->nr_generations + 1);
}

/* Return the bytes that the parent hides. Nothing can reach the child yet, so it needs no lock. */
static unsigned long hand_down(struct vmpin_space *parent, struct vmpin_space *child,
			       struct vmpin_pool *pool)
{
	struct vmpin_generation own = {};
	unsigned long flags, bytes, i;

	if (!vmpin_ranges_empty(&parent->marks))
		own.parent = vmpin_actor_of(current, parent->mm, pool);
	own.pins_complete = !vmpin_space_unrecorded_pages(parent->mm) &&
			    vmpin_space_complete(parent, VMPIN_PARTIAL_PINS) &&
			    !test_bit(VMPIN_PARTIAL_HIDDEN_PINS, &parent->partial);

	spin_lock_irqsave(&parent->lock, flags);
	own.marks = parent->marks;
	own.holes = parent->marks;
	own.pins = parent->hidden_pins;
	add_generation(child, &own);
	for (i = 0; i < parent->nr_generations; i++)
		add_generation(child, &parent->generations[i]);
	bytes = vmpin_ranges_bytes(&parent->marks);
	spin_unlock_irqrestore(&parent->lock, flags);

	if (test_bit(VMPIN_PARTIAL_HOLES, &parent->partial))
		set_bit(VMPIN_PARTIAL_HOLES, &child->partial);
	vmpin_counted_put(own.parent);
	return bytes;
}

/* Return the cost of the erasure, for a budget. */
static long erase(struct vmpin_space *space, unsigned int first_generation, unsigned long start,
		  unsigned long end)
{
	unsigned int i;
	long cost = 0;

	for (i = first_generation; i < space->nr_generations; i++) {
		struct vmpin_ranges *holes = &space->generations[i].holes;

		cost += LOOKUP_COST;
		if (!vmpin_ranges_first(holes, start, end))
			continue;
		cost += ERASE_COST;
		if (vmpin_ranges_erase(holes, vmpin_quota_pool(VMPIN_POOL_STATE), start, end))
			vmpin_space_dropped(space, VMPIN_PARTIAL_HOLES);
	}
	return cost;
}

void vmpin_hole_erase(struct vmpin_space *space, unsigned long start, unsigned long end)
{
	unsigned long flags;

	if (!vmpin_hole_any(space))
		return;
	spin_lock_irqsave(&space->lock, flags);
	erase(space, 0, start, end);
	spin_unlock_irqrestore(&space->lock, flags);
}

struct refill {
	struct vmpin_space *child;
	unsigned int first_inherited;
	struct vmpin_budget *budget;
};

/*
 * A child does not inherit a hole that its parent has since mapped over. If the budget ends first,
 * the remaining holes do no harm, because the child cannot fault where it has a mapping.
 */
static int erase_refilled(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	const struct refill *refill = context;

	vmpin_budget_spend(refill->budget,
			   erase(refill->child, refill->first_inherited, vma->vm_start, vma->vm_end));
	return 0;
}

void vmpin_hole_inherit(struct mm_struct *parent_mm, struct mm_struct *child_mm)
{
	struct vmpin_pool *pool = vmpin_quota_pool(VMPIN_POOL_STATE);
	struct vmpin_cursor cursor = VMPIN_CURSOR(parent_mm, 0);
	struct vmpin_budget budget = VMPIN_BUDGET;
	struct vmpin_space *parent, *child;
	unsigned long hidden = 0;
	bool synced;

	synced = !vmpin_mark_sync(&cursor, pool, &budget);
	parent = vmpin_space_find(parent_mm);
	if (synced && (!parent || (vmpin_ranges_empty(&parent->marks) && !vmpin_hole_any(parent) &&
				   !test_bit(VMPIN_PARTIAL_HOLES, &parent->partial) &&
				   !test_bit(VMPIN_PARTIAL_MARKS, &parent->partial))))
		return;
	child = vmpin_space_make(child_mm, pool->account);
	if (!child)
		return;
	if (parent)
		hidden = hand_down(parent, child, pool);
	child->expected_pages = parent_mm->total_vm - (hidden >> PAGE_SHIFT);
	if (vmpin_hole_any(parent)) {
		cursor.addr = 0;
		vmpin_vma_slice(&cursor, &budget, erase_refilled, &(struct refill){ child, !!hidden, &budget });
	}
}

/*
 * A fork may have had no time to compare the marks with all of the parent's mappings. The child's
 * size tells whether the marks were right. If they were wrong, sync them for the next child.
 */
void vmpin_hole_verify(struct mm_struct *child_mm)
{
	struct vmpin_space *child = vmpin_space_find(child_mm);

	if (!child || !child->expected_pages || child->expected_pages == READ_ONCE(child_mm->total_vm))
		return;
	vmpin_space_dropped(child, VMPIN_PARTIAL_HOLES);
	vmpin_mark_sync_soon(0, ULONG_MAX, true);
}

/* Find the first hole in [start, end), and return its generation. A nearer ancestor wins a tie. */
static const struct vmpin_generation *first_hole(const struct vmpin_space *space, unsigned long start,
						 unsigned long end, struct vmpin_range *hole)
{
	const struct vmpin_generation *found = NULL;
	const struct vmpin_range *first;
	unsigned int i;

	lockdep_assert_held(&space->lock);
	for (i = 0; i < space->nr_generations; i++) {
		first = vmpin_ranges_first(&space->generations[i].holes, start, end);
		if (!first)
			continue;
		*hole = (struct vmpin_range){ first->start, found ? min(first->end, end) : first->end };
		found = &space->generations[i];
		end = first->start;
	}
	return found;
}

bool vmpin_hole_overlaps(const struct vmpin_space *space, unsigned long start, unsigned long end)
{
	return first_hole(space, start, end, &(struct vmpin_range){});
}

unsigned long vmpin_hole_count(const struct vmpin_space *space)
{
	unsigned long count = 0, i;

	for (i = 0; i < space->nr_generations; i++)
		count += vmpin_ranges_count(&space->generations[i].holes);
	return count;
}

unsigned long vmpin_hole_count_in(const struct vmpin_space *space, unsigned long start,
				  unsigned long end)
{
	struct vmpin_range hole = { .end = start };
	unsigned long count = 0;

	while (count < VMPIN_MOST_COUNTED && first_hole(space, hole.end, end, &hole))
		count++;
	return count;
}

static void release_origin(const void *object)
{
	const struct vmpin_origin *origin = object;
	unsigned int i;

	vmpin_counted_put(origin->parent);
	vmpin_counted_put(origin->vma.file);
	vmpin_counted_put(origin->mark_site);
	for (i = 0; i < VMPIN_ORIGIN_PINS; i++)
		vmpin_counted_put(origin->pins[i].site);
}

static const struct vmpin_counted_ops origin_ops = { .release = release_origin };

static void add_pins(struct vmpin_origin *origin, const struct vmpin_ranges *pins)
{
	unsigned long start = origin->vma.start, end = origin->vma.end, covered = start;
	const struct vmpin_range *pin = NULL;

	while ((pin = vmpin_ranges_next(pins, start, end, pin))) {
		unsigned long reach = min(pin->end, end);

		if (origin->nr_pins == VMPIN_MOST_COUNTED) {
			origin->pins_complete = false;
			return;
		}
		if (origin->nr_pins < VMPIN_ORIGIN_PINS) {
			origin->pins[origin->nr_pins] = *(const struct vmpin_pin_facts *)pin->value;
			vmpin_counted_get(origin->pins[origin->nr_pins].site);
		}
		origin->nr_pins++;
		if (reach > covered)
			origin->pinned_bytes += reach - max(covered, pin->start);
		covered = max(covered, reach);
	}
}

static const struct vmpin_origin *make_origin(struct vmpin_space *space,
					      const struct vmpin_generation *generation,
					      unsigned long addr)
{
	const struct vmpin_range *range = vmpin_ranges_first(&generation->marks, addr, addr + 1);
	const struct vmpin_mark *mark = range->value;
	struct vmpin_origin *origin;

	/* An event or a query holds the origin, so their limits bound its memory. */
	origin = vmpin_counted_new(vmpin_quota_pool_of(space), sizeof(*origin), &origin_ops);
	if (!origin) {
		vmpin_space_dropped(space, VMPIN_PARTIAL_HOLES);
		return NULL;
	}
	origin->parent = vmpin_counted_get(generation->parent);
	origin->mark_site = vmpin_counted_get(mark->site);
	origin->marked = mark->advised;
	origin->described = mark->vma.flags;
	origin->vma = mark->vma;
	origin->vma.start = range->start;
	origin->vma.end = range->end;
	if (vmpin_counted_get(mark->vma.file))
		origin->vma.offset += range->start;
	origin->pins_complete = generation->pins_complete && mark->synced;
	add_pins(origin, &generation->pins);
	return origin;
}

bool vmpin_hole_find(struct mm_struct *mm, unsigned long start, unsigned long end,
		     struct vmpin_range *hole)
{
	struct vmpin_space *space = vmpin_space_find(mm);
	const struct vmpin_generation *generation;
	struct vmpin_range found = {};
	unsigned long flags;

	if (!vmpin_hole_any(space))
		return false;
	spin_lock_irqsave(&space->lock, flags);
	generation = first_hole(space, start, end, &found);
	if (generation)
		found.value = make_origin(space, generation, found.start);
	spin_unlock_irqrestore(&space->lock, flags);
	if (found.value)
		*hole = found;
	return found.value;
}

bool vmpin_hole_find_unmapped(struct mm_struct *mm, unsigned long addr, struct vmpin_range *hole)
{
	bool mapped = false;

	if (!vmpin_hole_find(mm, addr, addr + 1, hole))
		return false;
	if (mmap_read_trylock(mm)) {
		mapped = vmpin_find_vma(mm, addr, addr + 1);
		mmap_read_unlock(mm);
	}
	if (mapped) {
		vmpin_counted_put(hole->value);
		*hole = (struct vmpin_range){};
	}
	return !mapped;
}
