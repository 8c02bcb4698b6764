// SPDX-License-Identifier: GPL-2.0
/*
 * Capture user stacks. Keep only the words that point into code or into the stack itself. Those
 * words suffice to unwind, hide the program's data, and make the stacks of one call site equal.
 */
#include <linux/fs_struct.h>
#include <linux/mount.h>
#include <linux/sizes.h>

#include "base/counted.h"
#include "base/scratch.h"
#include "compat/task.h"
#include "ledger/mm_work.h"
#include "ledger/site.h"
#include "mm/lock.h"
#include "mm/pagetable.h"
#include "task/process.h"

/* Pins are frequent and failures are rare, so a failure reads more of the stack. */
#define STATE_WINDOW	SZ_16K
#define FAILURE_WINDOW	SZ_128K

#define FEW_WORDS	256U
#define MAX_WORDS	2048U

/* Smaller numbers are not addresses. */
#define LOWEST_ADDRESS	SZ_4K

/* Besides the mappings that it points into, a stack searches this many mappings for code. */
#define FIRST_SWEEP	2048
#define LATER_SWEEP	32
#define STEP_COST	100
#define WORD_COST	35
#define FILTER_COST	25

/* The search for one stack's code. If the probe runs out of time, mm work continues the search. */
struct search {
	const struct vmpin_image *image;	/* a reference to the code found so far */
	unsigned int words_done;
	unsigned int left;			/* how many more mappings may be swept */
	struct vmpin_sweep sweep;
	/* The space may cache the image. Otherwise evicting the event must free the image. */
	bool lasting;
	bool frequent;				/* many stacks each do a part of the sweep */
};

struct pending_site {
	struct vmpin_mm_work work;
	struct vmpin_site *site;
	struct search search;
};

static void hold(const void *object)
{
	const struct vmpin_site *site = object;

	vmpin_counted_get(site->image);
	vmpin_counted_get(site->interp);
}

static void release(const void *object)
{
	const struct vmpin_site *site = object;

	vmpin_counted_put(site->image);
	vmpin_counted_put(site->interp);
}

static const struct vmpin_counted_ops site_ops = { .hold = hold, .release = release };

static __always_inline bool may_be_address(u64 word)
{
	return word - LOWEST_ADDRESS < TASK_SIZE_MAX - LOWEST_ADDRESS;
}

/* Without an image, keep every word that might point to code, until filter() runs. */
static __always_inline bool worth_keeping(const struct vmpin_site *site,
					  struct vmpin_image_sieve *sieve, u64 word)
{
	return word - site->regs.sp <= site->stack_size || !sieve->image ||
	       vmpin_image_is_code(sieve, word);
}

static void filter_regs(struct vmpin_site *site, struct vmpin_image_sieve *sieve)
{
	int i;

	for (i = 0; i < VMPIN_ARCH_REGS; i++) {
		u64 word = vmpin_arch_strip(site->regs.gpr[i]);

		site->regs.gpr[i] = may_be_address(word) && worth_keeping(site, sieve, word) ? word : 0;
	}
}

struct collector {
	struct task_struct *task;
	struct mm_struct *mm;
	struct vmpin_site *site;	/* a scratch buffer */
	unsigned int capacity;
	bool lacked_memory;
	struct vmpin_image_sieve sieve;
};

static size_t site_size(unsigned int words)
{
	return sizeof(struct vmpin_site) + words * sizeof(struct vmpin_stack_word);
}

static noinline bool grow(struct collector *collector)
{
	unsigned int capacity = max(2 * collector->capacity, FEW_WORDS);
	struct vmpin_site *site;

	if (capacity > MAX_WORDS)
		return false;
	site = vmpin_scratch_alloc(site_size(capacity));
	collector->lacked_memory = !site;
	if (!site)
		return false;
	if (collector->site)
		memcpy(site, collector->site, site_size(collector->capacity));
	vmpin_scratch_free(collector->site, site_size(collector->capacity));
	collector->site = site;
	collector->capacity = capacity;
	return true;
}

