// SPDX-License-Identifier: GPL-2.0
/* Keep the ledger of long-term pins, indexed by address in each space and by key for release. */
#include <linux/interval_tree.h>
#include <linux/refcount.h>
#include <linux/sched/signal.h>

#include "base/bucket.h"
#include "base/counted.h"
#include "ledger/history.h"
#include "ledger/orphan.h"
#include "ledger/pin.h"
#include "mm/scan.h"

#define HIDE_COST	1500
#define SKIP_COST	40

struct vmpin_pin {
	struct interval_tree_node span;
	struct rb_node by_key;
	unsigned long key;
	struct vmpin_space *space;
	u64 id : 63;
	u64 hidden : 1;			/* the pin is in the space's hidden_pins */
	struct vmpin_pin_facts facts;
	struct vmpin_pfns pfns;
	struct vmpin_held_pages *held;	/* only if the pin is released by its pages */
	refcount_t refs;		/* one for each tree, and one for each reader */
	unsigned int holders;		/* releases still to come; under the key shard's lock */
};

static_assert(sizeof(struct vmpin_pin) <= VMPIN_QUOTA_FIT(192));

static struct key_shard {
	spinlock_t lock;		/* never held together with a space's lock */
	struct rb_root root;
} ____cacheline_aligned_in_smp keys[1024];

static DEFINE_PER_CPU(long, node_pages);

#define OWNER_NAME(constant, name, ...) name,

const char *vmpin_pin_owner_name(const struct vmpin_pin_request *request)
{
	static const char *const names[] = { VMPIN_OWNERS(OWNER_NAME) };

	return request->owner == VMPIN_OWNER_DRIVER ? request->driver : names[request->owner];
}

unsigned long vmpin_pin_node_pages(void)
{
	long pages = -vmpin_held_pages_node_released();
	int cpu;

	for_each_possible_cpu(cpu)
		pages += READ_ONCE(per_cpu(node_pages, cpu));
	return max(pages, 0L);
}

static unsigned long first_page(const struct vmpin_pin_request *request)
{
	return request->start & PAGE_MASK;
}

static unsigned long nr_pages(const struct vmpin_pin_request *request)
{
	return PFN_UP(request->start + request->length) - PFN_DOWN(request->start);
}

static void pin_put(struct vmpin_pin *pin)
{
	if (!refcount_dec_and_test(&pin->refs))
		return;
	vmpin_held_pages_free(pin->held);
	vmpin_pfns_free(&pin->pfns);
	vmpin_counted_put(pin->facts.site);
	vmpin_quota_free(pin);
}

static int compare_key(enum vmpin_owner owner, unsigned long key, const struct rb_node *node)
{
	const struct vmpin_pin *pin = rb_entry(node, struct vmpin_pin, by_key);

	if (key != pin->key)
		return key < pin->key ? -1 : 1;
	return (int)owner - pin->facts.request.owner;
}

static void link_key(struct vmpin_pin *pin)
{
	struct key_shard *shard = vmpin_bucket_of(keys, pin->key);
	struct rb_node **link = &shard->root.rb_node, *parent = NULL;
	unsigned long flags;

	spin_lock_irqsave(&shard->lock, flags);
	while (*link) {
		parent = *link;
		if (compare_key(pin->facts.request.owner, pin->key, parent) < 0)
			link = &parent->rb_left;
		else
			link = &parent->rb_right;
	}
	rb_link_node(&pin->by_key, parent, link);
	rb_insert_color(&pin->by_key, &shard->root);
	spin_unlock_irqrestore(&shard->lock, flags);
}

static bool unlink_key(struct key_shard *shard, struct vmpin_pin *pin)
{
	lockdep_assert_held(&shard->lock);
	if (RB_EMPTY_NODE(&pin->by_key))
		return false;
	rb_erase(&pin->by_key, &shard->root);
	RB_CLEAR_NODE(&pin->by_key);
	return true;
}

static struct rb_root_cached *tree_of(struct vmpin_space *space, bool unpinned)
{
	return unpinned ? &space->unpinned : &space->pins;
}

