// SPDX-License-Identifier: GPL-2.0
/* The ledger of long-term pins: by address in each space, and by key for their release. */
#include <linux/refcount.h>
#include <linux/sched/signal.h>

#include "base/counted.h"
#include "ledger/pin.h"
#include "ledger/site.h"

struct vmpin_pin {
	struct interval_tree_node span;
	struct rb_node by_key;
	unsigned long key;
	struct vmpin_space *space;
	u64 id;
	struct vmpin_pin_facts facts;
	struct vmpin_frames frames;
	refcount_t refs;		/* one for each tree, and those of readers */
	unsigned int holders;		/* releases to come, under the keys' lock */
};

static_assert(sizeof(struct vmpin_pin) <= VMPIN_QUOTA_FIT(192));

static struct rb_root keys = RB_ROOT;
/* Never held together with a space's lock. */
static DEFINE_SPINLOCK(keys_lock);

#define OWNER_NAME(constant, name, feature, by_user) name,

const char *vmpin_pin_owner_name(const struct vmpin_pin_request *request)
{
	static const char *const names[] = { VMPIN_OWNERS(OWNER_NAME) };

	return request->driver ?: names[request->owner];
}

static unsigned long first_page(const struct vmpin_pin *pin)
{
	return pin->span.start & PAGE_MASK;
}

static unsigned long nr_pages(const struct vmpin_pin *pin)
{
	return (pin->span.last >> PAGE_SHIFT) - (pin->span.start >> PAGE_SHIFT) + 1;
}

void vmpin_pin_get_facts(const struct vmpin_pin_facts *facts)
{
	vmpin_counted_get(facts->site);
	vmpin_counted_get(facts->request.driver);
}

void vmpin_pin_put_facts(const struct vmpin_pin_facts *facts)
{
	vmpin_counted_put(facts->site);
	vmpin_counted_put(facts->request.driver);
}

static void pin_put(struct vmpin_pin *pin)
{
	if (!refcount_dec_and_test(&pin->refs))
		return;
	vmpin_frames_free(&pin->frames);
	vmpin_pin_put_facts(&pin->facts);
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
	struct rb_node **link = &keys.rb_node, *parent = NULL;
	unsigned long flags;

	spin_lock_irqsave(&keys_lock, flags);
	while (*link) {
		parent = *link;
		if (compare_key(pin->facts.request.owner, pin->key, parent) < 0)
			link = &parent->rb_left;
		else
			link = &parent->rb_right;
	}
	rb_link_node(&pin->by_key, parent, link);
	rb_insert_color(&pin->by_key, &keys);
	spin_unlock_irqrestore(&keys_lock, flags);
}

static bool unlink_key(struct vmpin_pin *pin)
{
	lockdep_assert_held(&keys_lock);
	if (RB_EMPTY_NODE(&pin->by_key))
		return false;
	rb_erase(&pin->by_key, &keys);
	RB_CLEAR_NODE(&pin->by_key);
	return true;
}

static void link_span(struct vmpin_pin *pin)
{
	struct vmpin_space *space = pin->space;
	unsigned long flags;

	spin_lock_irqsave(&space->lock, flags);
	pin->id = ++space->last_pin_id;
	space->version++;
	interval_tree_insert(&pin->span, &space->pins);
	space->nr_pins[pin->facts.request.owner]++;
	space->pin_pages[pin->facts.request.owner] += nr_pages(pin);
	spin_unlock_irqrestore(&space->lock, flags);
}

static bool unlink_span(struct vmpin_pin *pin)
{
	struct vmpin_space *space = pin->space;

	lockdep_assert_held(&space->lock);
	if (RB_EMPTY_NODE(&pin->span.rb))
		return false;
	space->version++;
	interval_tree_remove(&pin->span, &space->pins);
	RB_CLEAR_NODE(&pin->span.rb);
	space->nr_pins[pin->facts.request.owner]--;
	space->pin_pages[pin->facts.request.owner] -= nr_pages(pin);
	return true;
}