static __always_inline bool offer(struct collector *collector, u64 word, u32 offset)
{
	if (!worth_keeping(collector->site, &collector->sieve, word))
		return true;
	if (collector->site->nr_words == collector->capacity && !grow(collector))
		return false;
	collector->site->words[collector->site->nr_words++] =
		(struct vmpin_stack_word){ offset, lower_32_bits(word), upper_32_bits(word) };
	return true;
}

static bool collect_narrow(struct collector *collector, const u32 *words, u32 offset, u32 count)
{
	u32 i;

	for (i = 0; i < count; i++) {
		u64 word = READ_ONCE(words[i]);

		if (may_be_address(word) && !offer(collector, word, offset + i * sizeof(*words)))
			return false;
	}
	return true;
}

/* Every registration pays for this loop. */
static bool collect_wide(struct collector *collector, const u64 *words, u32 offset, u32 count)
{
	const u64 span = TASK_SIZE_MAX - LOWEST_ADDRESS, *at, *end = words + count;

	for (at = words; at < end; at++) {
		u64 word = vmpin_arch_strip(READ_ONCE(*at));

		if (word - LOWEST_ADDRESS < span) {
			if (!offer(collector, word, offset + (at - words) * sizeof(*words)))
				return false;
		} else if (!word) {
			/* Buffers and thread-local storage are mostly zeroes. */
			while (at + 4 < end && !(at[1] | at[2] | at[3] | at[4]))
				at += 4;
		}
	}
	return true;
}

static bool collect_page(struct collector *collector, const void *data, u32 offset, u32 length)
{
	if (collector->site->regs.word_size == sizeof(u32))
		return collect_narrow(collector, data, offset, length / sizeof(u32));
	return collect_wide(collector, data, offset, length / sizeof(u64));
}

/* Skip pages that are not present: after a stack overflow, sp itself is unmapped. */
static void collect(struct collector *collector)
{
	unsigned long sp = collector->site->regs.sp, end = sp + collector->site->stack_size;
	unsigned long addr = ALIGN(sp, collector->site->regs.word_size), next;
	bool room = true;

	/* A process can put any number in its stack pointer, so rounding up may wrap. */
	if (addr < sp)
		return;
	for (; addr < end && room; addr = next) {
		struct page *page = vmpin_table_get_page(collector->mm, addr);

		next = min(end, (addr & PAGE_MASK) + PAGE_SIZE);
		if (!page)
			continue;
		room = collect_page(collector, page_address(page) + offset_in_page(addr), addr - sp,
				    next - addr);
		put_page(page);
	}
}

/* Return a reference to the space's cached image, or NULL. Unmapping code drops the cache. */
static const struct vmpin_image *get_image(struct vmpin_space *space, struct vmpin_sweep *sweep)
{
	const struct vmpin_image *image;
	unsigned long flags;

	*sweep = (struct vmpin_sweep){};
	if (!space)
		return NULL;
	spin_lock_irqsave(&space->lock, flags);
	image = vmpin_counted_get(space->image);
	*sweep = space->sweep;
	spin_unlock_irqrestore(&space->lock, flags);
	return image;
}

static const struct vmpin_image *get_current_image(struct mm_struct *mm)
{
	struct vmpin_sweep sweep;
	const struct vmpin_image *image = get_image(vmpin_space_find(mm), &sweep);

	if (sweep.done_for == READ_ONCE(mm->exec_vm))
		return image;
	vmpin_counted_put(image);
	return NULL;
}

/* Cache @image in the space, unless another thread has replaced @base meanwhile. */
static void keep_image(struct vmpin_space *space, const struct vmpin_image *base,
		       const struct vmpin_image *image, const struct vmpin_sweep *sweep)
{
	unsigned long flags;

	vmpin_counted_get(image);
	spin_lock_irqsave(&space->lock, flags);
	if (space->image == base) {
		swap(space->image, image);
		space->sweep = *sweep;
	}
	spin_unlock_irqrestore(&space->lock, flags);
	vmpin_counted_put(image);
}

/* Words are numbered from the instruction pointer, through the registers, to the stack. */
static unsigned int count_words(const struct vmpin_site *site)
{
	return 1 + VMPIN_ARCH_REGS + site->nr_words;
}

static u64 any_word(const struct vmpin_site *site, unsigned int i)
{
	if (!i--)
		return site->regs.ip;
	return i < VMPIN_ARCH_REGS ? site->regs.gpr[i] : vmpin_site_word(site, i - VMPIN_ARCH_REGS);
}

