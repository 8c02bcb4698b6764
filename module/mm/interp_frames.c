// SPDX-License-Identifier: GPL-2.0
/* Copy interpreter frames by a recipe. A user controls recipe and memory, so bound every loop. */
#include <linux/sizes.h>

#include "base/counted.h"
#include "base/scratch.h"
#include "compat/task.h"
#include "mm/interp_frames.h"
#include "mm/memory.h"

#define MAX_WALKS	2048
#define MAX_CANDIDATES	512
#define FEW_BYTES	SZ_1K
#define DRAFT_SIZE	(sizeof(struct vmpin_interp_frames) + VMPIN_MAX_LINKS * sizeof(void *))

struct walk {
	struct vmpin_memory memory;
	struct vmpin_pool *pool;
	unsigned long anchor;
	unsigned int candidates;
	size_t copied;
	/* This scratch buffer holds the frame that is being copied. */
	void *frame;
	size_t size, capacity;
};

static void hold(const void *object)
{
	const struct vmpin_interp_frames *frames = object;
	unsigned int i;

	for (i = 0; i < frames->count; i++)
		vmpin_counted_get(frames->items[i]);
}

static void release(const void *object)
{
	const struct vmpin_interp_frames *frames = object;
	unsigned int i;

	for (i = 0; i < frames->count; i++)
		vmpin_counted_put(frames->items[i]);
}

static const struct vmpin_counted_ops frames_ops = { .hold = hold, .release = release };

static bool is_within_limits(const struct vmpin_recipe *recipe)
{
	unsigned int i, bytes = 0;

	if (!recipe->name || recipe->window_size > VMPIN_MAX_WINDOW ||
	    max3(recipe->head.steps, recipe->check.steps, recipe->mark.steps) > VMPIN_MAX_STEPS ||
	    recipe->nr_fields > VMPIN_MAX_FIELDS)
		return false;
	for (i = 0; i < recipe->nr_fields; i++) {
		if (recipe->fields[i].path.steps > VMPIN_MAX_STEPS)
			return false;
		bytes += sizeof(struct vmpin_piece) + recipe->fields[i].most;
	}
	return bytes <= VMPIN_MAX_LINK_BYTES;
}

bool vmpin_recipes_are_valid(const struct vmpin_recipe *recipes, size_t size)
{
	size_t i, count = size / sizeof(*recipes);

	if (!count || count > VMPIN_MAX_RECIPES || size % sizeof(*recipes))
		return false;
	for (i = 0; i < count; i++)
		if (!is_within_limits(&recipes[i]))
			return false;
	return true;
}

static __always_inline bool peek(struct walk *walk, u64 object, unsigned int offset, void *to,
				 size_t size)
{
	object = VMPIN_UNTAGGED(object);
	return object && walk->memory.walks < MAX_WALKS &&
	       vmpin_memory_read(&walk->memory, object + offset, to, size);
}

/* Return 0 if a word on the path cannot be read. */
static u64 follow(struct walk *walk, u64 word, const struct vmpin_path *path)
{
	unsigned int i;

	for (i = 0; i < path->steps; i++)
		if (!peek(walk, word, path->offsets[i], &word, sizeof(word)))
			return 0;
	return word;
}

static bool is_root(struct walk *walk, const struct vmpin_recipe *recipe, u64 word)
{
	u64 owner, head;

	if (word < PAGE_SIZE || word >= TASK_SIZE_MAX || ++walk->candidates > MAX_CANDIDATES ||
	    !peek(walk, word, recipe->owner_at, &owner, sizeof(owner)) ||
	    walk->anchor - owner > VMPIN_OWNER_REACH)
		return false;
	head = follow(walk, word, &recipe->head);
	return head && (!recipe->check.steps ||
			follow(walk, head, &recipe->check) == recipe->check_value);
}

static u64 find_root(struct walk *walk, const struct vmpin_recipe *recipe)
{
	u64 words[16], start = walk->anchor + recipe->window_start;
	unsigned int at, i;

	for (at = 0; at + sizeof(words) <= recipe->window_size; at += sizeof(words)) {
		if (!peek(walk, start, at, words, sizeof(words)))
			continue;
		for (i = 0; i < ARRAY_SIZE(words); i++)
			if (is_root(walk, recipe, words[i]))
				return words[i];
	}
	return 0;
}

/* Return NULL if the object has none of the field's forms. */
static const struct vmpin_form *form_of(struct walk *walk, const struct vmpin_field *field,
					u64 object)
{
	unsigned int i;
	u8 tag = 0;

	if (field->tag_mask && !peek(walk, object, field->tag_at, &tag, sizeof(tag)))
		return NULL;
	for (i = 0; i < VMPIN_MAX_FORMS; i++)
		if (field->forms[i].width && field->forms[i].tag == (tag & field->tag_mask))
			return &field->forms[i];
	return NULL;
}

