// SPDX-License-Identifier: GPL-2.0
#include "symbols/overrides.h"

#include <stdlib.h>
#include <string.h>

#include "lib/arena.h"
#include "symbols/object.h"

/* Objects are searched one by one, and a process can map any number of files as code. */
#define MAX_ENTRANTS 4096

struct entrant {
	struct object *object;
	uint64_t address;
	uint64_t turn;			/* lower is looked up earlier */
};

struct entrants {
	struct entrant *items;
	size_t count, capacity;
};

struct claim {
	char *symbol;
	const struct entrant *entrant;
};

struct claims {
	struct claim *items;
	size_t count, capacity;
};

static bool has_entered(const struct entrants *entrants, const struct object *object)
{
	array_for_each(entrant, entrants)
		if (!strcmp(entrant->object->path, object->path))
			return true;
	return false;
}

/* Libraries are mapped in load order, away from the dynamic linker: downwards or upwards. */
static uint64_t turn_of(const struct entrant *entrant, uint64_t linker)
{
	if (entrant->object->is_program)
		return 0;
	if (object_is_c_library(entrant->object))
		return UINT64_MAX;
	return max64(entrant->address, linker) - min64(entrant->address, linker);
}

static void find_entrants(const struct image *image, struct entrants *entrants)
{
	uint64_t linker = INT64_MAX;

	array_for_each(mapping, &image->code) {
		struct object *object;

		if (entrants->count == MAX_ENTRANTS)
			break;
		if (!mapping->name || mapping->name[0] != '/')
			continue;
		object = object_get(image, mapping);
		if (object_is_dynamic_linker(object))
			linker = mapping->start;
		if (!object_comes_with_c_library(object) && !has_entered(entrants, object))
			*array_add(entrants) = (struct entrant){ object, mapping->start, 0 };
	}
	array_for_each(entrant, entrants)
		entrant->turn = turn_of(entrant, linker);
}

static void add_claims(const struct entrant *rival, const struct entrant *library,
		       struct claims *claims)
{
	struct cursor reply = object_ask_common_exports(rival->object, library->object);
	char *symbol;

	while ((symbol = wire_get_text(&reply))) {
		*array_add(claims) = (struct claim){ symbol, rival };
		*array_add(claims) = (struct claim){ symbol, library };
	}
}

static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	return strcmp(a->symbol, b->symbol) ?: compare64(a->entrant->turn, b->entrant->turn) ?:
	       compare64(a->entrant->address, b->entrant->address);
}

static void group_claims(struct claims *claims, struct overrides *overrides)
{
	struct override *override = NULL;

	array_sort(claims->items, claims->count, sizeof(*claims->items), compare_claims);
	array_for_each(claim, claims) {
		if (!override || strcmp(override->symbol, claim->symbol)) {
			override = arena_add(overrides);
			override->symbol = claim->symbol;
		} else if (claim->entrant == claim[-1].entrant) {
			continue;
		}
		*arena_add(&override->objects) = claim->entrant->object->path;
	}
}

void overrides_list(const struct image *image, struct overrides *overrides)
{
	struct entrants entrants = { 0 };
	struct claims claims = { 0 };

	if (!image)
		return;
	find_entrants(image, &entrants);
	array_for_each(library, &entrants) {
		if (!object_is_c_library(library->object))
			continue;
		array_for_each(rival, &entrants)
			if (!object_is_c_library(rival->object))
				add_claims(rival, library, &claims);
	}
	group_claims(&claims, overrides);
	free(claims.items);
	free(entrants.items);
}
