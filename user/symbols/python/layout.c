// SPDX-License-Identifier: GPL-2.0
#include "symbols/python/layout.h"

#include <string.h>
#include <zlib.h>

#include "lib/arena.h"

/* These offsets and flags are the same in every version of CPython. */
#define OBJECT_TYPE		8
#define OBJECT_LENGTH		16
#define TYPE_BASIC_SIZE		32
#define BYTES_DATA		32
#define STRING_STATE		32
#define THREAD_INTERPRETER	16
#define STATUS_ACTIVE		0x10

#define NAME_BYTES		256
#define FILE_BYTES		1024
#define LINE_TABLE_BYTES	(20 * 1024)

/* The offsets come from each version's headers. "vmpin run" tries the layouts in this order. */
static const struct python_layout layouts[] = {
	/*   thread state	runtime	  frame		    code */
	{ 9,  176, 24, 0,  0, 16, 568,  24, 32, 104, 0,  112, 104, 40, 120, 368 },
	{ 10, 176, 24, 0,  0, 16, 568,  24, 32, 96,  0,  112, 104, 40, 120, 360 },
	{ 11, 152, 56, 0,  8, 40, 576,  48, 32, 56,  68, 120, 112, 72, 136, 184 },
	{ 12, 136, 56, 24, 0, 0,  0,    8,  0,  56,  70, 120, 112, 68, 136, 192 },
	{ 13, 152, 72, 32, 0, 0,  0,    8,  0,  56,  70, 120, 112, 68, 136, 200 },
	{ 14, 152, 72, 32, 0, 0,  0,    8,  0,  56,  74, 120, 112, 68, 136, 208 },
	{ 15, 176, 72, 32, 0, 0,  0,    8,  0,  56,  74, 120, 112, 68, 136, 208 },
};

/* Gives the word indexes in _Py_DebugOffsets from 3.13 on. Newer versions use the last row. */
static const struct contents {
	uint8_t current_frame, thread_id, frame, code, object;
} contents[] = {
	{ 23, 24, 28, 34, 44 },
	{ 26, 27, 31, 39, 50 },
	{ 26, 30, 39, 47, 58 },
};

static bool read_description(unsigned int version, struct blob description,
			     struct python_layout *layout)
{
	const struct contents *at = &contents[min64(version - 13, ARRAY_SIZE(contents) - 1)];
	uint64_t words[64] = {};

	if (description.size < sizeof(words) || memcmp(description.data, "xdebugpy", 8) != 0)
		return false;
	memcpy(words, description.data, sizeof(words));
	*layout = (struct python_layout){
		.version = version,
		.frame = words[at->current_frame],
		.thread_id = words[at->thread_id], .status = words[at->thread_id + 3],
		.previous = words[at->frame + 1], .code = words[at->frame + 2],
		.instruction = words[at->frame + 3], .entry = words[at->frame + 5],
		.file = words[at->code + 1], .name = words[at->code + 2],
		.line_table = words[at->code + 4], .first_line = words[at->code + 5],
		.basic_size = words[at->code + 9],
	};
	/* PyObject's offsets come last, so this fails if any word moved, or in a no-GIL build. */
	return words[at->object] == 16 && words[at->object + 1] == OBJECT_TYPE;
}

bool python_layout_find(unsigned int version, struct blob description, struct python_layout *layout)
{
	if (version >= 13)
		return read_description(version, description, layout);
	if (version < layouts->version)
		return false;
	*layout = layouts[version - layouts->version];
	return true;
}

#define PATH(...) \
	((struct vmpin_path){ ARRAY_SIZE(((uint16_t[]){ __VA_ARGS__ })), { __VA_ARGS__ } })

static struct vmpin_field number(struct vmpin_path path, uint16_t offset, uint8_t width)
{
	return (struct vmpin_field){ .path = path, .most = width, .forms = { { offset, width, 0 } } };
}

/* Describes a compact str object, whose state bits give its data offset and character size. */
static struct vmpin_field string(const struct python_layout *layout, uint16_t offset, uint16_t most)
{
	uint16_t ascii = layout->version < 12 ? 48 : 40, other = layout->version < 12 ? 72 : 56;

	return (struct vmpin_field){
		PATH(layout->code, offset), OBJECT_LENGTH, most, STRING_STATE, 0x7c,
		{ { ascii, 1, 0x64 }, { other, 1, 0x24 }, { other, 2, 0x28 }, { other, 4, 0x30 } }
	};
}

static void add_fields(struct vmpin_recipe *recipe, const struct python_layout *layout,
		       struct vmpin_path to_type)
{
	struct vmpin_field *fields = recipe->fields;
	const struct vmpin_path frame = {};

	recipe->nr_fields = PYTHON_FIELDS;
	fields[PYTHON_BASIC_SIZE] = number(to_type, TYPE_BASIC_SIZE, 8);
	fields[PYTHON_CODE] = number(frame, layout->code, 8);
	fields[PYTHON_INSTRUCTION] = number(frame, layout->instruction, layout->version < 11 ? 4 : 8);
	fields[PYTHON_ENTRY] = number(frame, layout->entry, layout->version >= 11);
	fields[PYTHON_NAME] = string(layout, layout->name, NAME_BYTES);
	fields[PYTHON_FILE] = string(layout, layout->file, FILE_BYTES);
	fields[PYTHON_FIRST_LINE] = number(PATH(layout->code), layout->first_line, 4);
	fields[PYTHON_LINE_TABLE] = (struct vmpin_field){
		PATH(layout->code, layout->line_table), OBJECT_LENGTH, LINE_TABLE_BYTES,
		.forms = { { BYTES_DATA, 1, 0 } }
	};
}

struct vmpin_recipe python_layout_recipe(const struct python_layout *layout)
{
	struct vmpin_path to_type = layout->version < 11 ? PATH(OBJECT_TYPE) :
							   PATH(layout->code, OBJECT_TYPE);
	/* PyThreadState is found under a pthread key, or from 3.15 on in thread-local storage. */
	struct vmpin_recipe recipe = {
		.name = crc32(0, (const Bytef *)layout, sizeof(*layout)) | 1,
		.window_start = layout->version < 15 ? 0 : -2048,
		.window_size = layout->version < 15 ? 640 : 4608,
		.owner_at = layout->thread_id,
		.next_at = layout->previous,
		.head = layout->version == 11 || layout->version == 12 ?
			PATH(layout->frame, layout->in_cframe) : PATH(layout->frame),
		.check = to_type,
		.check_value = layout->basic_size,
		.mark = layout->status ? PATH(layout->status) :
					 PATH(THREAD_INTERPRETER, layout->runtime, layout->gil_holder),
		.mark_mask = layout->status ? STATUS_ACTIVE : 0,
	};

	recipe.check.offsets[recipe.check.steps++] = TYPE_BASIC_SIZE;
	add_fields(&recipe, layout, to_type);
	return recipe;
}

struct blob python_layout_all_recipes(void)
{
	struct vmpin_recipe *recipes = arena_alloc(ARRAY_SIZE(layouts) * sizeof(*recipes));

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		recipes[i] = python_layout_recipe(&layouts[i]);
	return (struct blob){ recipes, ARRAY_SIZE(layouts) * sizeof(*recipes) };
}
