// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the pin that a released page belongs to.
 *
 * A table of all frames would double the ledger. But a page knows its own index in its mapping, and
 * those of a pin count up. So pins are cut into pieces and found by index, and the noted frames
 * then tell apart those that had the same address.
 */
#include <linux/interval_tree.h>

#include "compat/mm.h"
#include "ledger/piece.h"
#include "mm/scan.h"

#define PIECE_PAGES	512
/* A larger pin leaves with these. */
#define MAX_FOLLOWED	(1UL << 18)
/* Pieces that one call may look at, and more for each of its pages. */
#define MAX_CANDIDATES	1024
#define MORE_A_PAGE	4
#define DRIVER_SHIFT	56

struct vmpin_pieces {
	struct list_head list;
	const struct vmpin_space *space;
	unsigned long key;
	enum vmpin_owner owner;
	unsigned int count, held, released;	/* pages */
	struct vmpin_frames_cursor end;		/* only for the thread that pins */
};

struct piece {
	struct interval_tree_node places;
	struct list_head node;
	struct vmpin_pieces *pin;
	unsigned int first;			/* its first page's number in the pin */
	unsigned int next;			/* the page that @cursor is at */
	struct vmpin_frames_cursor start, cursor;
	DECLARE_BITMAP(held, PIECE_PAGES);
};

static struct rb_root_cached all_pieces;
/* Where the latest page was found. The next is nearly always there too. */
static struct piece *latest;
static const struct vmpin_pieces *latest_pin;
static unsigned long node_released;
static DEFINE_SPINLOCK(pieces_lock);

/*
 * A driver releases only what it has pinned itself, so its number is part of a page's place. Before
 * 6.7 the indexes of huge pages overlap, but their frames count up just as well.
 */
static unsigned long place_of(unsigned int driver, struct page *page)
{
	unsigned long index = PageHuge(page) ? page_to_pfn(page) : vmpin_page_index(page);

	return (unsigned long)driver << DRIVER_SHIFT | (index & (BIT(DRIVER_SHIFT) - 1));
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
		INIT_LIST_HEAD(&pin->list);
		pin->space = space;
		pin->owner = owner;
		pin->key = key;
	}
	return pin;
}

/* The pin's last piece, taken out of the tree, if @place continues it and it has room. */
static struct piece *reopen(struct vmpin_pieces *pin, unsigned long place, unsigned int pages)
{
	struct piece *last = list_last_entry(&pin->list, struct piece, node);

	if (list_empty(&pin->list) || last->places.last + 1 != place ||
	    last->first + (place - last->places.start) != pin->count ||
	    place - last->places.start + pages > PIECE_PAGES)
		return NULL;
	interval_tree_remove(&last->places, &all_pieces);
	return last;
}

static int add_places(struct vmpin_pieces *pin, unsigned long place, unsigned int pages)
{
	struct piece *piece;
	unsigned long flags;

	spin_lock_irqsave(&pieces_lock, flags);
	piece = reopen(pin, place, pages);
	if (!piece) {
		piece = vmpin_quota_alloc(vmpin_quota_pool_of(pin), sizeof(*piece));
		if (!piece)
			goto unlock;
		*piece = (struct piece){
			.places.start = place,
			.pin = pin,
			.first = pin->count,
			.start = pin->end,
			.cursor = pin->end,
		};
		list_add_tail(&piece->node, &pin->list);
	}
	piece->places.last = place + pages - 1;
	bitmap_set(piece->held, place - piece->places.start, pages);
	interval_tree_insert(&piece->places, &all_pieces);
	pin->held += pages;
unlock:
	spin_unlock_irqrestore(&pieces_lock, flags);
	return piece ? 0 : -ENOMEM;
}