static void add_pointed_at(struct vmpin_image_draft *draft, struct search *search,
			   const struct vmpin_site *site)
{
	/* The top of a thread's stack is not known, and a library may lie right above it. */
	u64 known_stack = site->regs.sp + site->stack_size == draft->mm->start_stack ?
			  site->stack_size : 0;

	for (; search->words_done < count_words(site); search->words_done++) {
		u64 word = any_word(site, search->words_done);

		if (!word || (search->words_done && word - site->regs.sp <= known_stack))
			continue;
		if (!vmpin_budget_spend(draft->budget, WORD_COST))
			return;
		vmpin_image_add_at(draft, word);
	}
}

static void add_swept(struct vmpin_image_draft *draft, struct search *search)
{
	struct vmpin_sweep *sweep = &search->sweep;

	sweep->next = vmpin_image_add_from(draft, sweep->next, &search->left);
	if (sweep->next)
		return;
	sweep->done_for = sweep->began_with;
	search->left = 0;
}

static void begin_search(struct search *search, struct mm_struct *mm)
{
	search->image = get_image(vmpin_space_find(mm), &search->sweep);
	search->left = search->frequent && search->image ? LATER_SWEEP : FIRST_SWEEP;
	if (!search->sweep.next || !search->frequent)
		search->sweep = (struct vmpin_sweep){ .began_with = mm->exec_vm };
}

/*
 * Take one step of the search, while the mappings cannot change. Add the code that the stack points
 * into first, because that code matters most. Return -EAGAIN if there is more to do.
 */
static int search_code(struct search *search, const struct vmpin_site *site, struct mm_struct *mm,
		       struct vmpin_pool *pool, struct vmpin_budget *budget)
{
	struct vmpin_image_draft draft = { mm, pool, budget };
	const struct vmpin_image *image = get_current_image(mm);
	struct vmpin_space *space = vmpin_space_find(mm);

	if (image) {
		search->words_done = count_words(site);
		search->left = 0;
	} else {
		if (!search->image)
			begin_search(search, mm);
		draft.base = search->image;
		if (search->words_done < count_words(site))
			add_pointed_at(&draft, search, site);
		else
			add_swept(&draft, search);
		image = vmpin_image_finish(&draft);
		if (!image)
			return -ENOMEM;
		if (space && search->lasting)
			keep_image(space, draft.base, image, &search->sweep);
	}
	vmpin_counted_put(search->image);
	search->image = image;
	return search->left ? -EAGAIN : 0;
}

/* Give the site the image that was found, and keep only words that point to code or stack. */
static noinline void filter(struct vmpin_site *site, struct search *search)
{
	struct vmpin_image_sieve sieve = { search->image };
	unsigned int i, kept = 0;

	for (i = 0; i < site->nr_words; i++)
		if (worth_keeping(site, &sieve, vmpin_site_word(site, i)))
			site->words[kept++] = site->words[i];
	site->nr_words = kept;
	filter_regs(site, &sieve);
	/* Pairs with vmpin_site_image(). */
	smp_store_release(&site->image, search->image);
	search->image = NULL;
}

/* If the mmap lock is taken or the budget ends, leave the site without an image, for mm work. */
static void search_now(struct search *search, struct vmpin_site *site, struct vmpin_pool *pool)
{
	struct vmpin_budget budget = VMPIN_BUDGET;
	int err;

	if (!vmpin_lock_try(current->mm))
		return;
	do {
		err = search_code(search, site, current->mm, pool, &budget);
	} while (err == -EAGAIN && vmpin_budget_spend(&budget, STEP_COST));
	mmap_read_unlock(current->mm);
	if (!err)
		filter(site, search);
	/* The worker tries again, but the mappings that it finds may be those of a later moment. */
	if (err == -ENOMEM)
		vmpin_quota_detail_lost(pool->account);
}

static int search_later(struct vmpin_mm_work *work, struct mm_struct *mm,
			struct vmpin_budget *budget)
{
	struct pending_site *pending = container_of(work, struct pending_site, work);

