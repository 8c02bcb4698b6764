// SPDX-License-Identifier: GPL-2.0
/* Queues the queries, so that they all share the servers and the files that the servers opened. */
#include "symbols/symbols.h"

#include <elf.h>
#include <string.h>

#include "symbols/overrides.h"
#include "symbols/location.h"
#include "symbols/python/frames.h"
#include "symbols/starts.h"
#include "symbols/unwind.h"

/* Exactly one of the pointers after @end is set, and receives the result. */
struct query {
	const struct image *image;
	uint64_t start, end;
	struct site *site;
	struct frame *frame;
	struct variables *variables;
	struct overrides *overrides;
	uint64_t *request_lists;
};

static ARRAY(struct query) queries;

void symbols_unwind(struct site *site)
{
	if (site && !site->stack.count)
		array_add(&queries)->site = site;
}

void symbols_describe(const struct image *image, struct frame *frame)
{
	*array_add(&queries) = (struct query){ .image = image, .frame = frame };
}

void symbols_list_variables(const struct image *image, uint64_t start, uint64_t end,
			    struct variables *variables)
{
	*array_add(&queries) = (struct query){
		.image = image, .start = start, .end = end, .variables = variables,
	};
}

void symbols_list_overrides(const struct image *image, struct overrides *overrides)
{
	*array_add(&queries) = (struct query){ .image = image, .overrides = overrides };
}

void symbols_find_request_lists(const struct image *image, uint64_t lists[2])
{
	*array_add(&queries) = (struct query){ .image = image, .request_lists = lists };
}

static void find_request_lists(const struct image *image, uint64_t lists[2])
{
	array_for_each(mapping, &image->code) {
		struct location library;
		struct cursor reply;

		if (!mapping->name || !starts_with(base_name(mapping->name), "libmpi.so"))
			continue;
		library = location_find(image, mapping->start);
		reply = location_ask(&library, REQUEST_OPEN_MPI, library.bias.value, 0);
		for (int i = 0; i < 2 && reply.left; i++)
			lists[i] = wire_get_number(&reply) + library.bias.value;
	}
}

void symbols_read_code(const struct image *image, uint64_t address, void *to, size_t size)
{
	struct location location = location_find(image, address);
	struct cursor reply = location_ask(&location, REQUEST_BYTES, address, size);
	struct blob bytes = wire_get_blob(&reply);

	if (bytes.size == size && !location.object->problem)
		memcpy(to, bytes.data, size);
}

/* A file that cannot be read may be any library. */
static bool may_have_library(const struct image *image, const char *name)
{
	array_for_each(mapping, &image->code) {
		struct object *object = starts_with(mapping->name, "/") ? object_get(image, mapping) : NULL;
		struct cursor reply = object ? object_ask(object, REQUEST_DYNAMIC, DT_SONAME, 0) : (struct cursor){};

		if (object && (object->problem || same_text(wire_get_text(&reply), name) ||
			       starts_with(base_name(object->path), base_name(name))))
			return true;
	}
	return false;
}

const char *symbols_missing_library(const struct image *image)
{
	array_for_each(mapping, &image->code) {
		struct object *object = starts_with(mapping->name, "/") ? object_get(image, mapping) : NULL;
		struct cursor reply = object && object->is_program ? object_ask(object, REQUEST_DYNAMIC, DT_NEEDED, 0) :
								     (struct cursor){};

		for (const char *name; (name = wire_get_text(&reply));)
			if (!may_have_library(image, name))
				return name;
	}
	return NULL;
}

/* As addr2line does, this names the innermost function that is inlined at the address. */
static void describe(const struct image *image, struct frame *frame)
{
	struct location location = location_find(image, frame->address);
	struct stack frames = { 0 };

	location_add_frames(&location, frame->address, frame->address, true, &frames);
	*frame = frames.items[0];
}

static void unwind(struct site *site)
{
	unwind_site(site);
	starts_find(site);
	python_add_frames(site);
}

static void answer(const struct query *query)
{
	if (query->site && !query->site->stack.count)
		unwind(query->site);
	else if (query->request_lists)
		find_request_lists(query->image, query->request_lists);
	else if (query->frame)
		describe(query->image, query->frame);
	else if (query->variables && !query->variables->count)
		location_list_variables(query->image, query->start, query->end,
				     query->variables);
	else if (query->overrides && !query->overrides->count)
		overrides_list(query->image, query->overrides);
}

void symbols_resolve(void)
{
	array_for_each(query, &queries)
		answer(query);
	queries.count = 0;
	objects_forget();
}
