// SPDX-License-Identifier: GPL-2.0
#include "model/pins.h"

#include <stdlib.h>
#include <string.h>

#include "lib/arena.h"
#include "model/owner.h"
#include "model/pin_index.h"

#define MAX_HOLE_PINS 4

struct extent {
	uint64_t start, end;
};

struct extents {
	struct extent *items;		/* sorted and disjoint */
	size_t count, capacity;
};

/* A piece is a scanned range that the ledger's pins cover either wholly or not at all. */
struct piece {
	struct pinned_range range;
	bool recorded;
};

struct pieces {
	struct piece *items;
	size_t count, capacity;
};

static struct extent pages_of(const struct pin *pin, uint64_t unit)
{
	return (struct extent){
		pin->start & ~(unit - 1), (pin->start + pin->length + unit - 1) & ~(unit - 1)
	};
}

static void extents_add(struct extents *extents, struct extent next)
{
	while (extents->count && extents->items[extents->count - 1].end >= next.start) {
		const struct extent *last = &extents->items[--extents->count];

		next = (struct extent){ min64(last->start, next.start),
					max64(last->end, next.end) };
	}
	*arena_add(extents) = next;
}

static uint64_t extents_size(const struct extents *extents)
{
	uint64_t size = 0;

	array_for_each(extent, extents)
		size += extent->end - extent->start;
	return size;
}

/* Returns the end of the longest range from @start that @extents covers wholly or not at all. */
static uint64_t next_piece(const struct extents *extents, uint64_t start, uint64_t end,
			   bool *covered)
{
	size_t low = partition_point(i, extents->count, extents->items[i].end <= start);

	*covered = low < extents->count && extents->items[low].start <= start;
	if (low == extents->count)
		return end;
	return min64(end, *covered ? extents->items[low].end : extents->items[low].start);
}

/* Returns the huge page size of the pin's mapping, or else the size of a transparent huge page. */
static uint64_t huge_unit(const struct process *process, const struct pin *pin, uint64_t page_size)
{
	const struct mapping *mapping = mappings_find(&process->maps, pin->start);

	return mapping && mapping->huge_page_size ? mapping->huge_page_size :
						    page_size / sizeof(uint64_t) * page_size;
}

/* Returns the pages that the pins cover. With @huge, rounds to huge pages, as the scan does. */
static struct extents explained(const struct process *process, uint64_t page_size, bool huge)
{
	struct extents extents = {};

	array_for_each(pin, &process->pins)
		extents_add(&extents,
			    pages_of(pin, huge ? huge_unit(process, pin, page_size) : page_size));
	return extents;
}

/* Returns how much more than its pages a pin may add to VmPin; negative if VmPin omits the pin. */
static uint64_t overcharge(const struct process *process, const struct pin *pin, uint64_t page_size)
{
	const struct extent pages = pages_of(pin, page_size);
	const struct extent huge = pages_of(pin, huge_unit(process, pin, page_size));
	const struct owner *owner = owner_named(pin->owner);
	uint64_t size = pages.end - pages.start;

	if (!pin->time.known)
		return 0;
	if (owner->name && !owner->in_vm_pin)
		return -size;
	return owner->charges_huge_pages ? huge.end - huge.start - size : 0;
}

uint64_t pins_unexplained(const struct process *process, uint64_t page_size)
{
	const struct usage *usage = &process->usage;
	uint64_t known = usage->pin_bytes.value + usage->peer_bytes.value;

	/* Without the list of pins, the rounding by owners other than RDMA cannot be computed. */
	if (!process->pins.count && usage->pins_complete && usage->pins.value > usage->rdma_pins.value)
		return 0;
	array_for_each(pin, &process->pins)
		known += overcharge(process, pin, page_size);
	return usage->vm_pin.value - min64(usage->vm_pin.value, (int64_t)known > 0 ? known : 0);
}

