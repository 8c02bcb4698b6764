// SPDX-License-Identifier: GPL-2.0
/* Single addresses, variables and contested functions. */
#include "unit/symbols/capture.h"

static const char *as_addr2line(const struct frame *frame)
{
	return scratch("%s\n%s:%u\n", frame->function, base_name(frame->file ?: ""), frame->line);
}

static const char *ask_addr2line(const struct frame *frame)
{
	return shell("addr2line -sfe '%s' %" PRIx64 " | cut -d' ' -f1", frame->object,
		     frame->offset.value);
}

TEST(code_agrees_with_addr2line)
{
	struct subject *subject;
	struct frame frames[200] = { 0 };
	unsigned int compared = 0;

	REQUIRE_SOURCE();
	build_subject("");
	build_plugin("");
	subject = capture("plugin");
	frames[0].address = told("plugin_entry");
	for (size_t i = 1; i < ARRAY_SIZE(frames); i++)
		frames[i].address = subject->site.ip + 3 * i;
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		symbols_describe(&subject->image, &frames[i]);
	symbols_resolve();
	EXPECT_STREQ("plugin_entry", frames[0].function);
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		/* addr2line gives the padding after a function that function's name. */
		if (!frames[i].function || !frames[i].file)
			continue;
		EXPECT_STREQ(ask_addr2line(&frames[i]), as_addr2line(&frames[i]));
		compared++;
	}
	EXPECT_GT(compared, 50);
}

TEST(other_memory_has_no_object)
{
	struct subject *subject;

	REQUIRE_SOURCE();
	build_subject("");
	subject = capture("plain");
	EXPECT_EQ(NULL, describe(subject, 0).object);
	EXPECT_EQ(NULL, describe(subject, subject->site.sp).object);
	EXPECT_EQ(NULL, describe(subject, told("big_table") + (2 << 20)).object);
	EXPECT_EQ(NULL, describe(subject, UINT64_MAX).object);
}

static struct variables variables_in(const struct subject *subject, uint64_t start, uint64_t end)
{
	struct variables variables = { 0 };

	symbols_list_variables(&subject->image, start, end, &variables);
	symbols_resolve();
	return variables;
}

TEST(variables_overlap_the_range)
{
	struct variables variables;
	struct subject *subject;
	uint64_t table;

	REQUIRE_SOURCE();
	build_subject("");
	build_plugin("");
	subject = capture("plugin");
	table = told("big_table");
	variables = variables_in(subject, table + 500000, table + 504096);
	ASSERT_EQ(1, variables.count);
	EXPECT_STREQ("big_table", variables.items[0].name);
	EXPECT_EQ(table, variables.items[0].address);
	EXPECT_EQ(1 << 20, variables.items[0].size);

	variables = variables_in(subject, told("plugin_data"), told("plugin_data") + 1);
	ASSERT_EQ(1, variables.count);
	EXPECT_STREQ("plugin_data", variables.items[0].name);

	variables = variables_in(subject, 0, UINT64_MAX);
	ASSERT_EQ(64, variables.count);
	for (size_t i = 1; i < variables.count; i++) {
		EXPECT_LT(variables.items[i - 1].address, variables.items[i].address);
		EXPECT_EQ(NULL, strpbrk(variables.items[i].name, "@."));
	}
}

TEST(overrides_are_in_lookup_order)
{
	static const char *const order[] = { "subject", "first.so", "plugin.so", "libc.so.6" };
	struct overrides overrides = { 0 };

	REQUIRE_SOURCE();
	build_subject("\"$S/plugin.c\" -Wl,--no-as-needed -lm");
	build_plugin("");
	shell("cp plugin.so first.so");
	symbols_list_overrides(&capture("preload")->image, &overrides);
	symbols_resolve();
	ASSERT_EQ(1, overrides.count);
	EXPECT_STREQ("munlockall", overrides.items[0].symbol);
	ASSERT_EQ(ARRAY_SIZE(order), overrides.items[0].objects.count);
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		EXPECT_STREQ(order[i], base_name(overrides.items[0].objects.items[i]));
}

TEST_HARNESS_MAIN