/* @sign is 1 when the pin joins the space, and -1 when the pin leaves. */
static void count_in_space(const struct vmpin_pin *pin, long sign)
{
	const struct vmpin_pin_request *request = &pin->facts.request;
	long pages = sign * nr_pages(request);
	struct vmpin_space *space = pin->space;

	if (request->kind == VMPIN_KIND_PINNED) {
		space->nr_pins[request->owner] += sign;
		space->pin_pages[request->owner] += pages;
		this_cpu_add(node_pages, pages);
	} else {
		space->nr_unpinned += sign;
		space->peer_pages += request->kind == VMPIN_KIND_PEER ? pages : 0;
	}
}

static void release_facts(const void *object)
{
	vmpin_counted_put(((const struct vmpin_pin_facts *)object)->site);
}

static const struct vmpin_counted_ops facts_ops = { .release = release_facts };

/* A child is told of the pins on its holes as they were at the fork, so hidden pins are copied. */
static void hide(struct vmpin_pin *pin)
{
	struct vmpin_pool *pool = vmpin_quota_pool_of(pin);
	struct vmpin_pin_facts *facts = vmpin_counted_new(pool, sizeof(*facts), &facts_ops);
	const struct vmpin_range range = { pin->span.start, pin->span.last + 1, facts, pin->id };

	if (facts) {
		*facts = pin->facts;
		vmpin_counted_get(facts->site);
	}
	pin->hidden = true;
	if (!facts || vmpin_ranges_add(&pin->space->hidden_pins, pool, &range))
		vmpin_space_dropped(pin->space, VMPIN_PARTIAL_HIDDEN_PINS);
	vmpin_counted_put(facts);
}

static void unhide(struct vmpin_pin *pin)
{
	pin->hidden = false;
	if (vmpin_ranges_remove(&pin->space->hidden_pins, vmpin_quota_pool_of(pin), pin->span.start,
				pin->id))
		vmpin_space_dropped(pin->space, VMPIN_PARTIAL_HIDDEN_PINS);
}

static void link_span(struct vmpin_pin *pin)
{
	const struct vmpin_pin_request *request = &pin->facts.request;

	lockdep_assert_held(&pin->space->lock);
	pin->span.start = request->start;
	pin->span.last = request->start + request->length - 1;
	interval_tree_insert(&pin->span, tree_of(pin->space, request->kind));
	count_in_space(pin, 1);
	if (request->kind == VMPIN_KIND_PINNED &&
	    vmpin_ranges_first(&pin->space->marks, pin->span.start, pin->span.last + 1))
		hide(pin);
}

static bool unlink_span(struct vmpin_pin *pin)
{
	lockdep_assert_held(&pin->space->lock);
	if (RB_EMPTY_NODE(&pin->span.rb))
		return false;
	interval_tree_remove(&pin->span, tree_of(pin->space, pin->facts.request.kind));
	RB_CLEAR_NODE(&pin->span.rb);
	count_in_space(pin, -1);
	if (pin->hidden)
		unhide(pin);
	return true;
}

static void count_in_history(const struct vmpin_pin *pin, long pins, long pages)
{
	if (pin->facts.request.kind == VMPIN_KIND_PINNED)
		vmpin_history_count(pin->space, pin->facts.request.history, pins, pages);
}

/* Return whether the pin was in its space. The space must stay allocated, as an orphan may end. */
static bool leave_space(struct vmpin_pin *pin)
{
	struct vmpin_space *space = pin->space;
	unsigned long flags;
	bool was_linked;

	spin_lock_irqsave(&space->lock, flags);
	was_linked = unlink_span(pin);
	if (was_linked)
		count_in_history(pin, -1, -nr_pages(&pin->facts.request));
	if (space->orphaned && RB_EMPTY_ROOT(&space->pins.rb_root)) {
		space->orphaned = false;
		vmpin_space_put(space);
	}
	spin_unlock_irqrestore(&space->lock, flags);
	return was_linked;
}

static struct vmpin_pin *find_key(struct key_shard *shard, enum vmpin_owner owner, unsigned long key)
{
	struct rb_node *node = shard->root.rb_node;
	int cmp;