	/* Pay in advance for the filtering that follows the last step. */
	if (!pending->search.image)
		vmpin_budget_spend(budget, pending->site->nr_words * FILTER_COST);
	return search_code(&pending->search, pending->site, mm, vmpin_counted_pool(pending->site), budget);
}

static void end_pending(struct vmpin_mm_work *work, int err)
{
	struct pending_site *pending = container_of(work, struct pending_site, work);

	/* If the process's end cut only the sweep short, the stack has lost nothing. */
	if (err && (err != -ESRCH || pending->search.words_done < count_words(pending->site)))
		vmpin_quota_detail_lost(work->account);
	if (pending->search.image)
		filter(pending->site, &pending->search);
	vmpin_counted_put(pending->site);
	vmpin_quota_free(pending);
}

/* Return a site that mm work will finish in place. The work takes over @search. */
static const struct vmpin_site *defer(struct vmpin_pool *pool, const struct vmpin_site *draft,
				      size_t size, const struct search *search)
{
	struct pending_site *pending = vmpin_quota_alloc(pool, sizeof(*pending));
	struct vmpin_site *site = pending ? vmpin_counted_new(pool, size, &site_ops) : NULL;

	if (!site) {
		vmpin_counted_put(search->image);
		vmpin_quota_free(pending);
		return NULL;
	}
	memcpy(site, draft, size);
	hold(site);
	*pending = (struct pending_site){
		{ search_later, end_pending, pool->account }, vmpin_counted_get(site), *search
	};
	vmpin_mm_work_start(&pending->work, current->mm, false);
	return site;
}

static u32 stack_size(const struct collector *collector, unsigned long sp, unsigned long window)
{
	if (sp >= TASK_SIZE_MAX - window)
		window = sp < TASK_SIZE_MAX ? TASK_SIZE_MAX - sp : 0;
	/* The arguments and the environment lie above the main stack's first frame. */
	window = min(window, collector->mm->start_stack - sp);
	/* Another thread's stack ends at its control block, which holds the robust list. */
	return min(window, vmpin_task_robust_list(collector->task) - sp);
}

/* A task in a chroot would name files from its own root, so the worker must name them instead. */
static bool is_in_chroot(void)
{
	bool confined;

	rcu_read_lock();
	confined = !current->fs ||
		   READ_ONCE(current->fs->root.dentry) != READ_ONCE(current->fs->root.mnt)->mnt_root;
	rcu_read_unlock();
	return confined;
}

/* This function takes over the reference to @image. */
static bool begin(struct collector *collector, const struct vmpin_regs *regs,
		  const struct vmpin_image *image, unsigned long window)
{
	if (!grow(collector)) {
		vmpin_counted_put(image);
		return false;
	}
	*collector->site = (struct vmpin_site){
		image, *regs, .stack_size = stack_size(collector, regs->sp, window)
	};
	collector->sieve.image = image;
	filter_regs(collector->site, &collector->sieve);
	collect(collector);
	vmpin_identity_read(&collector->site->identity, collector->task, collector->mm);
	return true;
}

static __always_inline u64 moved(const struct vmpin_site *site, bool has_code, u64 word)
{
	u64 offset = word - site->regs.sp;

	if (!word || offset > site->stack_size ||
	    (has_code && vmpin_image_overlaps(site->image, word, word + 1)))
		return word;
	/* Unwinding rules may round the stack pointer, so keep its lowest bits. */
	return LOWEST_ADDRESS + site->regs.sp % LOWEST_ADDRESS + offset;
}

/* Move the stack to a fixed address, so that threads with the same calls get equal sites. */
static void move_stack(struct vmpin_site *site)
{
	/* The top of a thread's stack is a guess, and a library may lie below it. */
	bool has_code = vmpin_image_overlaps(site->image, site->regs.sp,
					     site->regs.sp + site->stack_size + 1);
	unsigned int i;

	for (i = 0; i < site->nr_words; i++) {
		u64 word = moved(site, has_code, vmpin_site_word(site, i));

		site->words[i].low = lower_32_bits(word);
		site->words[i].high = upper_32_bits(word);
	}
	for (i = 0; i < VMPIN_ARCH_REGS; i++)
		site->regs.gpr[i] = moved(site, has_code, site->regs.gpr[i]);
	site->regs.sp = moved(site, has_code, site->regs.sp);
}

