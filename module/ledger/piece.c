// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the pin that a released page belongs to.
 *
 * A table of all frames would double the ledger. But a page knows its own index in its mapping, and
 * those of a pin count up. So pins are cut into pieces and found by index, and the noted frames
 * then tell apart those that had the same address.
 */
#include <linux/interval_tree.h>

#include "base/bucket.h"
#include "base/budget.h"
#include "compat/mm.h"
#include "ledger/piece.h"
#include "mm/scan.h"

/* No piece crosses a multiple of this, so a page's place tells which shard has its piece. */
#define PIECE_PAGES	512
/* A pin with more pieces leaves with these. */
#define MAX_PIECES	512
#define DRIVER_SHIFT	56

#define PAGE_COST	20
#define PIECE_COST	600
#define RELEASE_COST	100

struct vmpin_pieces {
	struct piece *first, *last;		/* the list only grows, until the pin is freed */
	const struct vmpin_space *space;
	unsigned long key;
	enum vmpin_owner owner;
	unsigned int nr_pieces;
	unsigned long count, followed;		/* all its pages, and the first ones of those */
	unsigned long last_pfn;
	struct vmpin_frames_cursor end;		/* only for the thread that pins */
	atomic_t held, released;		/* of the pages that are followed */
	atomic_t emptied;
};

/* The lock of its shard guards a piece. It is in the shard's tree while it holds a page. */
struct piece {
	struct interval_tree_node places;
	struct piece *later;
	struct vmpin_pieces *pin;
	unsigned int first;			/* its first page's number in the pin */
	unsigned int next;			/* the page that @cursor is at */
	unsigned int nr_held;
	struct vmpin_frames_cursor start, cursor;
	DECLARE_BITMAP(held, PIECE_PAGES);
};

/* Processes have their buffers at different addresses, and so seldom meet in a shard. */
static struct shard {
	spinlock_t lock;			/* taken with interrupts off */
	struct rb_root_cached pieces;
	struct piece *latest;			/* the next page is nearly always there too */
} ____cacheline_aligned_in_smp shards[1024];

static DECLARE_BITMAP(drivers_that_pinned, 1 << (BITS_PER_LONG - DRIVER_SHIFT));
/* This pointer is only compared. */
static DEFINE_PER_CPU(const struct vmpin_pieces *, latest_pin);
static DEFINE_PER_CPU(long, node_released);

/*
 * A driver releases only what it has pinned itself, so its number is part of a page's place. Before
 * 6.7 the indexes of huge pages overlap, but their frames count up just as well.
 */
static unsigned long place_of(unsigned int driver, struct page *page)
{
	unsigned long index = PageHuge(page) ? page_to_pfn(page) : vmpin_page_index(page);

	return (unsigned long)driver << DRIVER_SHIFT | (index & (BIT(DRIVER_SHIFT) - 1));
}

static struct shard *shard_of(unsigned long place)
{
	return vmpin_bucket_of(shards, place / PIECE_PAGES);
}

/* Moves @cursor over @pages pages, and returns the last one's frame. */
static unsigned long advance(struct vmpin_frames_cursor *cursor, unsigned long pages)
{
	unsigned long pfn = VMPIN_UNNOTED, taken = 1;

	for (; pages; pages -= taken)
		taken = vmpin_frames_take(cursor, pages, &pfn);
	return pfn == VMPIN_UNNOTED || pfn == VMPIN_NO_FRAME ? VMPIN_NO_FRAME : pfn + taken - 1;
}

static unsigned long frame_at(struct piece *piece, unsigned int page)
{
	unsigned int from = piece->next;

	if (page < from) {
		piece->cursor = piece->start;
		from = 0;
	}
	piece->next = page + 1;
	return advance(&piece->cursor, piece->next - from);
}

struct vmpin_pieces *vmpin_pieces_new(struct vmpin_pool *pool, const struct vmpin_space *space,
				      enum vmpin_owner owner, unsigned long key)
{
	struct vmpin_pieces *pin = vmpin_quota_alloc(pool, sizeof(*pin));

	if (pin) {
		pin->space = space;
		pin->owner = owner;
		pin->key = key;
	}
	return pin;
}

static bool continues(const struct piece *piece, unsigned long place)
{
	return piece && place % PIECE_PAGES && piece->places.last + 1 == place &&
	       piece->first + (place - piece->places.start) == piece->pin->followed;
}

static struct piece *add_piece(struct vmpin_pieces *pin, unsigned long place)
{
	struct piece *piece = vmpin_quota_alloc(vmpin_quota_pool_of(pin), sizeof(*piece));
	struct piece **link = pin->last ? &pin->last->later : &pin->first;

	if (!piece)
		return NULL;
	piece->places.start = place;
	piece->pin = pin;
	piece->first = pin->followed;
	piece->start = pin->end;
	piece->cursor = pin->end;
	/* Pairs with for_each_piece(). */
	smp_store_release(link, piece);
	pin->last = piece;
	pin->nr_pieces++;
	return piece;
}

