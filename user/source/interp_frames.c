// SPDX-License-Identifier: GPL-2.0
#include "source/interp_frames.h"

#include <string.h>

#include "lib/arena.h"

static bool peek(const struct memory *memory, uint64_t object, unsigned int offset, void *to, size_t size)
{
	return VMPIN_UNTAGGED(object) && memory_read(memory, VMPIN_UNTAGGED(object) + offset, to, size) == size;
}

static uint64_t follow(const struct memory *memory, uint64_t word, const struct vmpin_path *path)
{
	for (unsigned int i = 0; i < path->steps; i++)
		if (!peek(memory, word, path->offsets[i], &word, sizeof(word)))
			return 0;
	return word;
}

static uint64_t find_root(const struct memory *memory, uint64_t anchor, const struct vmpin_recipe *recipe)
{
	uint64_t words[16], owner;

	for (unsigned int at = 0; anchor && at < recipe->window_size; at += sizeof(words)) {
		if (!peek(memory, anchor + recipe->window_start, at, words, sizeof(words)))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			if (peek(memory, words[i], recipe->owner_at, &owner, sizeof(owner)) &&
			    anchor - owner <= VMPIN_OWNER_REACH &&
			    follow(memory, follow(memory, words[i], &recipe->head), &recipe->check) ==
			    recipe->check_value)
				return words[i];
	}
	return 0;
}

/* Returns the number of bytes written to @to. */
static size_t copy_piece(const struct memory *memory, const struct vmpin_field *field, uint64_t node, char *to)
{
	uint64_t object = follow(memory, node, &field->path), count = 1;
	struct vmpin_piece piece = {};
	uint8_t tag = 0;
	bool readable = (!field->tag_mask || peek(memory, object, field->tag_at, &tag, sizeof(tag))) &&
			(!field->count_at || peek(memory, object, field->count_at, &count, sizeof(count)));

	for (size_t i = 0; readable && !piece.width && i < VMPIN_MAX_FORMS; i++) {
		const struct vmpin_form *form = &field->forms[i];
		size_t kept = form->width ? min64(count, field->most / form->width) : 0;

		if (form->tag == (tag & field->tag_mask) &&
		    peek(memory, object, form->start, to + sizeof(piece), kept * form->width))
			piece = (struct vmpin_piece){ kept * form->width, form->width, kept < count };
	}
	memcpy(to, &piece, sizeof(piece));
	return sizeof(piece) + piece.size;
}

/* The message has the recipe's name, the links, an empty link, and the flags. */
void interp_frames_put(const struct memory *memory, uint64_t anchor, const struct vmpin_recipe *recipe,
		       struct message *message)
{
	uint64_t root = find_root(memory, anchor, recipe), next;
	uint64_t node = follow(memory, root, &recipe->head), mark = follow(memory, root, &recipe->mark);
	bool marked = recipe->mark_mask ? mark & recipe->mark_mask : root && mark == root;
	char link[VMPIN_MAX_LINK_BYTES];

	wire_put_number(message, root ? recipe->name : 0);
	for (size_t links = 0; links < VMPIN_MAX_LINKS && message->size < VMPIN_MAX_CHAIN_BYTES &&
	     peek(memory, node, recipe->next_at, &next, sizeof(next)); links++) {
		size_t size = 0;

		for (size_t i = 0; i < recipe->nr_fields; i++)
			size += copy_piece(memory, &recipe->fields[i], node, link + size);
		wire_put_blob(message, link, size);
		node = next;
	}
	wire_put_blob(message, NULL, 0);
	wire_put_number(message, (node ? VMPIN_CHAIN_CUT : 0) | (marked ? VMPIN_CHAIN_MARKED : 0));
}

struct interp_frames interp_frames_get(struct cursor *message)
{
	struct interp_frames interp = { .recipe = wire_get_number(message) };

	for (struct blob link; (link = wire_get_blob(message)).size;)
		*arena_add(&interp.links) = link;
	interp.flags = known(wire_get_number(message));
	return interp;
}
