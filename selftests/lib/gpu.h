/* SPDX-License-Identifier: GPL-2.0 */
/* A GPU's memory as the host sees it. Needs REQUIRE_FIXTURE(). */
#ifndef SELFTESTS_GPU_H
#define SELFTESTS_GPU_H

#include <sys/mman.h>

#include "lib/fixture.h"
#include "lib/must.h"
#include "lib/process.h"

#define GPU_DEVICE "/dev/nvidia-fixture"

static inline char *reserve_addresses(void)
{
	char *start = mmap(NULL, 2 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(start != MAP_FAILED);
	return start;
}

/* CUDA maps its device files, and only reserves the addresses of a buffer on the GPU. */
static inline char *gpu_allocate(void)
{
	fixture_map_as(GPU_DEVICE);
	return reserve_addresses();
}

#endif