/* Pairs with add_piece(). */
#define next_piece(link) smp_load_acquire(link)
#define for_each_piece(piece, pin) \
	for (piece = next_piece(&(pin)->first); piece; piece = next_piece(&piece->later))

static int add_places(struct vmpin_pieces *pin, unsigned long place, unsigned int pages)
{
	struct piece *piece = continues(pin->last, place) ? pin->last : add_piece(pin, place);
	struct shard *shard = shard_of(place);
	unsigned long flags;

	if (!piece)
		return -ENOMEM;
	spin_lock_irqsave(&shard->lock, flags);
	if (piece->nr_held)
		interval_tree_remove(&piece->places, &shard->pieces);
	piece->places.last = place + pages - 1;
	piece->nr_held += pages;
	bitmap_set(piece->held, place - piece->places.start, pages);
	interval_tree_insert(&piece->places, &shard->pieces);
	atomic_add(pages, &pin->held);
	spin_unlock_irqrestore(&shard->lock, flags);
	return 0;
}

/* Counts the first pages that fit in one piece. */
static unsigned long measure_run(unsigned int driver, struct page *const *pages, unsigned long count)
{
	unsigned long place = place_of(driver, pages[0]), run = 1;

	count = min(count, PIECE_PAGES - place % PIECE_PAGES);
	while (run < count && place_of(driver, pages[run]) == place + run)
		run++;
	return run;
}

int vmpin_pieces_add(struct vmpin_pieces *pin, const struct vmpin_frames *frames,
		     unsigned int driver, struct page *const *pages, unsigned long count)
{
	struct vmpin_budget budget = VMPIN_BUDGET;
	bool follows = pin->followed == pin->count;
	unsigned long i, run;

	if (!test_bit(driver, drivers_that_pinned))
		set_bit(driver, drivers_that_pinned);
	if (!pin->count)
		pin->end.chunk = frames->first;
	WRITE_ONCE(pin->count, pin->count + count);
	WRITE_ONCE(pin->last_pfn, page_to_pfn(pages[count - 1]));
	for (i = 0; i < count && follows && pin->nr_pieces < MAX_PIECES; i += run) {
		/* The zero page is everyone's, and has no place. */
		bool placed = !is_zero_pfn(page_to_pfn(pages[i]));

		run = placed ? measure_run(driver, pages + i, count - i) : 1;
		if (placed && add_places(pin, place_of(driver, pages[i]), run))
			return -ENOMEM;
		advance(&pin->end, run);
		WRITE_ONCE(pin->followed, pin->followed + run);
		follows = vmpin_budget_spend(&budget, placed * PIECE_COST + run * PAGE_COST);
	}
	return atomic_read(&pin->held) ? 0 : -ENODATA;
}

static void count_released(struct shard *shard, struct piece *piece, unsigned int pages)
{
	lockdep_assert_held(&shard->lock);
	if (!pages)
		return;
	atomic_sub(pages, &piece->pin->held);
	atomic_add(pages, &piece->pin->released);
	this_cpu_add(node_released, pages);
	piece->nr_held -= pages;
	if (piece->nr_held)
		return;
	interval_tree_remove(&piece->places, &shard->pieces);
	if (shard->latest == piece)
		shard->latest = NULL;
}

static void drop(struct piece *piece)
{
	struct shard *shard = shard_of(piece->places.start);
	unsigned long flags;

	spin_lock_irqsave(&shard->lock, flags);
	bitmap_zero(piece->held, PIECE_PAGES);
	count_released(shard, piece, piece->nr_held);
	spin_unlock_irqrestore(&shard->lock, flags);
}

/* The work on one batch, and the page that it has reached. */
struct release {
	const struct vmpin_page_batch *batch;
	const struct vmpin_space *own;		/* the caller's, if it has pins */
	bool for_others;
	struct vmpin_budget budget;
	unsigned long position, place, pfn;
	bool any_process;
};

static struct page *page_in(const struct vmpin_page_batch *batch, unsigned long position)
{
	return batch->pages ? batch->pages[position] : pfn_to_page(page_to_pfn(batch->first) + position);
}

/* The file of a process that has ended is closed as it exits, or by a helper. */
static bool speaks_for(const struct release *page, const struct vmpin_space *space)
{
	return page->any_process || (page->own ? space == page->own : READ_ONCE(space->ended));
}

static bool holds(struct piece *piece, const struct release *page)
{
	unsigned long offset = page->place - piece->places.start, noted;

	if (offset >= PIECE_PAGES || !test_bit(offset, piece->held) ||
	    atomic_read(&piece->pin->emptied) || !speaks_for(page, piece->pin->space))
		return false;
	noted = frame_at(piece, offset);
	return noted == page->pfn || noted == VMPIN_NO_FRAME;
}

static unsigned long number_in_pin(const struct piece *piece, unsigned long place)
{
	return piece->first + place - piece->places.start;
}

