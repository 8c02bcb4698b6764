// SPDX-License-Identifier: GPL-2.0
/*
 * Find the pin that a released page belongs to. A table of all pfns would double the ledger. But a
 * page knows its index in its mapping, and a pin's indexes count up. So pins are cut into extents,
 * which are found by index. The saved pfns then tell apart the pins that had the same address.
 */
#include <linux/interval_tree.h>

#include "base/bucket.h"
#include "base/budget.h"
#include "compat/mm.h"
#include "ledger/held_pages.h"
#include "mm/scan.h"

/* No extent crosses a multiple of this, so a page's slot tells which shard has its extent. */
#define EXTENT_PAGES	512
/* Pages past this many extents are not followed, and leave the ledger with the earlier pages. */
#define MAX_EXTENTS	512
#define DRIVER_SHIFT	56

#define PAGE_COST	20
#define EXTENT_COST	600
#define RELEASE_COST	100

struct vmpin_held_pages {
	struct extent *first, *last;		/* the list only grows, until the pin is freed */
	const struct vmpin_space *space;
	unsigned long key;
	enum vmpin_owner owner;
	unsigned int nr_extents;
	unsigned long count, followed;		/* all pages, and those that have extents */
	unsigned long last_pfn;
	struct vmpin_pfns_cursor end;		/* only the pinning thread uses this cursor */
	atomic_t held, released;		/* counts of the followed pages */
	atomic_t emptied;
};

/* An extent is in its shard's tree while it holds a page. The shard's lock guards the extent. */
struct extent {
	struct interval_tree_node slots;
	struct extent *later;
	struct vmpin_held_pages *pin;
	unsigned int first;			/* the number of the first page in the pin */
	unsigned int next;			/* the page that @cursor is at */
	unsigned int nr_held;
	struct vmpin_pfns_cursor start, cursor;
	DECLARE_BITMAP(held, EXTENT_PAGES);
};

/* Processes have their buffers at different addresses, so they seldom share a shard. */
static struct shard {
	spinlock_t lock;			/* taken with interrupts off */
	struct rb_root_cached extents;
	struct extent *latest;			/* the next page is nearly always in this extent */
} ____cacheline_aligned_in_smp shards[1024];

static DECLARE_BITMAP(drivers_that_pinned, 1 << (BITS_PER_LONG - DRIVER_SHIFT));
/* This pointer is only compared. */
static DEFINE_PER_CPU(const struct vmpin_held_pages *, latest_pin);
static DEFINE_PER_CPU(long, node_released);

/*
 * A slot is a page's index plus the driver's number, since a driver releases only its own pins.
 * Before 6.7 the indexes of huge pages overlap, so use their pfns, which count up just as well.
 */
static __always_inline unsigned long slot_of(unsigned int driver, struct page *page)
{
	unsigned long index = !PageCompound(page) ? vmpin_small_page_index(page) :
			      PageHuge(page) ? page_to_pfn(page) : vmpin_page_index(page);

	return (unsigned long)driver << DRIVER_SHIFT | (index & (BIT(DRIVER_SHIFT) - 1));
}

static struct shard *shard_of(unsigned long slot)
{
	return vmpin_bucket_of(shards, slot / EXTENT_PAGES);
}

static unsigned long pfn_at(struct extent *extent, unsigned int page)
{
	unsigned long pfn;

	if (page < extent->next) {
		extent->cursor = extent->start;
		extent->next = 0;
	}
	if (page > extent->next)
		vmpin_pfns_skip(&extent->cursor, page - extent->next);
	extent->next = page + 1;
	vmpin_pfns_next_run(&extent->cursor, 1, &pfn);
	return pfn == VMPIN_UNSAVED_PFN ? VMPIN_NO_PFN : pfn;
}

struct vmpin_held_pages *vmpin_held_pages_new(struct vmpin_pool *pool,
					      const struct vmpin_space *space,
					      enum vmpin_owner owner, unsigned long key)
{
	struct vmpin_held_pages *pin = vmpin_quota_alloc(pool, sizeof(*pin));

