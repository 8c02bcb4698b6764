// SPDX-License-Identifier: GPL-2.0
/* An MPI library's allocator hook, which looks for a device as it starts. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool started;

void *calloc(size_t nmemb, size_t size)
{
	void *memory = reallocarray(NULL, nmemb, size);

	if (!started) {
		if (!access("/dev/ummunotify", F_OK))
			abort();
		started = true;
	}
	return memory ? memset(memory, 0, nmemb * size) : NULL;
}
