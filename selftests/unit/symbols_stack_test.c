// SPDX-License-Identifier: GPL-2.0
/* Stacks of real processes that are gone. */
#include "unit/symbols/capture.h"

#define PLAIN_STACK " inner < outer < crash with_array main * _start ."

FIXTURE(build) {
};

FIXTURE_VARIANT(build) {
	const char *flags;
};

FIXTURE_VARIANT_ADD(build, pie) { "-fPIE -pie" };
FIXTURE_VARIANT_ADD(build, fixed) { "-fno-PIE -no-pie" };
FIXTURE_VARIANT_ADD(build, gold) { "-fuse-ld=gold" };
FIXTURE_VARIANT_ADD(build, lld) { "-fuse-ld=lld" };
FIXTURE_VARIANT_ADD(build, large_pages) { "-fuse-ld=lld -Wl,-z,max-page-size=65536" };
FIXTURE_VARIANT_ADD(build, debug_frame) { "-fno-asynchronous-unwind-tables -gdwarf-4 -gz" };
FIXTURE_VARIANT_ADD(build, link_time) { "-flto" };
FIXTURE_VARIANT_ADD(build, narrow) { "-m32" };

FIXTURE_SETUP(build)
{
}

FIXTURE_TEARDOWN(build)
{
}

TEST_F(build, has_every_call_and_line)
{
	static const char *const marks[] = { "inner", "outer", "crash", "with_array", "main" };
	const struct stack *stack;

	REQUIRE_SOURCE();
	build_subject(variant->flags);
	stack = unwind(capture("plain"));
	EXPECT_OUTLINE(stack, PLAIN_STACK);
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		EXPECT_EQ(line_of("subject.c", marks[i]), stack->items[i].line);
		EXPECT_EQ(0, access(stack->items[i].file, R_OK));
		EXPECT_STREQ("subject.c", base_name(stack->items[i].file));
	}
}

TEST_F(build, finds_data_and_bss)
{
	static const char *const names[] = { "first_counter", "big_table", "greeting" };
	struct subject *subject;

	REQUIRE_SOURCE();
	build_subject(variant->flags);
	subject = capture("plain");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct frame frame = describe(subject, told(names[i]) + 3);
		const char *linked = shell("nm subject | grep -w %s", names[i]);

		EXPECT_STREQ(names[i], frame.function ?: "");
		EXPECT_EQ(3, frame.symbol_offset);
		EXPECT_EQ(strtoull(linked, NULL, 16) + 3, frame.offset.value);
	}
}

FIXTURE(death) {
};

FIXTURE_VARIANT(death) {
	const char *flags, *how, *outline;
};

#define DEATH(name, flags, how, outline) FIXTURE_VARIANT_ADD(death, name) { flags, how, outline }
#define HANDLED "* raise abort handler * ^inner < outer < crash with_array main * ."

DEATH(null_call, "", "call", " [?] call_back main * .");
DEATH(wild_call, "", "wild call", " big_table call_back main * .");
DEATH(in_thread, "", "thread", " inner < outer < crash in_thread * .");
DEATH(in_plugin, "", "plugin call", " plugin_helper plugin_entry call_back main * .");
DEATH(before_main, "", "preload early", " plugin_start * .");
DEATH(in_vdso, "", "vdso", "* clock_getres ask_time main * .");
DEATH(in_realloc, "", "heap", "* raise abort * realloc damage_heap main * .");
DEATH(in_handler, "", "handled", HANDLED);
DEATH(on_signal_stack, "", "handled aside", "* abort handler * ^inner < outer < crash");
DEATH(null_call_handled, "", "handled call", "* abort handler * ^[?] call_back main * .");
DEATH(narrow_null_call, "-m32", "call", " [?] call_back main * .");
DEATH(narrow_in_realloc, "-m32", "heap", "* raise abort * realloc damage_heap main * .");
DEATH(narrow_in_handler, "-m32", "handled", HANDLED);
DEATH(narrow_in_info_handler, "-m32", "handled info", HANDLED);

FIXTURE_SETUP(death)
{
}

FIXTURE_TEARDOWN(death)
{
}

TEST_F(death, unwinds)
{
	REQUIRE_SOURCE();
	build_subject(variant->flags);
	build_plugin("");
	EXPECT_OUTLINE(unwind(capture(variant->how)), variant->outline);
}

TEST(an_overflow_gives_256_frames)
{
	const struct stack *stack;

	REQUIRE_SOURCE();
	build_subject("");
	stack = unwind(capture("overflow"));
	EXPECT_EQ(256, stack->count);
	EXPECT_OUTLINE(stack, " recurse * recurse");
}

TEST(a_call_that_never_returns_has_its_own_line)
{
	const struct frame *frame;

	REQUIRE_SOURCE();
	build_subject("");
	frame = stack_find_function(unwind(capture("handled")), "handler");
	ASSERT_NE(NULL, frame);
	EXPECT_EQ(line_of("subject.c", "handler"), frame->line);
}

TEST(text_may_be_split_or_partly_missing)
{
	struct subject *subject;
	struct mapping *text;

	REQUIRE_SOURCE();
	build_subject("-falign-functions=4096");
	subject = capture("plain");
	text = code_of(subject, "subject");
	text->offset += text->end - text->start - getpagesize();
	text->start = text->end - getpagesize();
	ASSERT_LT(subject->site.ip, text->start);
	EXPECT_OUTLINE(unwind(subject), PLAIN_STACK);
}

TEST(cplusplus_is_demangled)
{
	const struct stack *stack;

	REQUIRE_SOURCE();
	shell("g++ -O2 -g -Wno-attributes -o subject \"$S/subject.cc\"");
	stack = unwind(capture("plain"));
	EXPECT_OUTLINE(stack, " mesh::Grid<int>::store(int) < mesh::Grid<int>::refine(int) main *");
	EXPECT_EQ(line_of("subject.cc", "refine"), stack->items[1].line);
}

TEST(fortran_has_its_own_names)
{
	const struct stack *stack;

	REQUIRE_SOURCE();
	shell("gfortran -O2 -g -o subject \"$S/subject.f90\"");
	stack = unwind(capture("plain"));
	EXPECT_OUTLINE(stack, " halo::exchange *advance *solver *main * .");
	EXPECT_EQ(line_of("subject.f90", "exchange"), stack->items[0].line);
	shell("gfortran -o subject \"$S/subject.f90\"");
	EXPECT_OUTLINE(unwind(capture("plain")), " halo::exchange advance_ *");
}

TEST(a_site_without_an_image_has_one_frame)
{
	struct site site = { .machine = EM_X86_64, .ip = 0x1234 };

	symbols_unwind(NULL);
	symbols_unwind(&site);
	symbols_unwind(&site);
	symbols_resolve();
	EXPECT_OUTLINE(&site.stack, " [?]");
	EXPECT_EQ(0x1234, site.stack.items[0].address);
}

TEST_HARNESS_MAIN