	if (pin) {
		pin->space = space;
		pin->owner = owner;
		pin->key = key;
	}
	return pin;
}

static bool continues(const struct extent *extent, unsigned long slot)
{
	return extent && slot % EXTENT_PAGES && extent->slots.last + 1 == slot &&
	       extent->first + (slot - extent->slots.start) == extent->pin->followed;
}

static struct extent *add_extent(struct vmpin_held_pages *pin, unsigned long slot)
{
	struct extent *extent = vmpin_quota_alloc(vmpin_quota_pool_of(pin), sizeof(*extent));
	struct extent **link = pin->last ? &pin->last->later : &pin->first;

	if (!extent)
		return NULL;
	extent->slots.start = slot;
	extent->pin = pin;
	extent->first = pin->followed;
	extent->start = pin->end;
	extent->cursor = pin->end;
	/* Pairs with for_each_extent(). */
	smp_store_release(link, extent);
	pin->last = extent;
	pin->nr_extents++;
	return extent;
}

/* Pairs with add_extent(). */
#define next_extent(link) smp_load_acquire(link)
#define for_each_extent(extent, pin) \
	for (extent = next_extent(&(pin)->first); extent; extent = next_extent(&extent->later))

static int add_slots(struct vmpin_held_pages *pin, unsigned long slot, unsigned int pages)
{
	struct extent *extent = continues(pin->last, slot) ? pin->last : add_extent(pin, slot);
	struct shard *shard = shard_of(slot);
	unsigned long flags;

	if (!extent)
		return -ENOMEM;
	spin_lock_irqsave(&shard->lock, flags);
	if (extent->nr_held)
		interval_tree_remove(&extent->slots, &shard->extents);
	extent->slots.last = slot + pages - 1;
	extent->nr_held += pages;
	bitmap_set(extent->held, slot - extent->slots.start, pages);
	interval_tree_insert(&extent->slots, &shard->extents);
	atomic_add(pages, &pin->held);
	spin_unlock_irqrestore(&shard->lock, flags);
	return 0;
}

/* Count the first pages that fit in one extent. */
static unsigned long measure_run(unsigned int driver, struct page *const *pages, unsigned long count)
{
	unsigned long slot = slot_of(driver, pages[0]), run = 1;

	count = min(count, EXTENT_PAGES - slot % EXTENT_PAGES);
	while (run < count && slot_of(driver, pages[run]) == slot + run)
		run++;
	return run;
}

int vmpin_held_pages_add(struct vmpin_held_pages *pin, const struct vmpin_pfns *pfns,
			 unsigned int driver, struct page *const *pages, unsigned long count)
{
	struct vmpin_budget budget = VMPIN_BUDGET;
	bool follows = pin->followed == pin->count;
	unsigned long i, run;

	if (!test_bit(driver, drivers_that_pinned))
		set_bit(driver, drivers_that_pinned);
	if (!pin->count)
		pin->end.chunk = pfns->first;
	WRITE_ONCE(pin->count, pin->count + count);
	WRITE_ONCE(pin->last_pfn, page_to_pfn(pages[count - 1]));
	for (i = 0; i < count && follows && pin->nr_extents < MAX_EXTENTS; i += run) {
		/* The zero page belongs to everyone, and has no slot. */
		bool has_slot = !is_zero_pfn(page_to_pfn(pages[i]));

		run = has_slot ? measure_run(driver, pages + i, count - i) : 1;
		if (has_slot && add_slots(pin, slot_of(driver, pages[i]), run))
			return -ENOMEM;
		vmpin_pfns_skip(&pin->end, run);
		WRITE_ONCE(pin->followed, pin->followed + run);
		follows = vmpin_budget_spend(&budget, has_slot * EXTENT_COST + run * PAGE_COST);
	}
	return atomic_read(&pin->held) ? 0 : -ENODATA;
}