int vmpin_pieces_add(struct vmpin_pieces *pin, const struct vmpin_frames *frames,
		     unsigned int driver, struct page *const *pages, unsigned long count)
{
	unsigned long place, i, run;

	if (!pin->count)
		pin->end.chunk = frames->first;
	count = min_t(unsigned long, count, MAX_FOLLOWED - pin->count);
	for (i = 0; i < count; i += run) {
		place = place_of(driver, pages[i]);
		for (run = 1; run < min_t(unsigned long, count - i, PIECE_PAGES); run++)
			if (place_of(driver, pages[i + run]) != place + run ||
			    is_zero_pfn(page_to_pfn(pages[i])))
				break;
		/* The zero page is everyone's, and has no place. */
		if (!is_zero_pfn(page_to_pfn(pages[i])) && add_places(pin, place, run))
			return -ENOMEM;
		advance(&pin->end, run);
		WRITE_ONCE(pin->count, pin->count + run);
	}
	return READ_ONCE(pin->held) ? 0 : -ENODATA;
}

static void count_released(struct vmpin_pieces *pin, unsigned int pages)
{
	pin->held -= pages;
	pin->released += pages;
	node_released += pages;
}

static void drop(struct piece *piece)
{
	lockdep_assert_held(&pieces_lock);
	count_released(piece->pin, bitmap_weight(piece->held, PIECE_PAGES));
	interval_tree_remove(&piece->places, &all_pieces);
	list_del(&piece->node);
	if (latest == piece)
		latest = NULL;
	vmpin_quota_free(piece);
}

/* One page of a batch. */
struct release {
	const struct vmpin_page_batch *batch;
	unsigned long place, pfn;
	const struct vmpin_space *own;		/* the caller's, if it has pins */
	bool any_process;
	unsigned long candidates_left;
};

/* The file of a process that has ended is closed as it exits, or by a helper. */
static bool speaks_for(const struct release *page, const struct vmpin_space *space)
{
	return page->any_process || (page->own ? space == page->own : READ_ONCE(space->ended));
}

static bool holds(struct piece *piece, const struct release *page)
{
	unsigned long offset = page->place - piece->places.start, noted;

	if (offset >= PIECE_PAGES || !test_bit(offset, piece->held) || !speaks_for(page, piece->pin->space))
		return false;
	noted = frame_at(piece, offset);
	return noted == page->pfn || noted == VMPIN_NO_FRAME;
}

/* Several pins may hold a page, and nothing says which is meant. Drivers release whole pins. */
static unsigned int likelihood(const struct piece *piece, unsigned long place, unsigned long batch)
{
	unsigned int page = piece->first + place - piece->places.start;
	const struct vmpin_pieces *pin = piece->pin;

	if (pin == latest_pin)
		return 4;
	if (!page && pin->count == batch)
		return 3;
	if (!page || page == pin->count - 1)
		return 2;
	return pin->released ? 1 : 0;
}

static struct piece *find(struct release *page)
{
	struct interval_tree_node *node = interval_tree_iter_first(&all_pieces, page->place, page->place);
	unsigned int left = MAX_CANDIDATES, best_score = 0, score;
	struct piece *best = NULL, *piece;

