// SPDX-License-Identifier: GPL-2.0
#include "model/process.h"

#include <string.h>

const char *actor_getenv(const struct actor *actor, const char *name)
{
	const char *entry = actor->env.data, *end;
	size_t left = actor->env.size, length = strlen(name);

	for (; left && (end = memchr(entry, '\0', left)); entry = end + 1) {
		if (!strncmp(entry, name, length) && entry[length] == '=')
			return entry + length + 1;
		left -= end + 1 - entry;
	}
	return NULL;
}

bool actor_has_tag(const struct actor *actor, uint64_t tag)
{
	array_for_each(own, &actor->tags)
		if (*own == tag)
			return true;
	return false;
}

bool actor_same(const struct actor *a, const struct actor *b)
{
	return a->pid == b->pid && a->start_time == b->start_time;
}