static void count_released(struct shard *shard, struct extent *extent, unsigned int pages)
{
	lockdep_assert_held(&shard->lock);
	if (!pages)
		return;
	atomic_sub(pages, &extent->pin->held);
	atomic_add(pages, &extent->pin->released);
	this_cpu_add(node_released, pages);
	extent->nr_held -= pages;
	if (extent->nr_held)
		return;
	interval_tree_remove(&extent->slots, &shard->extents);
	if (shard->latest == extent)
		shard->latest = NULL;
}

static void drop(struct extent *extent)
{
	struct shard *shard = shard_of(extent->slots.start);
	unsigned long flags;

	spin_lock_irqsave(&shard->lock, flags);
	bitmap_zero(extent->held, EXTENT_PAGES);
	count_released(shard, extent, extent->nr_held);
	spin_unlock_irqrestore(&shard->lock, flags);
}

/* The state of one batch's release, with the page that is being looked up. */
struct release {
	const struct vmpin_page_batch *batch;
	const struct vmpin_space *own;		/* the caller's space, if it has pins */
	bool for_others;
	struct vmpin_budget budget;
	unsigned long position, slot, pfn;
	bool any_process;
};

static struct page *page_in(const struct vmpin_page_batch *batch, unsigned long position)
{
	return batch->pages ? batch->pages[position] : pfn_to_page(page_to_pfn(batch->first) + position);
}

/* A caller without pins of its own may be closing the files of a process that has ended. */
static bool may_release_for(const struct release *page, const struct vmpin_space *space)
{
	return page->any_process || (page->own ? space == page->own : READ_ONCE(space->ended));
}

static bool holds(struct extent *extent, const struct release *page)
{
	unsigned long offset = page->slot - extent->slots.start, noted;

	if (offset >= EXTENT_PAGES || !test_bit(offset, extent->held) ||
	    atomic_read(&extent->pin->emptied) || !may_release_for(page, extent->pin->space))
		return false;
	noted = pfn_at(extent, offset);
	return noted == page->pfn || noted == VMPIN_NO_PFN;
}

static unsigned long number_in_pin(const struct extent *extent, unsigned long slot)
{
	return extent->first + slot - extent->slots.start;
}

/* Several pins may hold a page. Score how likely each is meant, as drivers release whole pins. */
static unsigned int likelihood(const struct extent *extent, unsigned long slot, unsigned long batch)
{
	unsigned long page = number_in_pin(extent, slot);
	const struct vmpin_held_pages *pin = extent->pin;
	bool begun = atomic_read(&pin->released);

	if (begun && pin == this_cpu_read(latest_pin))
		return 4;
	if (!page && pin->count == batch)
		return 3;
	if (!page || page == pin->count - 1)
		return 2;
	return begun;
}

static struct extent *find(struct shard *shard, struct release *page)
{
	struct interval_tree_node *node;
	unsigned int best_score = 0, score;
	struct extent *best = NULL, *extent;

	node = interval_tree_iter_first(&shard->extents, page->slot, page->slot);
	for (; node && vmpin_budget_spend(&page->budget, RELEASE_COST);
	     node = interval_tree_iter_next(node, page->slot, page->slot)) {
		extent = container_of(node, struct extent, slots);
		score = likelihood(extent, page->slot, page->batch->count);
		if (best && (score < best_score ||
			     (score == best_score && extent->pin->count >= best->pin->count)))
			continue;
		if (holds(extent, page)) {
			best = extent;
			best_score = score;
		}
	}
	return best;
}

/* A batch has a whole pin if it has the pin's first and last page, at the right distance. */
static bool has_whole_pin(const struct release *page, const struct extent *extent)
{
	const struct vmpin_held_pages *pin = extent->pin;
	unsigned long last = page->position + READ_ONCE(pin->count) - 1;

	return !number_in_pin(extent, page->slot) && !atomic_read(&pin->released) &&
	       last < page->batch->count && page_in(page->batch, last) &&
	       page_to_pfn(page_in(page->batch, last)) == READ_ONCE(pin->last_pfn);
}

