/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_IMAGE_H
#define _VMPIN_MM_IMAGE_H

#include <linux/sizes.h>

#include "mm/vma.h"

struct vmpin_code {
	unsigned long start, end;
	u64 offset;
	const struct vmpin_file *file;
};

/* An image tells where a process had its code, so that symbols can be found after it has gone. */
struct vmpin_image {
	unsigned long count;
	const char *command;		/* the start of the command line, counted; or NULL */
	struct vmpin_code code[];	/* sorted by address */
};

struct vmpin_span {
	unsigned long start, size;
};

/* A sieve tells which words point to an image's code. Set only @image. */
struct vmpin_image_sieve {
	const struct vmpin_image *image;
	/* A stack's words point into few places, so the latest answer for each MiB is kept. */
	struct vmpin_image_answer {
		struct vmpin_span span;
		bool is_code;
	} answers[16];
};

/* A draft adds mappings to an image, under the mmap lock. Set only the first four members. */
struct vmpin_image_draft {
	struct mm_struct *mm;
	struct vmpin_pool *pool;
	struct vmpin_budget *budget;	/* NULL if the caller may sleep */
	const struct vmpin_image *base;	/* may be NULL */

	struct vmpin_image *copy;	/* made at the first change */
	unsigned int capacity;
	struct vmpin_file_buffer *buffer;
	struct vmpin_span seen[16];	/* the latest mappings that were looked up */
	unsigned int nr_seen;
	unsigned long lowest;		/* the start of the first mapping, once it is known */
	unsigned int left;		/* how many more mappings may be searched */
	int err;
};

/* Add the code mapping at @addr, if there is one. */
void vmpin_image_add_at(struct vmpin_image_draft *draft, unsigned long addr);
/*
 * Add the code among the next *@left mappings from @addr on, and count *@left down. Return the
 * address to continue from, or 0 at the end of the address space.
 */
unsigned long vmpin_image_add_from(struct vmpin_image_draft *draft, unsigned long addr,
				   unsigned int *left);
/* Free the draft, and return its image as a counted object, or NULL without memory. */
const struct vmpin_image *vmpin_image_finish(struct vmpin_image_draft *draft);

/* Return a counted image of all code in @mm, or an ERR_PTR. Wait @timeout jiffies for the lock. */
const struct vmpin_image *vmpin_image_take(struct mm_struct *mm, unsigned long timeout,
					   struct vmpin_pool *pool);

bool vmpin_image_overlaps(const struct vmpin_image *image, unsigned long start, unsigned long end);

void __vmpin_image_answer(const struct vmpin_image *image, unsigned long addr,
			  struct vmpin_image_answer *answer);

/* The end of a mapping counts as its code, because a return address may lie there. */
static __always_inline bool vmpin_image_is_code(struct vmpin_image_sieve *sieve, unsigned long addr)
{
	struct vmpin_image_answer *answer = &sieve->answers[addr / SZ_1M % ARRAY_SIZE(sieve->answers)];

	if (addr - answer->span.start >= answer->span.size)
		__vmpin_image_answer(sieve->image, addr, answer);
	return answer->is_code;
}

#endif