	lockdep_assert_held(&shard->lock);
	while (node && (cmp = compare_key(owner, key, node)))
		node = cmp < 0 ? node->rb_left : node->rb_right;
	return rb_entry_safe(node, struct vmpin_pin, by_key);
}

static void release(enum vmpin_owner owner, unsigned long key, bool for_all)
{
	struct key_shard *shard = vmpin_bucket_of(keys, key);
	struct vmpin_pin *pin;
	unsigned long flags;

	/* A space is freed a grace period after its last pin has left the key trees. */
	rcu_read_lock();
	spin_lock_irqsave(&shard->lock, flags);
	pin = find_key(shard, owner, key);
	if (pin && --pin->holders && !for_all)
		pin = NULL;
	if (pin)
		unlink_key(shard, pin);
	spin_unlock_irqrestore(&shard->lock, flags);

	if (pin) {
		if (leave_space(pin))
			refcount_dec(&pin->refs);
		pin_put(pin);
	}
	rcu_read_unlock();
}

static void save_pfns(struct vmpin_pin *pin, const struct vmpin_pin_request *request)
{
	struct vmpin_pool *pool = vmpin_quota_pool_of(pin);

	if (request->kind == VMPIN_KIND_PINNED &&
	    vmpin_pfns_save(&pin->pfns, pool, first_page(request), nr_pages(request)))
		vmpin_quota_detail_lost(pool->account);
}

static bool join_space(struct vmpin_pin *pin)
{
	struct vmpin_pool *pool = vmpin_quota_pool_of(pin);
	struct vmpin_space *space = pin->space;
	unsigned long file = vmpin_history_current_file(), flags;
	int history = 0;

	vmpin_orphan_note_actor(space, pool);
	spin_lock_irqsave(&space->lock, flags);
	if (pin->facts.request.kind == VMPIN_KIND_PINNED)
		history = vmpin_history_begin_pin(space, pool, pin->facts.site, file);
	if (history >= 0) {
		pin->facts.request.history = history;
		pin->id = ++space->last_pin_id;
		link_span(pin);
		count_in_history(pin, 1, nr_pages(&pin->facts.request));
	}
	spin_unlock_irqrestore(&space->lock, flags);
	return history >= 0;
}

/* Return a reference to the new pin, or NULL. */
static struct vmpin_pin *add(const struct vmpin_pin_request *request, unsigned long key, bool by_pages)
{
	struct vmpin_pool *pool = vmpin_quota_pool(VMPIN_POOL_STATE);
	struct vmpin_space *space;
	struct vmpin_pin *pin;

	if (!request->length || request->start + request->length < request->start ||
	    request->start + request->length > (unsigned long)PAGE_MASK)
		return NULL;
	space = vmpin_space_current();
	if (!space)
		return NULL;
	pin = vmpin_quota_alloc(pool, sizeof(*pin));
	if (pin && by_pages)
		pin->held = vmpin_held_pages_new(pool, space, request->owner, key);
	if (!pin || (by_pages && !pin->held)) {
		vmpin_quota_free(pin);
		vmpin_space_dropped(space, VMPIN_PARTIAL_PINS);
		return NULL;
	}
	pin->facts = (struct vmpin_pin_facts){
		*request, vmpin_site_capture(pool, NULL, 0), ktime_get_real_ns()
	};
	pin->key = key;
	pin->space = space;
	pin->holders = 1;
	refcount_set(&pin->refs, 1);
	save_pfns(pin, request);
	if (!join_space(pin)) {
		pin_put(pin);
		vmpin_space_dropped(space, VMPIN_PARTIAL_PINS);
		return NULL;
	}
	refcount_add(2, &pin->refs);
	link_key(pin);
	return pin;
}

void vmpin_pin_add(const struct vmpin_pin_request *request, unsigned long key)
{
	struct vmpin_pin *pin;

	/* An owner's key is an object's address. If the key is known, a release was missed. */
	release(request->owner, key, true);
	pin = add(request, key, false);
	if (pin)
		pin_put(pin);
}

