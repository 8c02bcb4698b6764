// SPDX-License-Identifier: GPL-2.0
/* The holes of a process, stored so that a pool of workers costs what one worker does. */
#include <linux/hash.h>
#include <linux/slab.h>

#include "base/counted.h"
#include "ledger/hole_set.h"

#define MAX_HOLES	32768
#define MIN_CHUNK	16
#define MAX_CHUNK	80
/* From its least size on, a chunk ends after one address in 32. */
#define BOUNDARY_BITS	5

struct vmpin_hole_draft {
	struct vmpin_pool *pool;
	bool full;
	unsigned long count;
	const struct vmpin_range **chunks;
	unsigned int nr_chunks, nr_open;
	struct vmpin_range open[MAX_CHUNK];
};

static unsigned int length_of(const struct vmpin_range *chunk)
{
	return vmpin_counted_size(chunk) / sizeof(*chunk);
}

static void hold_chunk(const void *object)
{
	const struct vmpin_range *chunk = object;
	unsigned int i;

	for (i = length_of(chunk); i--;)
		vmpin_counted_get(chunk[i].value);
}

static void release_chunk(const void *object)
{
	const struct vmpin_range *chunk = object;
	unsigned int i;

	for (i = length_of(chunk); i--;)
		vmpin_counted_put(chunk[i].value);
}

static void release_set(const void *object)
{
	const struct vmpin_hole_set *set = object;
	unsigned int i;

	for (i = 0; i < set->nr_chunks; i++)
		vmpin_counted_put(set->chunks[i]);
}

static const struct vmpin_counted_ops chunk_ops = { .hold = hold_chunk, .release = release_chunk };
static const struct vmpin_counted_ops set_ops = { .release = release_set };

struct vmpin_hole_draft *vmpin_hole_set_begin(struct vmpin_pool *pool)
{
	struct vmpin_hole_draft *draft = kmalloc(sizeof(*draft), GFP_ATOMIC | __GFP_NOWARN);

	if (draft) {
		memset(draft, 0, offsetof(struct vmpin_hole_draft, open));
		draft->pool = pool;
	}
	return draft;
}

/* Takes over @chunk, which may be NULL. The array doubles whenever its size is a power of two. */
static void add_chunk(struct vmpin_hole_draft *draft, const struct vmpin_range *chunk)
{
	const struct vmpin_range **chunks = draft->chunks;
	unsigned int count = draft->nr_chunks;

	if (!(count & (count - 1)))
		chunks = krealloc(draft->chunks, max(2 * count, 1U) * sizeof(*chunks),
				  GFP_ATOMIC | __GFP_NOWARN);
	draft->chunks = chunks ?: draft->chunks;
	if (!chunk || !chunks) {
		vmpin_counted_put(chunk);
		draft->full = true;
		return;
	}
	chunks[draft->nr_chunks++] = chunk;
	draft->count += length_of(chunk);
}

static void close_chunk(struct vmpin_hole_draft *draft)
{
	if (draft->nr_open)
		add_chunk(draft, vmpin_counted_intern(draft->pool, draft->open,
						      draft->nr_open * sizeof(*draft->open),
						      &chunk_ops));
	while (draft->nr_open)
		vmpin_counted_put(draft->open[--draft->nr_open].value);
}

bool vmpin_hole_set_add(struct vmpin_hole_draft *draft, const struct vmpin_range *hole)
{
	draft->full |= draft->count + draft->nr_open >= MAX_HOLES;
	if (draft->full)
		return false;
	vmpin_counted_get(hole->value);
	draft->open[draft->nr_open++] = *hole;
	if (draft->nr_open == MAX_CHUNK ||
	    (draft->nr_open >= MIN_CHUNK && !hash_long(hole->start, BOUNDARY_BITS)))
		close_chunk(draft);
	return true;
}

const struct vmpin_hole_set *vmpin_hole_set_finish(struct vmpin_hole_draft *draft, bool partial)
{
	struct vmpin_hole_set *set;
	unsigned int i;

	close_chunk(draft);
	set = vmpin_counted_new(draft->pool, struct_size(set, chunks, draft->nr_chunks), &set_ops);
	if (set)
		*set = (struct vmpin_hole_set){ draft->count, partial || draft->full, draft->nr_chunks };
	for (i = 0; i < draft->nr_chunks; i++)
		if (set)
			set->chunks[i] = draft->chunks[i];
		else
			vmpin_counted_put(draft->chunks[i]);
	kfree(draft->chunks);
	kfree(draft);
	return set;
}

static unsigned long end_of(const struct vmpin_range *chunk)
{
	return chunk[length_of(chunk) - 1].end;
}

const struct vmpin_range *vmpin_hole_set_find(const struct vmpin_hole_set *set, unsigned long addr)
{
	unsigned int low = 0, high = set ? set->nr_chunks : 0;
	const struct vmpin_range *hole;

	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (end_of(set->chunks[middle]) <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	if (!set || low == set->nr_chunks)
		return NULL;
	for (hole = set->chunks[low]; hole->end <= addr; hole++)
		;
	return hole;
}

static void add_rest(struct vmpin_hole_draft *draft, const struct vmpin_range *chunk,
		     unsigned long start, unsigned long end)
{
	const struct vmpin_range *hole;

	for (hole = chunk; hole < chunk + length_of(chunk); hole++) {
		const struct vmpin_range below = { hole->start, min(hole->end, start), hole->value };
		const struct vmpin_range above = { max(hole->start, end), hole->end, hole->value };

		if (below.start < below.end)
			vmpin_hole_set_add(draft, &below);
		if (above.start < above.end)
			vmpin_hole_set_add(draft, &above);
	}
	close_chunk(draft);
}

const struct vmpin_hole_set *vmpin_hole_set_without(const struct vmpin_hole_set *set,
						    unsigned long start, unsigned long end)
{
	struct vmpin_hole_draft *draft = vmpin_hole_set_begin(vmpin_counted_pool(set));
	unsigned int i;

	if (!draft)
		return NULL;
	/* Cuts can multiply the chunks, and each cut visits them all. */
	for (i = 0; i < min(set->nr_chunks, 1U * MAX_HOLES / MIN_CHUNK); i++) {
		const struct vmpin_range *chunk = set->chunks[i];

		if (end_of(chunk) <= start || chunk->start >= end)
			add_chunk(draft, vmpin_counted_get(chunk));
		else if (chunk->start < start || end_of(chunk) > end)
			add_rest(draft, chunk, start, end);
	}
	return vmpin_hole_set_finish(draft, set->partial || i < set->nr_chunks);
}
