// SPDX-License-Identifier: GPL-2.0
#include "source/procfs/interp_frames.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/arena.h"

static bool peek(pid_t tid, uint64_t object, unsigned int offset, void *to, size_t size)
{
	const struct iovec from = { (void *)(VMPIN_UNTAGGED(object) + offset), size };

	return VMPIN_UNTAGGED(object) &&
	       process_vm_readv(tid, &(struct iovec){ to, size }, 1, &from, 1, 0) == (ssize_t)size;
}

static uint64_t follow(pid_t tid, uint64_t word, const struct vmpin_path *path)
{
	for (unsigned int i = 0; i < path->steps; i++)
		if (!peek(tid, word, path->offsets[i], &word, sizeof(word)))
			return 0;
	return word;
}

static uint64_t find_root(pid_t tid, const struct vmpin_recipe *recipe)
{
	uint64_t anchor, words[16], owner;
	size_t size;

	if (syscall(SYS_get_robust_list, tid, &anchor, &size) || !anchor)
		return 0;
	for (unsigned int at = 0; at < recipe->window_size; at += sizeof(words)) {
		if (!peek(tid, anchor + recipe->window_start, at, words, sizeof(words)))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			if (peek(tid, words[i], recipe->owner_at, &owner, sizeof(owner)) &&
			    anchor - owner <= VMPIN_OWNER_REACH &&
			    follow(tid, follow(tid, words[i], &recipe->head), &recipe->check) ==
			    recipe->check_value)
				return words[i];
	}
	return 0;
}

/* Returns the number of bytes written to @to. */
static size_t copy_piece(pid_t tid, const struct vmpin_field *field, uint64_t node, char *to)
{
	uint64_t object = follow(tid, node, &field->path), count = 1;
	struct vmpin_piece piece = {};
	uint8_t tag = 0;
	bool readable = (!field->tag_mask || peek(tid, object, field->tag_at, &tag, sizeof(tag))) &&
			(!field->count_at || peek(tid, object, field->count_at, &count, sizeof(count)));

	for (size_t i = 0; readable && !piece.width && i < VMPIN_MAX_FORMS; i++) {
		const struct vmpin_form *form = &field->forms[i];
		size_t kept = form->width ? min64(count, field->most / form->width) : 0;

		if (form->tag == (tag & field->tag_mask) &&
		    peek(tid, object, form->start, to + sizeof(piece), kept * form->width))
			piece = (struct vmpin_piece){ kept * form->width, form->width, kept < count };
	}
	memcpy(to, &piece, sizeof(piece));
	return sizeof(piece) + piece.size;
}

/* The message has the recipe's name, the links, an empty link, and the flags. */
void interp_frames_put(pid_t tid, const struct vmpin_recipe *recipe, struct message *message)
{
	uint64_t root = find_root(tid, recipe), next;
	uint64_t node = follow(tid, root, &recipe->head), mark = follow(tid, root, &recipe->mark);
	bool marked = recipe->mark_mask ? mark & recipe->mark_mask : root && mark == root;
	char link[VMPIN_MAX_LINK_BYTES];

	wire_put_number(message, root ? recipe->name : 0);
	for (size_t links = 0; links < VMPIN_MAX_LINKS && message->size < VMPIN_MAX_CHAIN_BYTES &&
	     peek(tid, node, recipe->next_at, &next, sizeof(next)); links++) {
		size_t size = 0;

		for (size_t i = 0; i < recipe->nr_fields; i++)
			size += copy_piece(tid, &recipe->fields[i], node, link + size);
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