static struct vmpin_pin *find_key(enum vmpin_owner owner, unsigned long key)
{
	struct rb_node *node = keys.rb_node;
	int order;

	lockdep_assert_held(&keys_lock);
	while (node && (order = compare_key(owner, key, node)))
		node = order < 0 ? node->rb_left : node->rb_right;
	return rb_entry_safe(node, struct vmpin_pin, by_key);
}

static void release(enum vmpin_owner owner, unsigned long key, bool for_all)
{
	struct vmpin_pin *pin;
	unsigned long flags;
	bool was_linked;

	/* A space is freed a grace period after its last pin has left the keys. */
	rcu_read_lock();
	spin_lock_irqsave(&keys_lock, flags);
	pin = find_key(owner, key);
	if (pin && --pin->holders && !for_all)
		pin = NULL;
	if (pin)
		unlink_key(pin);
	spin_unlock_irqrestore(&keys_lock, flags);

	if (pin) {
		spin_lock_irqsave(&pin->space->lock, flags);
		was_linked = unlink_span(pin);
		spin_unlock_irqrestore(&pin->space->lock, flags);
		if (was_linked)
			refcount_dec(&pin->refs);
		pin_put(pin);
	}
	rcu_read_unlock();
}

void vmpin_pin_add(const struct vmpin_pin_request *request, unsigned long key)
{
	struct vmpin_pool *pool = vmpin_quota_pool(VMPIN_POOL_STATE);
	struct vmpin_space *space;
	struct vmpin_pin *pin;

	if (!request->length || request->start >= TASK_SIZE_MAX ||
	    request->length > TASK_SIZE_MAX - request->start)
		return;
	space = vmpin_space_current();
	if (!space)
		return;
	/* An owner's key is an object's address: if it is known, a release was missed. */
	if (request->owner != VMPIN_OWNER_DRIVER)
		release(request->owner, key, true);

	pin = vmpin_quota_alloc(pool, sizeof(*pin));
	if (!pin) {
		vmpin_space_dropped(space, VMPIN_PARTIAL_PINS);
		return;
	}
	pin->facts.request = *request;
	pin->facts.time = ktime_get_real_ns();
	vmpin_pin_get_facts(&pin->facts);
	pin->facts.site = vmpin_site_capture(pool, NULL, 0);
	pin->span.start = request->start;
	pin->span.last = request->start + request->length - 1;
	pin->key = key;
	pin->space = space;
	pin->holders = 1;
	refcount_set(&pin->refs, 2);
	if (vmpin_frames_note(&pin->frames, pool, first_page(pin), nr_pages(pin)))
		vmpin_quota_detail_lost(pool->account);
	link_span(pin);
	link_key(pin);
}