/* Splits the scanned ranges where the ledger's pins begin or end. The caller frees .items. */
static struct pieces cut_scan(const struct process *process, uint64_t page_size)
{
	const struct extents small = explained(process, page_size, false);
	const struct extents huge = explained(process, page_size, true);
	struct pieces pieces = {};

	array_for_each(range, &process->pinned) {
		bool whole = range->flags & VMPIN_PINNED_UPPER_BOUND;

		for (uint64_t start = range->start, end; start < range->end; start = end) {
			struct piece *piece = array_add(&pieces);

			end = next_piece(whole ? &huge : &small, start, range->end,
					 &piece->recorded);
			piece->range = (struct pinned_range){ start, end, range->flags };
		}
	}
	return pieces;
}

void pins_claim_shared(struct process *process, uint64_t page_size)
{
	const struct pieces pieces = cut_scan(process, page_size);

	process->pinned.count = 0;
	array_for_each(piece, &pieces) {
		if (piece->recorded)
			piece->range.flags &= ~VMPIN_PINNED_SHARED;
		*arena_add(&process->pinned) = piece->range;
	}
	free(pieces.items);
}

static int compare_pins(const void *a, const void *b)
{
	const struct pin *first = a, *second = b;

	return compare64(first->start, second->start) ?:
	       compare64(first->time.value, second->time.value);
}

static struct pins find_unknown(const struct process *process, uint64_t page_size)
{
	const struct pieces pieces = cut_scan(process, page_size);
	struct pins unknown = {};

	array_for_each(piece, &pieces)
		if (!piece->recorded)
			*arena_add(&unknown) = (struct pin){
				.start = piece->range.start,
				.length = piece->range.end - piece->range.start,
				.owner = "unknown",
				.scan_flags = piece->range.flags,
			};
	free(pieces.items);
	return unknown;
}

/* Returns whether VmPin exceeds all other known pins, so that it may count the shared pages. */
static bool may_pin_shared(const struct process *process, const struct pins *unknown,
			   uint64_t page_size)
{
	struct pin_totals totals = pins_total(&process->pins, page_size);
	uint64_t accounted = totals.chargeable + process->usage.peer_bytes.value;

	/* If the ledger is complete, the excess comes from huge pages that were charged whole. */
	if (totals.overcharged && process->usage.pins_complete)
		return false;
	array_for_each(pin, unknown)
		if (!(pin->scan_flags & VMPIN_PINNED_SHARED))
			accounted += pin->scan_flags ? page_size : pin->length;
	return process->usage.vm_pin.value > accounted;
}

uint64_t pins_add_unknown(struct process *process, uint64_t page_size)
{
	const struct pins unknown = find_unknown(process, page_size);
	bool with_shared = may_pin_shared(process, &unknown, page_size);
	uint64_t left_out = 0;

	array_for_each(pin, &unknown)
		if ((pin->scan_flags & VMPIN_PINNED_SHARED) && !with_shared)
			left_out += pin->length;
		else
			*arena_add(&process->pins) = *pin;
	if (unknown.count)
		array_sort(process->pins.items, process->pins.count, sizeof(struct pin),
			   compare_pins);
	return left_out;
}

struct pin_totals pins_total(const struct pins *pins, uint64_t page_size)
{
	struct pin_totals totals = { .count = pins->count };
	uint64_t live_bytes = 0, repeated = 0;
	struct extents live = {};

	array_for_each(pin, pins) {
		const struct owner *owner = owner_named(pin->owner);
		struct extent pages = pages_of(pin, page_size);
		uint64_t size = pages.end - pages.start;

		if (!pin->time.known) {
			totals.unknown += size;
			continue;
		}
		totals.recorded += size;
		totals.released += pin->released_pages * page_size;
		totals.chargeable += owner->in_vm_pin || !owner->name ? size : 0;
		totals.overcharged |= size && owner->charges_huge_pages;
		totals.stale += (pin->replaced_pages + pin->unmapped_pages) * page_size;
		repeated += pin->repeated_pages * page_size;
		if (pin->state == VMPIN_PIN_STALE || pin->state == VMPIN_PIN_ORPHANED)
			continue;
		live_bytes += size;
		extents_add(&live, pages);
	}
	/* The module finds repeats only among its stored pfns. Live pins' addresses show more. */
	totals.distinct = totals.recorded -
			  min64(totals.recorded, max64(repeated, live_bytes - extents_size(&live)));
	return totals;
}

