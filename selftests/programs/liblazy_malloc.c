// SPDX-License-Identifier: GPL-2.0
/* A wrapper that is entered again from dlsym, before it knows the real function. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

static void *(*real_malloc)(size_t size);
static bool looking;

void *malloc(size_t size)
{
	if (!looking) {
		looking = true;
		/* A failed look-up allocates its message. */
		real_malloc = dlsym(RTLD_NEXT, "vendor_malloc") ?: dlsym(RTLD_NEXT, "malloc");
	}
	return real_malloc(size);
}