/* Turn @draft into a counted site, and free @draft. A draft without an image needs @search. */
static const struct vmpin_site *keep(struct vmpin_pool *pool, struct vmpin_site *draft,
				     unsigned int capacity, bool move, const struct search *search)
{
	size_t size = site_size(draft->nr_words);
	const struct vmpin_site *site;

	if (move && draft->image)
		move_stack(draft);
	site = draft->image ? vmpin_counted_intern(pool, draft, size, &site_ops) :
			      defer(pool, draft, size, search);
	release(draft);
	vmpin_scratch_free(draft, site_size(capacity));
	return site;
}

static void add_interp_frames(struct collector *collector, struct vmpin_pool *pool)
{
	const struct vmpin_recipe *recipes;

	rcu_read_lock();
	recipes = vmpin_process_recipes(current, collector->mm);
	if (recipes) {
		collector->site->interp = vmpin_interp_frames_take(pool, current, collector->mm,
								   recipes);
		collector->lacked_memory |= !collector->site->interp;
	}
	rcu_read_unlock();
}

const struct vmpin_site *vmpin_site_capture(struct vmpin_pool *pool, const struct vmpin_regs *regs,
					    unsigned int flags)
{
	bool whole = (flags & VMPIN_SITE_THREAD) || pool->kind != VMPIN_POOL_STATE;
	bool frequent = (flags & VMPIN_SITE_THREAD) || pool->kind == VMPIN_POOL_STATE;
	struct search search = { .lasting = frequent || (flags & VMPIN_SITE_DYING), .frequent = frequent };
	struct collector collector = { current, current->mm };
	const struct vmpin_site *site = NULL;
	struct mm_struct *mm = current->mm;
	struct vmpin_regs own = {};

	if (!mm || (current->flags & PF_KTHREAD))
		return NULL;
	if (!regs && !(flags & VMPIN_SITE_IMAGE_ONLY))
		vmpin_arch_regs(&own, current);
	if (begin(&collector, regs ?: &own, get_current_image(mm),
		  flags & VMPIN_SITE_IMAGE_ONLY ? 0 : whole ? FAILURE_WINDOW : STATE_WINDOW)) {
		if (!collector.site->image && !(flags & VMPIN_SITE_LOCKED) && !is_in_chroot())
			search_now(&search, collector.site, pool);
		if (!(flags & VMPIN_SITE_IMAGE_ONLY))
			add_interp_frames(&collector, pool);
		site = keep(pool, collector.site, collector.capacity, flags & VMPIN_SITE_THREAD,
			    &search);
	}
	if (!site || collector.lacked_memory)
		vmpin_quota_detail_lost(pool->account);
	return site;
}

const struct vmpin_site *vmpin_site_copy(struct vmpin_pool *pool, const struct vmpin_site *site)
{
	const struct vmpin_site *copy = NULL;
	struct vmpin_site *draft;

	if (!site || !vmpin_site_image(site))
		return vmpin_counted_get(site);
	draft = vmpin_scratch_alloc(site_size(site->nr_words));
	if (draft) {
		memcpy(draft, site, site_size(site->nr_words));
		vmpin_counted_get(draft->image);
		draft->interp = vmpin_interp_frames_copy(pool, site->interp);
		copy = keep(pool, draft, site->nr_words, false, NULL);
	}
	if (!copy || (site->interp && !copy->interp))
		vmpin_quota_detail_lost(pool->account);
	return copy;
}

const struct vmpin_site *vmpin_site_read(struct vmpin_pool *pool, struct task_struct *task,
					 struct mm_struct *mm, const struct vmpin_regs *regs,
					 const struct vmpin_image *image,
					 const struct vmpin_interp_frames *interp)
{
	struct collector collector = { task, mm };

	if (!image) {
		struct vmpin_site bare = { .regs = *regs };

		vmpin_identity_read(&bare.identity, task, mm);
		return vmpin_counted_intern(pool, &bare, sizeof(bare), &site_ops);
	}
	if (!begin(&collector, regs, vmpin_counted_get(image), FAILURE_WINDOW))
		return NULL;
	collector.site->interp = vmpin_counted_get(interp);
	return keep(pool, collector.site, collector.capacity, true, NULL);
}
