// SPDX-License-Identifier: GPL-2.0
/* Picks the rank, job, fork and preload settings out of an environment. */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "base/counted.h"
#include "mm/pagetable.h"
#include "task/env.h"
#include "uapi/vmpin.h"

/* At each end: a launcher puts its variables first or last, and the probe cannot sleep. */
#define MAX_SCANNED	SZ_128K
#define MAX_NAME	40
#define MAX_ENTRY	1024

static const char *const names[] = VMPIN_ENV_NAMES;

struct picker {
	enum { IN_NAME, IN_VALUE, SKIPPING } state;
	DECLARE_BITMAP(seen, ARRAY_SIZE(names));	/* getenv() finds the first of a name */
	size_t kept, length;		/* of whole entries, and with the one being read */
	char text[4000];
};

static bool wanted(struct picker *picker)
{
	size_t length = picker->length - picker->kept;
	const char *name = picker->text + picker->kept;
	int i;

	for (i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i][0] == name[0] && !strncmp(names[i], name, length) && !names[i][length])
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
		char c = READ_ONCE(*at);

		if (!c || picker->state != SKIPPING)
			pick(picker, c);
	}
	put_page(page);
}

static void pick_from(struct picker *picker, unsigned long addr, unsigned long end)
{
	unsigned long next;

	for (; addr < end; addr = next) {
		next = min(end, (addr & PAGE_MASK) + PAGE_SIZE);
		pick_from_page(picker, addr, next);
	}
}

const char *vmpin_env_read(struct vmpin_pool *pool)
{
	unsigned long start = READ_ONCE(current->mm->env_start);
	unsigned long end = READ_ONCE(current->mm->env_end);
	struct picker *picker = kmalloc(sizeof(*picker), GFP_ATOMIC | __GFP_NOWARN);
	const char *env = NULL;

	if (!picker) {
		vmpin_quota_detail_lost(pool->account);
		return NULL;
	}
	memset(picker, 0, offsetof(struct picker, text));
	if (end > start + 2 * MAX_SCANNED) {
		pick_from(picker, start, start + MAX_SCANNED);
		picker->state = SKIPPING;
		start = end - MAX_SCANNED;
	}
	pick_from(picker, start, end);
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