static bool make_room(struct walk *walk, size_t more)
{
	size_t capacity = roundup_pow_of_two(max_t(size_t, walk->size + more, FEW_BYTES));
	void *frame = vmpin_scratch_alloc(capacity);

	if (!frame)
		return false;
	if (walk->frame)
		memcpy(frame, walk->frame, walk->size);
	vmpin_scratch_free(walk->frame, walk->capacity);
	walk->frame = frame;
	walk->capacity = capacity;
	return true;
}

static bool add_piece(struct walk *walk, const struct vmpin_field *field, u64 node)
{
	u64 object = follow(walk, node, &field->path), count = 1;
	const struct vmpin_form *form = form_of(walk, field, object);
	struct vmpin_piece piece = {};

	if (form && (!field->count_at || peek(walk, object, field->count_at, &count, sizeof(count)))) {
		piece.width = form->width;
		piece.cut = count > field->most / form->width;
		piece.size = min_t(u64, count, field->most / form->width) * form->width;
	}
	if (walk->size + sizeof(piece) + piece.size > walk->capacity &&
	    !make_room(walk, sizeof(piece) + piece.size))
		return false;
	if (piece.size &&
	    !peek(walk, object, form->start, walk->frame + walk->size + sizeof(piece), piece.size))
		piece = (struct vmpin_piece){};
	memcpy(walk->frame + walk->size, &piece, sizeof(piece));
	walk->size += sizeof(piece) + piece.size;
	return true;
}

static const void *copy_frame(struct walk *walk, const struct vmpin_recipe *recipe, u64 node)
{
	unsigned int i;

	walk->size = 0;
	for (i = 0; i < recipe->nr_fields; i++)
		if (!add_piece(walk, &recipe->fields[i], node))
			return NULL;
	walk->copied += walk->size;
	return walk->size ? vmpin_counted_intern(walk->pool, walk->frame, walk->size, NULL) : NULL;
}

static void copy_frames(struct walk *walk, const struct vmpin_recipe *recipe, u64 root,
			struct vmpin_interp_frames *frames)
{
	u64 node = follow(walk, root, &recipe->head), mark = follow(walk, root, &recipe->mark), next;

	frames->recipe = recipe->name;
	if (recipe->mark_mask ? mark & recipe->mark_mask : mark == root)
		frames->flags |= VMPIN_CHAIN_MARKED;
	while (node && frames->count < VMPIN_MAX_LINKS && walk->copied < VMPIN_MAX_CHAIN_BYTES &&
	       peek(walk, node, recipe->next_at, &next, sizeof(next))) {
		frames->items[frames->count] = copy_frame(walk, recipe, node);
		if (!frames->items[frames->count])
			break;
		frames->count++;
		node = next;
	}
	if (node)
		frames->flags |= VMPIN_CHAIN_CUT;
}

static struct vmpin_interp_frames *new_draft(void)
{
	struct vmpin_interp_frames *draft = vmpin_scratch_alloc(DRAFT_SIZE);

	if (draft)
		*draft = (struct vmpin_interp_frames){};
	return draft;
}

static const struct vmpin_interp_frames *keep(struct vmpin_pool *pool,
					      struct vmpin_interp_frames *draft)
{
	const struct vmpin_interp_frames *frames;

	frames = vmpin_counted_intern(pool, draft, struct_size(draft, items, draft->count),
				      &frames_ops);
	release(draft);
	vmpin_scratch_free(draft, DRAFT_SIZE);
	return frames;
}

const struct vmpin_interp_frames *
vmpin_interp_frames_take(struct vmpin_pool *pool, const struct task_struct *task,
			 struct mm_struct *mm, const struct vmpin_recipe *recipes)
{
	const struct vmpin_recipe *end = recipes + vmpin_counted_size(recipes) / sizeof(*recipes);
	struct walk walk = { { mm }, pool, vmpin_task_robust_list(task) };
	struct vmpin_interp_frames *frames = new_draft();
	u64 root = 0;

	if (!frames)
		return NULL;
	for (; walk.anchor && !root && recipes < end; recipes++) {
		root = find_root(&walk, recipes);
		if (root)
			copy_frames(&walk, recipes, root, frames);
	}
	vmpin_memory_end(&walk.memory);
	vmpin_scratch_free(walk.frame, walk.capacity);
	return keep(pool, frames);
}

const struct vmpin_interp_frames *
vmpin_interp_frames_copy(struct vmpin_pool *pool, const struct vmpin_interp_frames *frames)
{
	struct vmpin_interp_frames *copy = frames ? new_draft() : NULL;

	if (!copy)
		return NULL;
	copy->recipe = frames->recipe;
	copy->flags = frames->flags;
	for (; copy->count < frames->count; copy->count++) {
		const void *frame = frames->items[copy->count];

		copy->items[copy->count] = vmpin_counted_intern(pool, frame,
								vmpin_counted_size(frame), NULL);
		if (!copy->items[copy->count]) {
			copy->flags |= VMPIN_CHAIN_CUT;
			break;
		}
	}
	return keep(pool, copy);
}