/* If @more continues the pin @key, extend the pin and return a reference. Only its thread calls. */
static struct vmpin_pin *extend(unsigned long key, const struct vmpin_pin_request *more)
{
	struct key_shard *shard = vmpin_bucket_of(keys, key);
	struct vmpin_pin_request whole;
	struct vmpin_pin *pin;
	unsigned long flags;

	spin_lock_irqsave(&shard->lock, flags);
	pin = find_key(shard, more->owner, key);
	if (pin && (pin->space->mm != current->mm || pin->span.last + 1 != more->start ||
		    pin->facts.request.driver != more->driver))
		pin = NULL;
	if (pin)
		refcount_inc(&pin->refs);
	spin_unlock_irqrestore(&shard->lock, flags);
	if (!pin)
		return NULL;

	whole = pin->facts.request;
	whole.length += more->length;
	save_pfns(pin, &whole);
	spin_lock_irqsave(&pin->space->lock, flags);
	if (unlink_span(pin)) {
		count_in_history(pin, 0, nr_pages(&whole) - nr_pages(&pin->facts.request));
		pin->facts.request.length = whole.length;
		link_span(pin);
	}
	spin_unlock_irqrestore(&pin->space->lock, flags);
	return pin;
}

/* These keys are small numbers, so they never equal an object's address. */
static unsigned long new_key(void)
{
	static DEFINE_PER_CPU(unsigned long, keys_made);

	return this_cpu_inc_return(keys_made) * nr_cpu_ids + smp_processor_id();
}

unsigned long vmpin_pin_add_pages(const struct vmpin_pin_request *request, unsigned int driver,
				  struct page *const *pages, unsigned long key)
{
	struct vmpin_pin *pin = key ? extend(key, request) : NULL;
	int err;

	pin = pin ?: add(request, new_key(), true);
	if (!pin)
		return 0;
	key = pin->key;
	err = vmpin_held_pages_add(pin->held, &pin->pfns, driver, pages, nr_pages(request));
	if (err == -ENOMEM)
		vmpin_space_dropped(pin->space, VMPIN_PARTIAL_PINS);
	if (err)
		release(request->owner, key, true);
	pin_put(pin);
	return key;
}

void vmpin_pin_release_pages(const struct vmpin_page_batch *batch)
{
	vmpin_held_pages_release(batch, vmpin_pin_release);
}

void vmpin_pin_hold(enum vmpin_owner owner, unsigned long key)
{
	struct key_shard *shard = vmpin_bucket_of(keys, key);
	struct vmpin_pin *pin;
	unsigned long flags;

	spin_lock_irqsave(&shard->lock, flags);
	pin = find_key(shard, owner, key);
	if (pin)
		pin->holders++;
	spin_unlock_irqrestore(&shard->lock, flags);
}

void vmpin_pin_release(enum vmpin_owner owner, unsigned long key)
{
	release(owner, key, false);
}

#define for_each_span(span, space, start, end) \
	for (span = interval_tree_iter_first(&(space)->pins, start, (end) - 1); span; \
	     span = interval_tree_iter_next(span, start, (end) - 1))

static struct vmpin_pin *pin_of(const struct rb_node *node)
{
	return rb_entry_safe((struct rb_node *)node, struct vmpin_pin, span.rb);
}

/* The caller holds a reference to @pin, and keeps the pin's space alive. */
static void forget(struct vmpin_pin *pin)
{
	struct key_shard *shard = vmpin_bucket_of(keys, pin->key);
	bool had_key;

	spin_lock_irq(&shard->lock);
	had_key = unlink_key(shard, pin);
	spin_unlock_irq(&shard->lock);
	if (had_key)
		refcount_dec(&pin->refs);
	if (leave_space(pin))
		refcount_dec(&pin->refs);
}

void vmpin_pin_forget_all(struct vmpin_space *space)
{
	struct vmpin_pin *pin;

	for (;;) {
		spin_lock_irq(&space->lock);
		pin = pin_of(rb_first_cached(&space->pins) ?: rb_first_cached(&space->unpinned));
		if (pin)
			refcount_inc(&pin->refs);
		spin_unlock_irq(&space->lock);
		if (!pin)
			return;
		forget(pin);
		pin_put(pin);
		cond_resched();
	}
}

