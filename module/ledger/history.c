// SPDX-License-Identifier: GPL-2.0
/* Track what each stack has pinned over time. There is no timer: each change fills in the past. */
#include <linux/file.h>
#include <linux/hash.h>
#include <linux/jhash.h>

#include "base/counted.h"
#include "compat/task.h"
#include "ledger/history.h"

#define FEW_HISTORIES 8U

static_assert(sizeof(struct vmpin_history) <= VMPIN_QUOTA_FIT(1024));

static void release(const void *object)
{
	const struct vmpin_histories *histories = object;
	unsigned int i;

	for (i = 0; i < histories->count; i++) {
		vmpin_counted_put(histories->items[i]->site);
		vmpin_quota_free(histories->items[i]);
	}
}

static const struct vmpin_counted_ops histories_ops = { .release = release };

static struct vmpin_histories *new_histories(struct vmpin_pool *pool, unsigned int room)
{
	struct vmpin_histories *histories;

	return vmpin_counted_new(pool, struct_size(histories, items, room), &histories_ops);
}

static u32 this_second(void)
{
	return ktime_get_seconds();
}

/* Write the present level into every slot from the last change up to @now. */
static void advance(struct vmpin_history *history, u32 now)
{
	u32 level = min_t(u64, history->held, U32_MAX), ring, slot, last;

	now = max(now, history->second);
	for (ring = 0; ring < VMPIN_LINE_RINGS; ring++) {
		last = now / VMPIN_LINE_WIDTH(ring);
		slot = last - min_t(u32, last - history->second / VMPIN_LINE_WIDTH(ring), VMPIN_LINE_SLOTS);
		for (; slot <= last; slot++)
			history->line.pages[ring][slot % VMPIN_LINE_SLOTS] = level;
	}
	history->second = now;
}

/* A history that missed the latest peak has not changed since, so it held as much then as now. */
static void catch_up(struct vmpin_history *history, u64 peaks)
{
	if (history->peaks_seen != peaks)
		history->at_peak = history->held;
	history->peaks_seen = peaks;
}

void vmpin_history_count(struct vmpin_space *space, unsigned int number, long pins, long pages)
{
	struct vmpin_histories *all = space->histories;
	struct vmpin_history *history = all->items[number];

	lockdep_assert_held(&space->lock);
	if (history->second != this_second())
		advance(history, this_second());
	catch_up(history, all->peaks);
	all->held += pages;
	all->peaks += all->held > all->peak;
	all->peak = max(all->peak, all->held);
	history->pins += pins;
	history->held += pages;
	history->peak = max(history->peak, history->held);
	history->made += max(pins, 0L);
	history->pinned += max(pages, 0L);
}

/* Hash only a site's calls, as sites also differ by their image and by pointers into the stack. */
static u32 digest_calls(const struct vmpin_site *site)
{
	unsigned int i;
	u32 digest;

	if (!site || !vmpin_site_image(site))
		return 0;
	digest = jhash_2words(site->regs.ip, hash32_ptr(site->interp), 0);
	for (i = 0; i < site->nr_words; i++)
		if (vmpin_site_word(site, i) - site->regs.sp > site->stack_size)
			digest = jhash_2words(site->words[i].offset, site->words[i].low, digest);
	return digest | 1;
}

static int find(const struct vmpin_histories *histories, unsigned long file,
		const struct vmpin_site *site, u32 calls)
{
	const struct vmpin_history *history;
	int number;

	for (number = 0; histories && number < histories->count; number++) {
		history = histories->items[number];
		if (history->file == file && !history->mixed &&
		    (calls ? history->calls == calls : history->site == site))
			return number;
	}
	return -ENOENT;
}

static int append(struct vmpin_space *space, struct vmpin_pool *pool)
{
	struct vmpin_histories *old = space->histories, *histories = old;
	unsigned int count = old ? old->count : 0;

	if (!old || vmpin_counted_size(old) == struct_size(old, items, count)) {
		histories = new_histories(pool, old ? VMPIN_MAX_HISTORIES : FEW_HISTORIES);
		if (!histories)
			return -ENOMEM;
		if (old) {
			memcpy(histories, old, struct_size(old, items, count));
			old->count = 0;
			vmpin_counted_put(old);
		}
		space->histories = histories;
	}
	histories->items[count] = vmpin_quota_alloc(pool, sizeof(struct vmpin_history));
	if (!histories->items[count])
		return -ENOMEM;
	histories->items[count]->second = this_second();
	histories->items[count]->mixed = count == VMPIN_MAX_HISTORIES - 1;
	return histories->count++;
}

