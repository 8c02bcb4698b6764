// SPDX-License-Identifier: GPL-2.0
/* The hooks on the allocator, whose clashes are how caches come to miss an unmap. */
#include <string.h>

#include "diagnose/diagnose.h"

static bool concerns_memory(const struct override *override)
{
	static const char *const symbols[] = {
		"malloc", "calloc", "realloc", "free", "posix_memalign", "mmap", "mmap64", "munmap",
		"mremap", "madvise", "brk", "sbrk", "shmat", "shmdt",
	};

	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
		if (!strcmp(override->symbol, symbols[i]))
			return true;
	return false;
}

json_t *diagnose_interposers(const struct process *process)
{
	json_t *interposers = json_array(), *by_object = json_object();

	array_for_each(override, &process->overrides) {
		/* The last object is the C library. */
		for (size_t i = 0; concerns_memory(override) && i + 1 < override->objects.count;
		     i++) {
			const char *object = override->objects.items[i];
			json_t *symbols = json_object_get(by_object, object);

			if (!symbols) {
				symbols = json_array();
				json_put(by_object, object, symbols);
				json_array_append_new(interposers,
						      json_pack("{si,so,sO}",
								"pid", process->actor.pid,
								"object", json_text(object),
								"symbols", symbols));
			}
			json_array_append_new(symbols, json_text(override->symbol));
		}
	}
	json_decref(by_object);
	return interposers;
}
