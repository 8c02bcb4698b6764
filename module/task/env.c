// SPDX-License-Identifier: GPL-2.0
/* Pick the rank, job, fork and preload settings out of an environment. */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "base/budget.h"
#include "base/counted.h"
#include "mm/pagetable.h"
#include "task/env.h"
#include "uapi/vmpin.h"

/* Scan this much at each end. A launcher puts its variables first or last, and time is short. */
#define MAX_SCANNED	SZ_128K
#define MAX_NAME	40
#define MAX_ENTRY	1024
#define BYTE_COST	10
#define LOOKUP_COST	200

static const char *const names[] = VMPIN_ENV_NAMES;

struct picker {
	enum { IN_NAME, IN_VALUE, SKIPPING } state;
	DECLARE_BITMAP(seen, ARRAY_SIZE(names));	/* as in getenv(), the first counts */
	struct vmpin_budget budget;
	size_t kept, length;		/* bytes without and with the entry being read */
	char text[4000];
};

/* This bitmap has the first two letters of each wanted name, and rules out most variables. */
static DECLARE_BITMAP(prefixes, 1 << 12) __ro_after_init;
static u8 name_lengths[ARRAY_SIZE(names)] __ro_after_init;

static unsigned int prefix_of(const char *name)
{
	return (name[0] & 63) << 6 | (name[1] & 63);
}

void __init vmpin_env_init(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(names); i++) {
		__set_bit(prefix_of(names[i]), prefixes);
		name_lengths[i] = strlen(names[i]);
	}
}

static bool wanted(struct picker *picker)
{
	size_t length = picker->length - picker->kept;
	const char *name = picker->text + picker->kept;
	int i;

	picker->budget.credit -= LOOKUP_COST;
	for (i = 0; i < ARRAY_SIZE(names); i++)
		if (name_lengths[i] == length && !memcmp(names[i], name, length))
			return !__test_and_set_bit(i, picker->seen);
	return false;
}

static void pick(struct picker *picker, char c)
{
	size_t limit = picker->state == IN_NAME ? MAX_NAME : MAX_ENTRY;

	if (!c) {
		if (picker->state == IN_VALUE) {
			picker->text[picker->length++] = '\0';
			picker->kept = picker->length;
		}
		picker->length = picker->kept;
		picker->state = IN_NAME;
		return;
	}
	if (picker->length - picker->kept >= limit || picker->length + 1 >= sizeof(picker->text)) {
		if (picker->state == IN_NAME)
			picker->state = SKIPPING;
		return;
	}
	if (picker->state == IN_NAME && c == '=')
		picker->state = wanted(picker) ? IN_VALUE : SKIPPING;
	picker->text[picker->length++] = c;
	if (picker->state == IN_NAME && picker->length == picker->kept + 2 &&
	    !test_bit(prefix_of(picker->text + picker->kept), prefixes))
		picker->state = SKIPPING;
}

/* Find the next null byte, or else the last byte. Most bytes are skipped, so read whole words. */
static const char *skip_to_null(const char *at, const char *stop)
{
	for (; at + sizeof(u64) <= stop; at += sizeof(u64)) {
		u64 word;

		memcpy(&word, at, sizeof(word));
		if ((word - REPEAT_BYTE(1)) & ~word & REPEAT_BYTE(0x80))
			break;
	}
	while (at < stop - 1 && READ_ONCE(*at))
		at++;
	return min(at, stop - 1);
}

static void pick_from_page(struct picker *picker, unsigned long addr, unsigned long end)
{
	struct page *page = vmpin_table_get_page(current->mm, addr);
	const char *at, *stop;

	if (!page) {
		picker->state = SKIPPING;
		return;
	}
	at = page_address(page) + offset_in_page(addr);
	for (stop = at + (end - addr); at < stop; at++) {
		char c;

		if (picker->state == SKIPPING)
			at = skip_to_null(at, stop);
		c = READ_ONCE(*at);
		if (!c || picker->state != SKIPPING)
			pick(picker, c);
		picker->budget.credit -= BYTE_COST;
	}
	put_page(page);
}

/* Return false if the budget ran out. */
static bool pick_from(struct picker *picker, unsigned long addr, unsigned long end)
{
	unsigned long next;

	for (; addr < end && vmpin_budget_spend(&picker->budget, 0); addr = next) {
		next = min(end, (addr & PAGE_MASK) + PAGE_SIZE);
		pick_from_page(picker, addr, next);
	}
	return addr >= end;
}

const char *vmpin_env_read(struct vmpin_pool *pool)
{
	unsigned long start = READ_ONCE(current->mm->env_start);
	unsigned long end = max(READ_ONCE(current->mm->env_end), start), middle;
	struct picker *picker = kmalloc(sizeof(*picker), GFP_ATOMIC | __GFP_NOWARN);
	const char *env = NULL;
	bool whole;

	if (!picker) {
		vmpin_quota_detail_lost(pool->account);
		return NULL;
	}
	memset(picker, 0, offsetof(struct picker, text));
	picker->budget = VMPIN_BUDGET;
	middle = start + min_t(unsigned long, end - start, MAX_SCANNED);
	whole = pick_from(picker, start, middle);
	if (!whole || end - middle > MAX_SCANNED)
		picker->state = SKIPPING;
	if (!pick_from(picker, max(middle, end - min_t(unsigned long, end, MAX_SCANNED)), end) || !whole)
		vmpin_quota_detail_lost(pool->account);
	if (picker->kept) {
		env = vmpin_counted_intern(pool, picker->text, picker->kept, NULL);
		if (!env)
			vmpin_quota_detail_lost(pool->account);
	}
	kfree(picker);
	return env;
}

const char *vmpin_env_find(const char *env, const char *prefix)
{
	const char *entry;

	for (entry = env; env && entry < env + vmpin_counted_size(env); entry += strlen(entry) + 1)
		if (str_has_prefix(entry, prefix))
			return entry + strlen(prefix);
	return NULL;
}

bool vmpin_env_names_job(const char *env)
{
	static const char *const of_jobs[] = { VMPIN_ENV_JOB_NAMES };
	const char *entry;
	int i;

	for (entry = env; env && entry < env + vmpin_counted_size(env); entry += strlen(entry) + 1)
		for (i = 0; i < ARRAY_SIZE(of_jobs); i++)
			if (!strncmp(entry, of_jobs[i], strlen(of_jobs[i])))
				return true;
	return false;
}