void vmpin_pin_hold(enum vmpin_owner owner, unsigned long key)
{
	struct vmpin_pin *pin;
	unsigned long flags;

	spin_lock_irqsave(&keys_lock, flags);
	pin = find_key(owner, key);
	if (pin)
		pin->holders++;
	spin_unlock_irqrestore(&keys_lock, flags);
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

void vmpin_pin_forget_all(struct vmpin_space *space)
{
	struct vmpin_pin *pin;
	bool was_linked;

	for (;;) {
		spin_lock_irq(&space->lock);
		pin = pin_of(rb_first_cached(&space->pins));
		if (pin)
			unlink_span(pin);
		spin_unlock_irq(&space->lock);
		if (!pin)
			return;

		spin_lock_irq(&keys_lock);
		was_linked = unlink_key(pin);
		spin_unlock_irq(&keys_lock);
		if (was_linked)
			refcount_dec(&pin->refs);
		pin_put(pin);
		cond_resched();
	}
}

static struct vmpin_pin *get_next(struct vmpin_space *space, const struct vmpin_pin_cursor *cursor)
{
	struct vmpin_pin *next = NULL;
	const struct rb_node *node;

	spin_lock_irq(&space->lock);
	for (node = space->pins.rb_root.rb_node; node;) {
		struct vmpin_pin *pin = pin_of(node);

		if (pin->span.start > cursor->start ||
		    (pin->span.start == cursor->start && pin->id > cursor->id)) {
			next = pin;
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	if (next)
		refcount_inc(&next->refs);
	spin_unlock_irq(&space->lock);
	return next;
}

/* Past its noted frames a pin is judged by pin counts, for which a later pin could stand in. */
static bool counts_are_its_own(const struct vmpin_pin *pin)
{
	unsigned long start = first_page(pin) + (pin->frames.pages << PAGE_SHIFT);
	struct interval_tree_node *span;
	int left = VMPIN_PINS_COUNTED;

	spin_lock_irq(&pin->space->lock);
	for_each_span(span, pin->space, start, pin->span.last + 1)
		if (pin_of(&span->rb)->id > pin->id || !--left)
			break;
	spin_unlock_irq(&pin->space->lock);
	return !span;
}

static bool is_live(const struct vmpin_pin *pin, const struct vmpin_staleness *staleness)
{
	if (pin->frames.pages == nr_pages(pin))
		return staleness->same;
	return staleness->same == nr_pages(pin) && counts_are_its_own(pin);
}

static int check(struct vmpin_pin *pin, struct vmpin_cursor *vmas, struct vmpin_pin_report *report)
{
	struct vmpin_staleness *staleness = &report->staleness;
	int err;

	err = vmpin_stale_compare(&pin->frames, vmas, first_page(pin), nr_pages(pin), staleness);
	if (err == -EBUSY)
		vmas->patience = 0;
	else if (err)
		return err;

	if (staleness->replaced || staleness->unmapped)
		report->state = VMPIN_PIN_STALE;
	else if (!err && is_live(pin, staleness))
		report->state = VMPIN_PIN_LIVE;
	staleness->first_replaced = max(staleness->first_replaced, pin->span.start);
	staleness->first_unmapped = max(staleness->first_unmapped, pin->span.start);
	return 0;
}

static bool still_held(struct vmpin_pin *pin)
{
	bool linked;

	spin_lock_irq(&pin->space->lock);
	linked = !RB_EMPTY_NODE(&pin->span.rb);
	spin_unlock_irq(&pin->space->lock);
	return linked;
}

int vmpin_pin_walk(struct mm_struct *mm, struct vmpin_pin_cursor *cursor,
		   int (*sink)(const struct vmpin_pin_report *, void *), void *context)
{
	struct vmpin_cursor vmas = VMPIN_CURSOR(mm, cursor->patience);
	struct vmpin_space *space = vmpin_space_find(mm);
	struct vmpin_pin *pin;
	int err = 0;

	while (!err && space && (pin = get_next(space, cursor))) {
		struct vmpin_pin_report report = { .facts = pin->facts };

		err = check(pin, &vmas, &report);
		/* Pages that were released during the check may rightly have moved. */
		if (!err && still_held(pin))
			err = sink(&report, context);
		if (!err) {
			cursor->start = pin->span.start;
			cursor->id = pin->id;
		}
		pin_put(pin);
	}
	cursor->patience = vmas.patience;
	return err;
}

struct vmpin_pin_summary vmpin_pin_summarize(struct vmpin_space *space, unsigned long start,
					     unsigned long end, unsigned long most,
					     struct vmpin_pin_facts *facts, unsigned int room)
{
	struct vmpin_pin_summary summary = { .complete = true };
	unsigned long covered = start, flags;
	struct interval_tree_node *span;

	if (!space || start >= end)
		return summary;

	spin_lock_irqsave(&space->lock, flags);
	for_each_span(span, space, start, end) {
		unsigned long reach = min(span->last + 1, end);

		if (summary.count == most) {
			summary.complete = false;
			break;
		}
		if (summary.count < room) {
			facts[summary.count] = pin_of(&span->rb)->facts;
			vmpin_pin_get_facts(&facts[summary.count]);
		}
		summary.count++;
		if (reach > covered)
			summary.bytes += reach - max(covered, span->start);
		covered = max(covered, reach);
	}
	spin_unlock_irqrestore(&space->lock, flags);
	return summary;
}
