// SPDX-License-Identifier: GPL-2.0
#include "symbols/overrides.h"

#include <stdlib.h>
#include <string.h>

#include "lib/arena.h"
#include "symbols/object.h"

/* The search is quadratic in the number of objects, and a process can map any number as code. */
#define MAX_DSOS 4096

struct dso {
	struct object *object;
	uint64_t address;
	uint64_t order;			/* the dynamic linker tries lower values first */
};

struct dsos {
	struct dso *items;
	size_t count, capacity;
};

struct export {
	char *symbol;
	const struct dso *dso;
};

struct exports {
	struct export *items;
	size_t count, capacity;
};

static bool is_listed(const struct dsos *dsos, const struct object *object)
{
	array_for_each(dso, dsos)
		if (!strcmp(dso->object->path, object->path))
			return true;
	return false;
}

/* Libraries are mapped in load order, so distance from the dynamic linker gives search order. */
static uint64_t search_order(const struct dso *dso, uint64_t linker)
{
	if (dso->object->is_program)
		return 0;
	if (object_is_c_library(dso->object))
		return UINT64_MAX;
	return max64(dso->address, linker) - min64(dso->address, linker);
}

static void find_dsos(const struct image *image, struct dsos *dsos)
{
	uint64_t linker = INT64_MAX;

	array_for_each(mapping, &image->code) {
		struct object *object;

		if (dsos->count == MAX_DSOS)
			break;
		if (!mapping->name || mapping->name[0] != '/')
			continue;
		object = object_get(image, mapping);
		if (is_dynamic_linker(object->path))
			linker = mapping->start;
		if (!object_comes_with_c_library(object) && !is_listed(dsos, object))
			*array_add(dsos) = (struct dso){ object, mapping->start, 0 };
	}
	array_for_each(dso, dsos)
		dso->order = search_order(dso, linker);
}

static void add_exports(const struct dso *other, const struct dso *libc, struct exports *exports)
{
	struct cursor reply = object_ask_common_exports(other->object, libc->object);
	char *symbol;

	while ((symbol = wire_get_text(&reply))) {
		*array_add(exports) = (struct export){ symbol, other };
		*array_add(exports) = (struct export){ symbol, libc };
	}
}

static int compare_exports(const void *left, const void *right)
{
	const struct export *a = left, *b = right;

	return strcmp(a->symbol, b->symbol) ?: compare64(a->dso->order, b->dso->order) ?:
	       compare64(a->dso->address, b->dso->address);
}

static void group_exports(struct exports *exports, struct overrides *overrides)
{
	struct override *override = NULL;

	array_sort(exports->items, exports->count, sizeof(*exports->items), compare_exports);
	array_for_each(export, exports) {
		if (!override || strcmp(override->symbol, export->symbol)) {
			override = arena_add(overrides);
			override->symbol = export->symbol;
		} else if (export->dso == export[-1].dso) {
			continue;
		}
		*arena_add(&override->objects) = export->dso->object->path;
	}
}

void overrides_list(const struct image *image, struct overrides *overrides)
{
	struct dsos dsos = { 0 };
	struct exports exports = { 0 };

	if (!image)
		return;
	find_dsos(image, &dsos);
	array_for_each(libc, &dsos) {
		if (!object_is_c_library(libc->object))
			continue;
		array_for_each(other, &dsos)
			if (!object_is_c_library(other->object))
				add_exports(other, libc, &exports);
	}
	group_exports(&exports, overrides);
	free(exports.items);
	free(dsos.items);
}
