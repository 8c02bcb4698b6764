// SPDX-License-Identifier: GPL-2.0
/* The ledger of long-term pins: by address in each space, and by key for their release. */
#include <linux/kthread.h>
#include <linux/refcount.h>
#include <linux/sched/signal.h>

#include "capture.h"
#include "pin.h"
#include "share.h"
#include "site.h"

/* Page-table entries that a registration itself reads, about a millisecond. The worker goes on. */
#define NOTED_AT_ONCE	(1UL << 18)

struct vmpin_pin {
	struct vmpin_span span;
	struct rb_node by_key;
	unsigned long key;
	struct vmpin_space *space;
	u64 id;
	struct vmpin_pin_facts facts;
	struct vmpin_frames frames;
	refcount_t refs;		/* one for each tree, and those of readers */
	bool noted;			/* the frames have stopped growing */
};

static_assert(sizeof(struct vmpin_pin) <= VMPIN_QUOTA_FIT(192));

struct unfinished_pin {
	struct vmpin_capture capture;
	struct vmpin_pin *pin;
};

static struct rb_root keys = RB_ROOT;
/* Never held together with a space's lock. */
static DEFINE_SPINLOCK(keys_lock);

const char *vmpin_pin_owner_name(const struct vmpin_pin_request *request)
{
	static const char *const names[] = {
		[VMPIN_OWNER_RDMA] = "rdma",
		[VMPIN_OWNER_IO_URING] = "io_uring",
		[VMPIN_OWNER_VFIO] = "vfio",
		[VMPIN_OWNER_XDP] = "xdp",
		[VMPIN_OWNER_DRIVER] = "unknown",
	};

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

static void get_facts(struct vmpin_pin_facts *to, const struct vmpin_pin_facts *from)
{
	*to = *from;
	vmpin_share_get(to->site);
	vmpin_share_get(to->request.driver);
}

void vmpin_pin_put_facts(const struct vmpin_pin_facts *facts)
{
	vmpin_share_put(facts->site);
	vmpin_share_put(facts->request.driver);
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
	vmpin_span_insert(&pin->span, &space->pins);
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
	vmpin_span_remove(&pin->span, &space->pins);
	RB_CLEAR_NODE(&pin->span.rb);
	space->nr_pins[pin->facts.request.owner]--;
	space->pin_pages[pin->facts.request.owner] -= nr_pages(pin);
	return true;
}

static int note_frames(struct vmpin_pin *pin)
{
	return vmpin_frames_note(&pin->frames, vmpin_quota_pool_of(pin), first_page(pin),
				 nr_pages(pin), NOTED_AT_ONCE);
}

static void stop_noting(struct vmpin_pin *pin, int err)
{
	if (err)
		vmpin_quota_detail_lost(vmpin_quota_pool_of(pin)->account);
	/* Pairs with check(). */
	smp_store_release(&pin->noted, true);
}

static void finish_noting(struct vmpin_capture *capture, struct mm_struct *unused)
{
	struct unfinished_pin *unfinished = container_of(capture, struct unfinished_pin, capture);
	int err;

	kthread_use_mm(capture->mm);
	while ((err = note_frames(unfinished->pin)) == -EAGAIN)
		cond_resched();
	kthread_unuse_mm(capture->mm);
	stop_noting(unfinished->pin, err);
	pin_put(unfinished->pin);
	vmpin_quota_free(unfinished);
}

static void start_noting(struct vmpin_pin *pin)
{
	struct unfinished_pin *unfinished = NULL;
	int err = note_frames(pin);

	if (err == -EAGAIN)
		unfinished = vmpin_quota_alloc(vmpin_quota_pool_of(pin), sizeof(*unfinished));
	if (!unfinished) {
		stop_noting(pin, err);
		return;
	}
	refcount_inc(&pin->refs);
	unfinished->pin = pin;
	vmpin_capture_queue(&unfinished->capture, vmpin_quota_pool_of(pin), current->mm,
			    finish_noting);
}

void vmpin_pin_add(const struct vmpin_pin_request *request, unsigned long key)
{
	struct vmpin_pin_facts facts = { .request = *request, .time = ktime_get_real_ns() };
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
		vmpin_pin_release(request->owner, key);

	pin = vmpin_quota_alloc(pool, sizeof(*pin));
	if (!pin) {
		vmpin_space_dropped(space, VMPIN_PARTIAL_PINS);
		return;
	}
	get_facts(&pin->facts, &facts);
	pin->facts.site = vmpin_site_capture(pool, NULL);
	pin->span.start = request->start;
	pin->span.last = request->start + request->length - 1;
	pin->key = key;
	pin->space = space;
	refcount_set(&pin->refs, 2);
	start_noting(pin);
	link_span(pin);
	link_key(pin);
}

void vmpin_pin_release(enum vmpin_owner owner, unsigned long key)
{
	struct vmpin_pin *pin = NULL;
	struct rb_node *node;
	unsigned long flags;
	bool was_linked;

	/* A space is freed a grace period after its last pin has left the keys. */
	rcu_read_lock();
	spin_lock_irqsave(&keys_lock, flags);
	for (node = keys.rb_node; node && !pin;) {
		int order = compare_key(owner, key, node);

		if (!order)
			pin = rb_entry(node, struct vmpin_pin, by_key);
		node = order < 0 ? node->rb_left : node->rb_right;
	}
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

static int check(struct vmpin_pin *pin, struct vmpin_cursor *vmas, struct vmpin_pin_report *report)
{
	struct vmpin_staleness *staleness = &report->staleness;
	int err;

	/* Pairs with stop_noting(). */
	if (!smp_load_acquire(&pin->noted))
		return 0;
	err = vmpin_stale_compare(&pin->frames, vmas, first_page(pin), staleness);
	if (err == -EBUSY)
		vmas->patience = 0;
	else if (err)
		return err;

	if (staleness->replaced || staleness->unmapped)
		report->state = VMPIN_PIN_STALE;
	else if (!err && staleness->same && pin->frames.pages == nr_pages(pin))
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
	struct vmpin_span *span;

	if (!space || start >= end)
		return summary;

	spin_lock_irqsave(&space->lock, flags);
	vmpin_span_for_each(span, &space->pins, start, end) {
		unsigned long reach = min(span->last + 1, end);

		if (summary.count == most) {
			summary.complete = false;
			break;
		}
		if (summary.count < room)
			get_facts(&facts[summary.count], &pin_of(&span->rb)->facts);
		summary.count++;
		if (reach > covered)
			summary.bytes += reach - max(covered, span->start);
		covered = max(covered, reach);
	}
	spin_unlock_irqrestore(&space->lock, flags);
	return summary;
}