uint64_t pins_held(const struct pins *pins, uint64_t page_size)
{
	const struct pin_totals totals = pins_total(pins, page_size);

	return totals.recorded - min64(totals.released, totals.recorded);
}

/* Indexes a process's pins and loaded files, for the look-ups of each VM_DONTCOPY range. */
struct lookup {
	struct pin_index pins;
	struct extents registered;
	struct mappings objects;	/* sorted by inode and device */
};

static int compare_files(const void *a, const void *b)
{
	const struct mapping *first = a, *second = b;

	return compare64(first->inode, second->inode) ?: compare64(first->device, second->device);
}

static struct lookup lookup_of(const struct process *process)
{
	struct lookup lookup = { .pins = pin_index_of(&process->pins) };

	array_for_each(pin, &process->pins)
		extents_add(&lookup.registered, pages_of(pin, 1));
	array_for_each(code, &process->image.code)
		*arena_add(&lookup.objects) = *code;
	array_sort(lookup.objects.items, lookup.objects.count, sizeof(struct mapping),
		   compare_files);
	return lookup;
}

static void attach_pins(struct hole *hole, const struct lookup *lookup, bool complete)
{
	const struct pin *pin = NULL;
	uint64_t bytes = 0;
	bool covered;

	while (hole->pins.count < MAX_HOLE_PINS &&
	       (pin = pin_index_next(&lookup->pins, pin, hole->start, hole->end)))
		*arena_add(&hole->pins) = *pin;
	if (!complete)
		return;
	for (uint64_t start = hole->start, end; start < hole->end; start = end) {
		end = next_piece(&lookup->registered, start, hole->end, &covered);
		bytes += covered ? end - start : 0;
	}
	hole->pin_count = known(pin_index_count(&lookup->pins, hole->start, hole->end));
	hole->pinned_bytes = known(bytes);
}

static bool is_object(const struct lookup *lookup, const struct mapping *mapping)
{
	return mapping->inode && lookup->objects.count &&
	       bsearch(mapping, lookup->objects.items, lookup->objects.count, sizeof(*mapping),
		       compare_files);
}

void pins_find_hidden(struct process *process)
{
	struct lookup lookup = {};
	size_t next_mark = 0;

	array_for_each(mapping, &process->maps) {
		uint64_t start = mapping->start;

		/* The kernel merges adjacent marked ranges, so split the mapping at each mark. */
		while ((mapping->flags & VMPIN_VM(DONTCOPY)) && start < mapping->end) {
			struct hole *hole = arena_add(&process->hidden);
			const struct mark *mark = NULL;

			if (!lookup.pins.leaves)
				lookup = lookup_of(process);
			while (next_mark < process->marks.count &&
			       process->marks.items[next_mark].end <= start)
				next_mark++;
			if (next_mark < process->marks.count)
				mark = &process->marks.items[next_mark];

			hole->parent = &process->actor;
			hole->mapping = mapping;
			hole->in_object = is_object(&lookup, mapping);
			hole->start = start;
			hole->marked = mark && mark->start <= start;
			hole->mark_site = hole->marked ? mark->site : NULL;
			hole->end = mapping->end;
			if (mark)
				hole->end = min64(hole->end,
						  hole->marked ? mark->end : mark->start);
			attach_pins(hole, &lookup, process->usage.pins_complete);
			start = hole->end;
		}
	}
}