/* Fold the smallest history without pins into the mixed history, or else use the mixed history. */
static int make_room(struct vmpin_histories *histories)
{
	struct vmpin_history **items = histories->items, *mixed = items[VMPIN_MAX_HISTORIES - 1];
	int i, least = VMPIN_MAX_HISTORIES - 1;

	for (i = 0; i < VMPIN_MAX_HISTORIES - 1; i++)
		if (!items[i]->pins && (items[least]->mixed || items[i]->peak < items[least]->peak))
			least = i;
	if (items[least]->mixed)
		return least;
	mixed->made += items[least]->made;
	mixed->pinned += items[least]->pinned;
	mixed->peak = max(mixed->peak, items[least]->peak);
	vmpin_counted_put(items[least]->site);
	memset(items[least], 0, sizeof(*mixed));
	items[least]->second = this_second();
	return least;
}

int vmpin_history_begin_pin(struct vmpin_space *space, struct vmpin_pool *pool,
			    const struct vmpin_site *site, unsigned long file)
{
	struct vmpin_histories *histories = space->histories;
	int number = find(histories, file, site, 0);
	struct vmpin_history *history;
	u32 calls = 0;

	lockdep_assert_held(&space->lock);
	if (number < 0)
		calls = digest_calls(site);
	if (calls)
		number = find(histories, file, site, calls);
	if (number >= 0)
		return number;
	number = histories && histories->count == VMPIN_MAX_HISTORIES ? make_room(histories) :
									append(space, pool);
	if (number < 0)
		return number;
	history = space->histories->items[number];
	vmpin_counted_put(history->site);
	history->site = vmpin_counted_get(site);
	history->file = file;
	history->calls = calls;
	return number;
}

/* Copy the largest history that is not in @taken. One exists, as a space never loses histories. */
static void copy_largest(struct vmpin_space *space, unsigned long *taken, bool at_peak,
			 struct vmpin_history *copy)
{
	const struct vmpin_history *history, *largest = NULL;
	unsigned long flags, i, number = 0;

	spin_lock_irqsave(&space->lock, flags);
	for_each_clear_bit(i, taken, space->histories->count) {
		history = space->histories->items[i];
		if (!largest || (at_peak ? history->peak > largest->peak : history->held > largest->held)) {
			largest = history;
			number = i;
		}
	}
	__set_bit(number, taken);
	*copy = *space->histories->items[number];
	catch_up(copy, space->histories->peaks);
	vmpin_counted_get(copy->site);
	spin_unlock_irqrestore(&space->lock, flags);
}

static unsigned int count_histories(struct vmpin_space *space)
{
	unsigned long flags;
	unsigned int count;

	spin_lock_irqsave(&space->lock, flags);
	count = space->histories ? space->histories->count : 0;
	spin_unlock_irqrestore(&space->lock, flags);
	return count;
}

const struct vmpin_histories *vmpin_history_copy(struct vmpin_space *space, struct vmpin_pool *pool,
						 unsigned int most, bool at_peak)
{
	DECLARE_BITMAP(taken, VMPIN_MAX_HISTORIES) = {};
	struct vmpin_histories *copies;
	struct vmpin_history *copy;
	u32 now = this_second();

	most = space ? min(most, count_histories(space)) : 0;
	copies = most ? new_histories(pool, most) : NULL;
	while (copies && copies->count < most) {
		copy = vmpin_quota_alloc(pool, sizeof(*copy));
		if (!copy)
			break;
		copy_largest(space, taken, at_peak, copy);
		advance(copy, now);
		copies->items[copies->count++] = copy;
		copies->time = ktime_get_real_ns();
	}
	if (most && (!copies || copies->count < most))
		vmpin_quota_detail_lost(pool->account);
	return copies;
}

unsigned int vmpin_history_files(struct vmpin_space *space, unsigned long *files, unsigned int room)
{
	const struct vmpin_history *history;
	unsigned int count = 0, i, at;

	spin_lock_irq(&space->lock);
	for (i = 0; space->histories && i < space->histories->count && count < room; i++) {
		history = space->histories->items[i];
		for (at = 0; at < count && files[at] != history->file;)
			at++;
		if (at == count && history->pins && history->file)
			files[count++] = history->file;
	}
	spin_unlock_irq(&space->lock);
	return count;
}

unsigned long vmpin_history_current_file(void)
{
	int nr = vmpin_arch_syscall_nr();
	struct vmpin_syscall call;
	unsigned long key = 0;
	struct file *file;

	if (!current->files || in_compat_syscall())
		return 0;
	vmpin_arch_syscall(&call);
	/* With bit 31, io_uring takes the number of a registered ring instead of a descriptor. */
	if (nr != __NR_ioctl && nr != __NR_write && nr != __NR_setsockopt &&
	    (nr != VMPIN_NR_IO_URING_REGISTER || (call.arg[1] & BIT(31))))
		return 0;
	file = fget(call.arg[0]);
	if (file) {
		key = vmpin_history_file_key(file);
		fput(file);
	}
	return key;
}