	for (; node; node = interval_tree_iter_next(node, page->place, page->place)) {
		if (!left-- || !--page->candidates_left) {
			page->candidates_left = 0;
			break;
		}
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

static void release_page(struct release *page, vmpin_pieces_emptied emptied)
{
	unsigned long key = 0, flags;
	enum vmpin_owner owner;
	struct piece *piece;

	spin_lock_irqsave(&pieces_lock, flags);
	piece = latest && holds(latest, page) ? latest : find(page);
	if (piece) {
		__clear_bit(page->place - piece->places.start, piece->held);
		count_released(piece->pin, 1);
		latest = piece;
		latest_pin = piece->pin;
		owner = piece->pin->owner;
		key = piece->pin->held ? 0 : piece->pin->key;
		if (bitmap_empty(piece->held, PIECE_PAGES))
			drop(piece);
	}
	spin_unlock_irqrestore(&pieces_lock, flags);
	if (key)
		emptied(owner, key);
}

static bool has_pieces(unsigned int driver)
{
	unsigned long first = (unsigned long)driver << DRIVER_SHIFT, flags;
	bool found;

	/* A driver that gives a page back has seen its own pin of it. */
	if (data_race(RB_EMPTY_ROOT(&all_pieces.rb_root)))
		return false;
	spin_lock_irqsave(&pieces_lock, flags);
	found = interval_tree_iter_first(&all_pieces, first, first + BIT(DRIVER_SHIFT) - 1);
	spin_unlock_irqrestore(&pieces_lock, flags);
	return found;
}

void vmpin_pieces_release(const struct vmpin_page_batch *batch, vmpin_pieces_emptied emptied)
{
	struct release release = {
		batch, .candidates_left = MAX_CANDIDATES + MORE_A_PAGE * min(batch->count, MAX_FOLLOWED)
	};
	bool for_others = !in_task() || (current->flags & PF_KTHREAD);
	struct page *page;
	unsigned long i;

	release.own = for_others || !current->mm ? NULL : vmpin_space_find(current->mm);
	if (release.own && RB_EMPTY_ROOT(&release.own->pins.rb_root))
		release.own = NULL;
	for (i = 0; i < batch->count && (i % PIECE_PAGES || has_pieces(batch->driver)); i++) {
		page = batch->pages ? batch->pages[i] : pfn_to_page(page_to_pfn(batch->first) + i);
		if (!page)
			continue;
		release.place = place_of(batch->driver, page);
		release.pfn = page_to_pfn(page);
		/* Another process may have pinned a shared page too, and this one does not speak for it. */
		release.any_process = for_others || PageAnon(page);
		release_page(&release, emptied);
		if (!release.candidates_left) {
			vmpin_quota_detail_lost(vmpin_quota_account(current_real_cred()));
			return;
		}
	}
}

/* The frame of the first page that the pin holds. Drops its piece first, if it starts at @gone. */
static unsigned long first_frame(struct vmpin_pieces *pin, unsigned long gone)
{
	struct piece *piece;
	unsigned long pfn;

	spin_lock_irq(&pieces_lock);
	for (;;) {
		piece = list_first_entry_or_null(&pin->list, struct piece, node);
		pfn = piece ? frame_at(piece, find_first_bit(piece->held, PIECE_PAGES)) :
			      VMPIN_NO_FRAME;
		if (pfn == VMPIN_NO_FRAME || pfn != gone)
			break;
		drop(piece);
		gone = VMPIN_NO_FRAME;
	}
	spin_unlock_irq(&pieces_lock);
	return pfn;
}

unsigned long vmpin_pieces_verify(struct vmpin_pieces *pin, vmpin_pieces_emptied emptied)
{
	unsigned long pfn = VMPIN_NO_FRAME;

	/* The test can drop a page's last reference, so it is made without the lock. */
	do {
		cond_resched();
		pfn = first_frame(pin, pfn);
	} while (pfn != VMPIN_NO_FRAME && vmpin_scan_has_no_pin(pfn));
	if (READ_ONCE(pin->released) && !READ_ONCE(pin->held))
		emptied(pin->owner, pin->key);
	return READ_ONCE(pin->released);
}

void vmpin_pieces_free(struct vmpin_pieces *pin)
{
	struct piece *piece;
	unsigned long flags;

	if (!pin)
		return;
	do {
		spin_lock_irqsave(&pieces_lock, flags);
		piece = list_first_entry_or_null(&pin->list, struct piece, node);
		if (piece)
			drop(piece);
		else
			node_released -= pin->released;
		if (latest_pin == pin)
			latest_pin = NULL;
		spin_unlock_irqrestore(&pieces_lock, flags);
	} while (piece);
	vmpin_quota_free(pin);
}

unsigned long vmpin_pieces_node_released(void)
{
	return READ_ONCE(node_released);
}
