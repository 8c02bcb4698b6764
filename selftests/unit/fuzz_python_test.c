// SPDX-License-Identifier: GPL-2.0
/* The reader of Python's frames, on an interpreter whose memory is anything at all. */
#include <pthread.h>
#include <sys/syscall.h>

#include "lib/arena.h"
#include "lib/escape.h"
#include "model/python.h"
#include "source/interp_frames.h"
#include "symbols/python/link.h"

#include "lib/fuzz.h"
#include "lib/harness.h"

#define WORDS 256

static uint64_t heap[WORDS];
static uint64_t anchor;
static struct memory memory;
static pthread_key_t key;
static struct python_layout layout;

static struct vmpin_recipe any_recipe(void)
{
	must(python_layout_find(9 + fuzz_below(4), (struct blob){}, &layout));
	/* The later ones are read alike, but have to describe themselves. */
	layout.version += layout.version == 12 ? fuzz_below(4) : 0;
	return python_layout_recipe(&layout);
}

static void expect_plain(struct blob link)
{
	struct python_call call = python_read_link(&layout, link);
	const char *label = escape(frame_python_label(&call.frame));

	must(fuzz_is_plain_text(label, strlen(label)) && strlen(label) < 8192);
}

static uint64_t any_word(void)
{
	static const uint64_t states[] = { 0x64, 0x24, 0x28, 0x30, 0 };

	switch (fuzz_below(8)) {
	case 0:
		return fuzz_number();
	case 1:
		return fuzz_pick(states);
	case 2:
		return layout.basic_size;
	default:
		return (uintptr_t)&heap[fuzz_below(WORDS / 2)];
	}
}

/* The thread's state is found, and all that it leads to is left to chance. */
static void memory_round(void)
{
	struct vmpin_recipe recipe = any_recipe();
	struct message message = {};
	struct interp_frames chain;

	for (size_t i = 0; i < WORDS; i++)
		heap[i] = any_word();
	heap[recipe.owner_at / 8] = pthread_self();
	recipe.check = (struct vmpin_path){ 1, { UINT16_MAX } };
	recipe.check_value = 0;
	must(!pthread_setspecific(key, heap));
	must(!syscall(SYS_get_robust_list, 0, &anchor, &(size_t){ 0 }));
	memory = memory_open(getpid());
	interp_frames_put(&memory, anchor, &recipe, &message);
	chain = interp_frames_get(&(struct cursor){ message.data, message.size });
	must(chain.links.count <= VMPIN_MAX_LINKS &&
	     message.size <= VMPIN_MAX_CHAIN_BYTES + 2 * VMPIN_MAX_LINK_BYTES);
	array_for_each(link, &chain.links)
		expect_plain(*link);
	free(message.data);
	arena_release();
	scratch_release();
}

TEST(any_memory_gives_a_bounded_stack_of_plain_text)
{
	must(!pthread_key_create(&key, NULL));
	EXPECT_EQ(0, fuzz_failures(memory_round, 1000));
}

static void link_round(void)
{
	static const char table[] = "\x80\x00\xe8\x41\x02\xf0\x03\x01\x01\x05\xd8\x04\x08\xff\x02\x80";
	const struct vmpin_recipe recipe = any_recipe();
	const uint64_t numbers[PYTHON_FIELDS] = {
		[PYTHON_BASIC_SIZE] = layout.basic_size,
		[PYTHON_INSTRUCTION] = fuzz_below(40) + (layout.version >= 11 ? layout.basic_size : 0),
		[PYTHON_FIRST_LINE] = fuzz_number(),
	};
	struct fuzz_input input;
	char link[512], *end = link;

	for (size_t i = 0; i < PYTHON_FIELDS; i++) {
		const struct vmpin_field *field = &recipe.fields[i];
		uint8_t width = field->forms[field->tag_mask ? fuzz_below(VMPIN_MAX_FORMS) : 0].width;
		struct vmpin_piece piece = { field->count_at ? sizeof(table) - 1 : width, width, 0 };

		end = mempcpy(end, &piece, sizeof(piece));
		end = mempcpy(end, field->count_at ? (const void *)table : &numbers[i], piece.size);
	}
	input = fuzz_mutate(link, end - link);
	expect_plain((struct blob){ input.data, input.size });
	free(input.data);
	arena_release();
	scratch_release();
}

TEST(any_link_gives_plain_text)
{
	EXPECT_EQ(0, fuzz_failures(link_round, 20000));
}

#define SCRIPT_OF(text) (python_script((struct blob){ text, sizeof(text) }) ?: "none")

TEST(the_script_is_found_among_the_options)
{
	EXPECT_STREQ("train.py", SCRIPT_OF("python3\0-u\0-W\0ignore\0-X\0dev\0train.py\0data.py"));
	EXPECT_STREQ("/bin/torchrun", SCRIPT_OF("python3\0/bin/torchrun\0train.py"));
	EXPECT_STREQ("train.py", SCRIPT_OF("python3\0-m\0mpi4py\0train.py"));
	EXPECT_STREQ("-m solver", SCRIPT_OF("python3\0-msolver\0input"));
	EXPECT_STREQ("-m solver", SCRIPT_OF("python3\0-m\0solver"));
	EXPECT_STREQ("-c", SCRIPT_OF("python3\0-c\0secret = 1"));
	EXPECT_STREQ("none", SCRIPT_OF("python3\0-i"));
}

TEST_HARNESS_MAIN
