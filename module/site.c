// SPDX-License-Identifier: GPL-2.0
/*
 * Captures user stacks. Only words that point into code or into the stack itself are kept: that
 * is enough to unwind, hides the program's data, and makes the stacks of one call site equal.
 */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "capture.h"
#include "pagetable.h"
#include "share.h"
#include "site.h"

/* Registrations are frequent and failures are rare, so a failure looks past larger frames. */
#define STATE_WINDOW	SZ_16K
#define FAILURE_WINDOW	SZ_128K

#define FEW_WORDS	128U
#define MAX_WORDS	2048U

/* Smaller numbers are not addresses. */
#define LOWEST_ADDRESS	SZ_4K

#define MAX_RETRIES	2

struct pending_site {
	struct vmpin_capture capture;
	struct vmpin_site *site;
	unsigned int retries;
};

static void hold(const void *object)
{
	vmpin_share_get(((const struct vmpin_site *)object)->image);
}

static void release(const void *object)
{
	vmpin_share_put(((const struct vmpin_site *)object)->image);
}

static const struct vmpin_share_ops site_ops = { .hold = hold, .release = release };

static __always_inline bool may_be_address(u64 word)
{
	return word - LOWEST_ADDRESS < TASK_SIZE_MAX - LOWEST_ADDRESS;
}

/* Without an image, all that might be code stays until there is one. */
static bool worth_keeping(const struct vmpin_site *site, const struct vmpin_image *image, u64 word)
{
	if (!may_be_address(word))
		return false;
	return word - site->regs.sp <= site->stack_size || !image ||
	       vmpin_image_overlaps(image, word - 1, word + 1);
}

static void filter_regs(struct vmpin_site *site, const struct vmpin_image *image)
{
	int i;

	for (i = 0; i < VMPIN_ARCH_REGS; i++) {
		u64 word = vmpin_arch_strip(site->regs.gpr[i]);

		site->regs.gpr[i] = worth_keeping(site, image, word) ? word : 0;
	}
}

struct collector {
	struct vmpin_site *site;
	unsigned int capacity;
	bool starved;
};

static bool grow(struct collector *collector)
{
	unsigned int capacity = max(4 * collector->capacity, FEW_WORDS);
	struct vmpin_site *site;

	if (capacity > MAX_WORDS)
		return false;
	site = krealloc(collector->site, struct_size(site, words, capacity),
			GFP_ATOMIC | __GFP_NOWARN);
	collector->starved = !site;
	if (!site)
		return false;
	collector->site = site;
	collector->capacity = capacity;
	return true;
}

static noinline bool offer(struct collector *collector, u64 word, u32 offset)
{
	if (!worth_keeping(collector->site, collector->site->image, word))
		return true;
	if (collector->site->nr_words == collector->capacity && !grow(collector))
		return false;
	collector->site->words[collector->site->nr_words++] =
		(struct vmpin_stack_word){ offset, lower_32_bits(word), upper_32_bits(word) };
	return true;
}

static bool collect_page(struct collector *collector, const void *data, u32 offset, u32 length)
{
	const u64 span = TASK_SIZE_MAX - LOWEST_ADDRESS;
	u32 at;

	if (collector->site->regs.word_size == sizeof(u32)) {
		for (at = 0; at + sizeof(u32) <= length; at += sizeof(u32))
			if (!offer(collector, *(const u32 *)(data + at), offset + at))
				return false;
		return true;
	}
	/* Every registration pays for this loop. */
	for (at = 0; at + sizeof(u64) <= length; at += sizeof(u64)) {
		u64 word = vmpin_arch_strip(*(const u64 *)(data + at));

		if (word - LOWEST_ADDRESS < span && !offer(collector, word, offset + at))
			return false;
	}
	return true;
}

/* Pages that are not there are skipped: after an overflow, sp itself is unmapped. */
static void collect(struct collector *collector)
{
	unsigned long sp = collector->site->regs.sp, end = sp + collector->site->stack_size;
	unsigned long addr = ALIGN(sp, collector->site->regs.word_size), next;
	bool room = true;

	/* A process can put any number in its stack pointer, and rounding the largest up wraps. */
	if (addr < sp)
		return;
	for (; addr < end && room; addr = next) {
		struct page *page = vmpin_table_get_page(addr);

		next = min(end, (addr & PAGE_MASK) + PAGE_SIZE);
		if (!page)
			continue;
		room = collect_page(collector, page_address(page) + offset_in_page(addr), addr - sp,
				    next - addr);
		put_page(page);
	}
}