/* Release the page at the batch's position, or the whole pin that begins there. */
static void release_next(struct release *page, vmpin_pin_emptied emptied)
{
	struct shard *shard = shard_of(page->slot);
	struct vmpin_held_pages *pin;
	unsigned long key = 0, flags;
	enum vmpin_owner owner;
	struct extent *extent;
	bool whole;

	spin_lock_irqsave(&shard->lock, flags);
	extent = shard->latest && holds(shard->latest, page) ? shard->latest : find(shard, page);
	if (extent) {
		pin = extent->pin;
		owner = pin->owner;
		whole = has_whole_pin(page, extent);
		page->position += whole ? pin->count - 1 : 0;
		shard->latest = extent;
		this_cpu_write(latest_pin, pin);
		__clear_bit(page->slot - extent->slots.start, extent->held);
		count_released(shard, extent, 1);
		if ((whole || !atomic_read(&pin->held)) && !atomic_xchg(&pin->emptied, true))
			key = pin->key;
	}
	spin_unlock_irqrestore(&shard->lock, flags);
	if (key)
		emptied(owner, key);
}

void vmpin_held_pages_release(const struct vmpin_page_batch *batch, vmpin_pin_emptied emptied)
{
	struct release release = {
		batch, .for_others = !in_task() || (current->flags & PF_KTHREAD), .budget = VMPIN_BUDGET
	};
	struct page *page;

	if (!test_bit(batch->driver, drivers_that_pinned))
		return;
	release.own = release.for_others || !current->mm ? NULL : vmpin_space_find(current->mm);
	if (release.own && RB_EMPTY_ROOT(&release.own->pins.rb_root))
		release.own = NULL;
	for (; release.position < batch->count; release.position++) {
		/* A query finds out later that the remaining pages have gone. */
		if (!vmpin_budget_spend(&release.budget, RELEASE_COST))
			return;
		page = page_in(batch, release.position);
		if (!page)
			continue;
		release.slot = slot_of(batch->driver, page);
		release.pfn = page_to_pfn(page);
		/* Another process may have pinned a shared page too, and must keep its pin. */
		release.any_process = release.for_others || PageAnon(page);
		release_next(&release, emptied);
	}
}

/* Return the pfn of the extent's first held page, or VMPIN_UNSAVED_PFN if no page is held. */
static unsigned long first_held_pfn(struct extent *extent)
{
	struct shard *shard = shard_of(extent->slots.start);
	unsigned long pfn = VMPIN_UNSAVED_PFN;

	spin_lock_irq(&shard->lock);
	if (extent->nr_held)
		pfn = pfn_at(extent, find_first_bit(extent->held, EXTENT_PAGES));
	spin_unlock_irq(&shard->lock);
	return pfn;
}

unsigned long vmpin_held_pages_verify(struct vmpin_held_pages *pin, vmpin_pin_emptied emptied)
{
	bool earlier_gone = false;
	struct extent *extent;
	unsigned long pfn;

	for_each_extent(extent, pin) {
		pfn = first_held_pfn(extent);
		if (pfn == VMPIN_UNSAVED_PFN)
			continue;
		/* This test can drop a page's last reference, so it runs without the lock. */
		if (pfn == VMPIN_NO_PFN ? !earlier_gone : !vmpin_scan_has_no_pin(pfn))
			break;
		/* Pages with unknown pfns count as released once the pages before them are. */
		earlier_gone = true;
		drop(extent);
	}
	if (atomic_read(&pin->released) && !atomic_read(&pin->held) && !atomic_xchg(&pin->emptied, true))
		emptied(pin->owner, pin->key);
	return atomic_read(&pin->released);
}

void vmpin_held_pages_free(struct vmpin_held_pages *pin)
{
	struct extent *extent, *later;

	if (!pin)
		return;
	for (extent = pin->first; extent; extent = later) {
		later = extent->later;
		drop(extent);
		vmpin_quota_free(extent);
	}
	this_cpu_sub(node_released, atomic_read(&pin->released));
	vmpin_quota_free(pin);
}

long vmpin_held_pages_node_released(void)
{
	long pages = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		pages += READ_ONCE(per_cpu(node_released, cpu));
	return pages;
}

void __init vmpin_held_pages_init(void)
{
	vmpin_bucket_init_all(shards);
}