/* Several pins may hold a page, and nothing says which is meant. Drivers release whole pins. */
static unsigned int likelihood(const struct piece *piece, unsigned long place, unsigned long batch)
{
	unsigned long page = number_in_pin(piece, place);
	const struct vmpin_pieces *pin = piece->pin;
	bool begun = atomic_read(&pin->released);

	if (begun && pin == this_cpu_read(latest_pin))
		return 4;
	if (!page && pin->count == batch)
		return 3;
	if (!page || page == pin->count - 1)
		return 2;
	return begun;
}

static struct piece *find(struct shard *shard, struct release *page)
{
	struct interval_tree_node *node = interval_tree_iter_first(&shard->pieces, page->place, page->place);
	unsigned int best_score = 0, score;
	struct piece *best = NULL, *piece;

	for (; node && vmpin_budget_spend(&page->budget, RELEASE_COST);
	     node = interval_tree_iter_next(node, page->place, page->place)) {
		piece = container_of(node, struct piece, places);
		score = likelihood(piece, page->place, page->batch->count);
		if (best && (score < best_score ||
			     (score == best_score && piece->pin->count >= best->pin->count)))
			continue;
		if (holds(piece, page)) {
			best = piece;
			best_score = score;
		}
	}
	return best;
}

/* A batch that has a pin's first page, and its last page at the right distance, has the whole pin. */
static bool has_whole_pin(const struct release *page, const struct piece *piece)
{
	const struct vmpin_pieces *pin = piece->pin;
	unsigned long last = page->position + READ_ONCE(pin->count) - 1;

	return !number_in_pin(piece, page->place) && !atomic_read(&pin->released) &&
	       last < page->batch->count && page_in(page->batch, last) &&
	       page_to_pfn(page_in(page->batch, last)) == READ_ONCE(pin->last_pfn);
}

/* Takes the page at the batch's position, or the whole pin that begins there. */
static void release_next(struct release *page, vmpin_pieces_emptied emptied)
{
	struct shard *shard = shard_of(page->place);
	struct vmpin_pieces *pin;
	unsigned long key = 0, flags;
	enum vmpin_owner owner;
	struct piece *piece;
	bool whole;

	spin_lock_irqsave(&shard->lock, flags);
	piece = shard->latest && holds(shard->latest, page) ? shard->latest : find(shard, page);
	if (piece) {
		pin = piece->pin;
		owner = pin->owner;
		whole = has_whole_pin(page, piece);
		page->position += whole ? pin->count - 1 : 0;
		shard->latest = piece;
		this_cpu_write(latest_pin, pin);
		__clear_bit(page->place - piece->places.start, piece->held);
		count_released(shard, piece, 1);
		if ((whole || !atomic_read(&pin->held)) && !atomic_xchg(&pin->emptied, true))
			key = pin->key;
	}
	spin_unlock_irqrestore(&shard->lock, flags);
	if (key)
		emptied(owner, key);
}

void vmpin_pieces_release(const struct vmpin_page_batch *batch, vmpin_pieces_emptied emptied)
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
		release.place = place_of(batch->driver, page);
		release.pfn = page_to_pfn(page);
		/* Another process may have pinned a shared page too, and this one does not speak for it. */
		release.any_process = release.for_others || PageAnon(page);
		release_next(&release, emptied);
	}
}

/* Returns the frame of the first page that the piece holds, or VMPIN_UNNOTED if it holds none. */
static unsigned long first_frame(struct piece *piece)
{
	struct shard *shard = shard_of(piece->places.start);
	unsigned long pfn = VMPIN_UNNOTED;

	spin_lock_irq(&shard->lock);
	if (piece->nr_held)
		pfn = frame_at(piece, find_first_bit(piece->held, PIECE_PAGES));
	spin_unlock_irq(&shard->lock);
	return pfn;
}

unsigned long vmpin_pieces_verify(struct vmpin_pieces *pin, vmpin_pieces_emptied emptied)
{
	bool earlier_gone = false;
	struct piece *piece;
	unsigned long pfn;

	for_each_piece(piece, pin) {
		pfn = first_frame(piece);
		if (pfn == VMPIN_UNNOTED)
			continue;
		/* This test can drop a page's last reference, so it is made without the lock. */
		if (pfn == VMPIN_NO_FRAME ? !earlier_gone : !vmpin_scan_has_no_pin(pfn))
			break;
		/* The pages whose frames are not known go with the pages before them. */
		earlier_gone = true;
		drop(piece);
	}
	if (atomic_read(&pin->released) && !atomic_read(&pin->held) && !atomic_xchg(&pin->emptied, true))
		emptied(pin->owner, pin->key);
	return atomic_read(&pin->released);
}

void vmpin_pieces_free(struct vmpin_pieces *pin)
{
	struct piece *piece, *later;

	if (!pin)
		return;
	for (piece = pin->first; piece; piece = later) {
		later = piece->later;
		drop(piece);
		vmpin_quota_free(piece);
	}
	this_cpu_sub(node_released, atomic_read(&pin->released));
	vmpin_quota_free(pin);
}

long vmpin_pieces_node_released(void)
{
	long pages = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		pages += READ_ONCE(per_cpu(node_released, cpu));
	return pages;
}

void __init vmpin_pieces_init(void)
{
	vmpin_bucket_init_all(shards);
}