static void filter_pending(struct vmpin_capture *capture, struct mm_struct *mm)
{
	struct pending_site *pending = container_of(capture, struct pending_site, capture);
	struct vmpin_site *site = pending->site;
	struct vmpin_pool *pool = vmpin_share_pool(site);
	const struct vmpin_image *image = mm ? vmpin_image_get(mm, pool) : NULL;
	unsigned int i, kept = 0;

	/* A fork often follows a mark, and holds the lock for long. The queue can wait for that. */
	if (image == ERR_PTR(-EBUSY) && pending->retries++ < MAX_RETRIES) {
		vmpin_capture_queue(capture, pool, mm, filter_pending);
		return;
	}
	if (!IS_ERR_OR_NULL(image)) {
		for (i = 0; i < site->nr_words; i++)
			if (worth_keeping(site, image,
					  (u64)site->words[i].high << 32 | site->words[i].low))
				site->words[kept++] = site->words[i];
		site->nr_words = kept;
		filter_regs(site, image);
		/* Pairs with vmpin_site_image(). */
		smp_store_release(&site->image, image);
	} else {
		vmpin_quota_detail_lost(pool->account);
	}
	vmpin_share_put(site);
	vmpin_quota_free(pending);
}

/* The image needs the mmap lock, so the worker makes it and finishes the site in place. */
static const struct vmpin_site *defer(struct vmpin_pool *pool, const struct vmpin_site *draft,
				      size_t size)
{
	struct pending_site *pending = vmpin_quota_alloc(pool, sizeof(*pending));
	struct vmpin_site *site = pending ? vmpin_share_private(pool, size, &site_ops) : NULL;

	if (!site) {
		vmpin_quota_free(pending);
		return NULL;
	}
	memcpy(site, draft, size);
	pending->site = vmpin_share_get(site);
	vmpin_capture_queue(&pending->capture, pool, current->mm, filter_pending);
	return site;
}

static u32 stack_size(const struct mm_struct *mm, unsigned long sp, const struct vmpin_pool *pool)
{
	unsigned long window = pool->kind == VMPIN_POOL_STATE ? STATE_WINDOW : FAILURE_WINDOW;

	if (sp >= TASK_SIZE_MAX - window)
		window = sp < TASK_SIZE_MAX ? TASK_SIZE_MAX - sp : 0;
	/* Above the main stack's first frame are the arguments and the environment. */
	return min(window, mm->start_stack - sp);
}

/* Takes over @image, which may be NULL. */
static const struct vmpin_site *capture(struct vmpin_pool *pool, const struct vmpin_regs *regs,
					const struct vmpin_image *image)
{
	const struct vmpin_site *site = NULL;
	struct collector collector = {};
	struct vmpin_site *draft;
	size_t size;

	if (grow(&collector)) {
		draft = collector.site;
		if (regs)
			draft->regs = *regs;
		else
			vmpin_arch_regs(&draft->regs, current_pt_regs());
		draft->image = image;
		draft->stack_size = stack_size(current->mm, draft->regs.sp, pool);
		draft->nr_words = 0;
		filter_regs(draft, draft->image);
		collect(&collector);

		draft = collector.site;
		size = struct_size(draft, words, draft->nr_words);
		site = draft->image ? vmpin_share(pool, draft, size, &site_ops) :
				      defer(pool, draft, size);
		kfree(draft);
	}
	vmpin_share_put(image);
	if (!site || collector.starved)
		vmpin_quota_detail_lost(pool->account);
	return site;
}

const struct vmpin_site *vmpin_site_capture(struct vmpin_pool *pool, const struct vmpin_regs *regs)
{
	if (!current->mm || (current->flags & PF_KTHREAD))
		return NULL;
	return capture(pool, regs, vmpin_image_cached(current->mm));
}

const struct vmpin_site *vmpin_site_capture_now(struct vmpin_pool *pool, bool with_stack)
{
	struct vmpin_site draft = { .image = vmpin_image_get_now(current->mm, pool) };
	const struct vmpin_site *site;

	if (!draft.image)
		return NULL;
	if (with_stack)
		return capture(pool, NULL, draft.image);
	site = vmpin_share(pool, &draft, sizeof(draft), &site_ops);
	vmpin_share_put(draft.image);
	return site;
}
