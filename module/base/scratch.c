// SPDX-License-Identifier: GPL-2.0
/* Keep each CPU's latest buffers for drafts, because many kernels clear all that they allocate. */
#include <linux/log2.h>
#include <linux/percpu.h>
#include <linux/slab.h>

#include "base/scratch.h"

/* A CPU keeps one buffer of 1, 2 and 4 KiB at most. */
#define SMALLEST_SHIFT	10
#define SIZES		3

static DEFINE_PER_CPU(void *, kept[SIZES]);

static unsigned int index_of(size_t size)
{
	return fls_long((size - 1) >> SMALLEST_SHIFT);
}

void *vmpin_scratch_alloc(size_t size)
{
	unsigned int index = index_of(size);

	if (index >= SIZES)
		return kmalloc(size, GFP_ATOMIC | __GFP_NOWARN);
	return this_cpu_xchg(kept[index], NULL) ?:
	       kmalloc(BIT(SMALLEST_SHIFT + index), GFP_ATOMIC | __GFP_NOWARN);
}

void vmpin_scratch_free(void *buffer, size_t size)
{
	unsigned int index = index_of(size);

	if (buffer && index < SIZES)
		buffer = this_cpu_xchg(kept[index], buffer);
	kfree(buffer);
}

void vmpin_scratch_uninit(void)
{
	int cpu, index;

	for_each_possible_cpu(cpu)
		for (index = 0; index < SIZES; index++)
			kfree(per_cpu(kept[index], cpu));
}