/* A pin can still grow, so copy its facts under the lock. */
static struct vmpin_pin *get_next(struct vmpin_space *space, const struct vmpin_pin_cursor *cursor,
				  struct vmpin_pin_facts *facts)
{
	struct vmpin_pin *next = NULL;
	const struct rb_node *node;

	spin_lock_irq(&space->lock);
	for (node = tree_of(space, cursor->unpinned)->rb_root.rb_node; node;) {
		struct vmpin_pin *pin = pin_of(node);

		if (pin->span.start > cursor->start ||
		    (pin->span.start == cursor->start && pin->id > cursor->id)) {
			next = pin;
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	if (next) {
		refcount_inc(&next->refs);
		*facts = next->facts;
	}
	spin_unlock_irq(&space->lock);
	return next;
}

/* Pages without a saved pfn are judged by pin counts, which a later pin on them would falsify. */
static bool counts_are_its_own(const struct vmpin_pin *pin)
{
	unsigned long start = first_page(&pin->facts.request) + PFN_PHYS(pin->pfns.pages);
	struct interval_tree_node *span;
	int left = VMPIN_MOST_COUNTED;

	spin_lock_irq(&pin->space->lock);
	for_each_span(span, pin->space, start, pin->span.last + 1)
		if (pin_of(&span->rb)->id > pin->id || !--left)
			break;
	spin_unlock_irq(&pin->space->lock);
	return !span;
}

static bool is_live(const struct vmpin_pin *pin, unsigned long pages, unsigned long same)
{
	if (READ_ONCE(pin->pfns.pages) >= pages)
		return same;
	return same == pages && counts_are_its_own(pin);
}

/* If a pin's release was missed, only this check ever removes the pin. */
static void forget_if_unpinned(struct vmpin_pin *pin)
{
	unsigned long pfn;

	vmpin_pfns_next_run(&(struct vmpin_pfns_cursor){ pin->pfns.first }, 1, &pfn);
	if (pfn != VMPIN_NO_PFN && pfn != VMPIN_UNSAVED_PFN && !is_zero_pfn(pfn) &&
	    vmpin_scan_has_no_pin(pfn))
		forget(pin);
}

static int check(struct vmpin_pin *pin, struct vmpin_cursor *vmas, struct vmpin_pin_report *report)
{
	const struct vmpin_pin_request *request = &report->facts.request;
	struct vmpin_staleness *staleness = &report->staleness;
	unsigned long moved;
	int err;

	if (request->kind != VMPIN_KIND_PINNED) {
		report->state = VMPIN_PIN_LIVE;
		return 0;
	}
	err = vmpin_stale_compare(&pin->pfns, vmas, first_page(request), nr_pages(request),
				  staleness);
	if (err == -EBUSY)
		vmas->timeout = 0;
	else if (err)
		return err;
	if (pin->held)
		report->released_pages = vmpin_held_pages_verify(pin->held, vmpin_pin_release);
	/* Another thread can remove a VFIO mapping before the call that made it has returned. */
	else if (request->owner == VMPIN_OWNER_VFIO)
		forget_if_unpinned(pin);

	/* Pages that the driver gave back may move without making the pin stale. */
	moved = staleness->replaced + staleness->unmapped;
	if (moved > report->released_pages)
		report->state = VMPIN_PIN_STALE;
	else if (moved)
		*staleness = (struct vmpin_staleness){};
	else if (!err && is_live(pin, nr_pages(request), staleness->same))
		report->state = VMPIN_PIN_LIVE;
	staleness->first_replaced = max(staleness->first_replaced, request->start);
	staleness->first_unmapped = max(staleness->first_unmapped, request->start);
	return 0;
}

/* An orphan has no mappings left to compare the pfns with. */
static void check_orphan(struct vmpin_pin *pin, struct vmpin_pin_report *report)
{
	report->state = VMPIN_PIN_ORPHANED;
	if (pin->held)
		report->released_pages = vmpin_held_pages_verify(pin->held, vmpin_pin_release);
	else
		forget_if_unpinned(pin);
}

static bool still_held(struct vmpin_pin *pin)
{
	bool linked;

	spin_lock_irq(&pin->space->lock);
	linked = !RB_EMPTY_NODE(&pin->span.rb);
	spin_unlock_irq(&pin->space->lock);
	return linked;
}

static unsigned long end_of(const struct vmpin_pin_request *request)
{
	return PAGE_ALIGN(request->start + request->length);
}

/* Count repeats by pfn. Some pfns may be unsaved, so for live pins count shared addresses too. */
static unsigned long count_repeated(const struct vmpin_pin *pin, const struct vmpin_pin_report *report,
				    const struct vmpin_pin_cursor *cursor)
{
	const struct vmpin_pin_request *request = &report->facts.request;
	unsigned long by_pfn = vmpin_pfns_count_in(&pin->pfns, nr_pages(request), cursor->seen);
	unsigned long shared_end = clamp(cursor->covered, first_page(request), end_of(request));

	if (request->kind != VMPIN_KIND_PINNED || report->state == VMPIN_PIN_STALE ||
	    report->state == VMPIN_PIN_ORPHANED)
		return by_pfn;
	return max(by_pfn, PFN_DOWN(shared_end - first_page(request)));
}

int vmpin_pin_walk(struct vmpin_space *space, struct vmpin_pin_cursor *cursor,
		   int (*sink)(const struct vmpin_pin_report *, void *), void *context)
{
	struct vmpin_cursor vmas = VMPIN_CURSOR(space ? space->mm : NULL, cursor->timeout);
	struct vmpin_pin *pin;
	int err = 0;

	while (!err && space) {
		struct vmpin_pin_report report = {};
		unsigned long pages;

		pin = get_next(space, cursor, &report.facts);
		if (!pin)
			break;
		pages = nr_pages(&report.facts.request);
		if (space->ended)
			check_orphan(pin, &report);
		else
			err = check(pin, &vmas, &report);
		/* A pin that was released during the check may look stale, so skip it. */
		if (!err && still_held(pin)) {
			if (cursor->seen)
				report.repeated_pages = count_repeated(pin, &report, cursor);
			err = sink(&report, context);
			if (!err && cursor->seen)
				err = vmpin_pfns_add_to(&pin->pfns, pages, cursor->seen);
		}
		if (!err) {
			cursor->start = report.facts.request.start;
			cursor->id = pin->id;
			if (report.state != VMPIN_PIN_STALE && !report.released_pages && still_held(pin))
				cursor->covered = max(cursor->covered, end_of(&report.facts.request));
		}
		pin_put(pin);
		cond_resched();
	}
	cursor->timeout = vmas.timeout;
	return err;
}

unsigned long vmpin_pin_count_in(struct vmpin_space *space, unsigned long start, unsigned long end)
{
	struct interval_tree_node *span;
	unsigned long count = 0;

	lockdep_assert_held(&space->lock);
	if (start >= end)
		return 0;
	for_each_span(span, space, start, end)
		if (++count == VMPIN_MOST_COUNTED)
			break;
	return count;
}

bool vmpin_pin_hide(struct vmpin_space *space, unsigned long start, unsigned long end,
		    struct vmpin_budget *budget)
{
	struct interval_tree_node *span;
	unsigned long count = 0;

	lockdep_assert_held(&space->lock);
	for_each_span(span, space, start, end) {
		struct vmpin_pin *pin = pin_of(&span->rb);

		if (++count > VMPIN_MOST_COUNTED) {
			set_bit(VMPIN_PARTIAL_HIDDEN_PINS, &space->partial);
			break;
		}
		if (!vmpin_budget_spend(budget, pin->hidden ? SKIP_COST : HIDE_COST))
			return false;
		if (!pin->hidden)
			hide(pin);
	}
	return true;
}

void __init vmpin_pin_init(void)
{
	vmpin_bucket_init_all(keys);
	vmpin_held_pages_init();
}
