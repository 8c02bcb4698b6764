// SPDX-License-Identifier: GPL-2.0
/* Files that are stripped, changed, gone, forbidden or stuck. */
#include <poll.h>
#include <sys/inotify.h>

#include "unit/symbols/capture.h"

#define NAMED		" inner < outer < crash with_array main * ."
#define UNNAMED		" [?] [?] [?] * ."
#define OTHER_USER	54321
#define SPLIT		"objcopy --only-keep-debug subject ./subject.debug; strip subject; " \
			"objcopy --add-gnu-debuglink=subject.debug subject"

/* Why the innermost frame has no symbols; it must still have its file and an offset. */
static const char *problem_of(struct subject *subject)
{
	const struct frame *frame = unwind(subject)->items;

	must(frame->object && frame->offset.known);
	must(!frame->problem || (!frame->function && !frame->file));
	return frame->problem ?: "none";
}

static struct subject *plain_subject(const char *flags)
{
	build_subject(flags);
	return capture("plain");
}

static void forget_details(struct mapping *mapping)
{
	mapping->build_id.size = 0;
	mapping->file_size = (struct maybe){ 0 };
	mapping->file_mtime = (struct maybe){ 0 };
}

static void mark_deleted(struct mapping *mapping)
{
	mapping->name = text_of("%s (deleted)", mapping->name);
}

TEST(a_stripped_frame_borrows_no_name)
{
	const struct stack *stack;

	REQUIRE_SOURCE();
	build_subject("");
	build_plugin("-fno-toplevel-reorder");
	shell("cp plugin.so whole.so; strip plugin.so");
	stack = unwind(capture("plugin call"));
	EXPECT_OUTLINE(stack, " [?] plugin_entry call_back main * .");
	EXPECT_STREQ("plugin.so", base_name(stack->items->object));
	EXPECT_CONTAINS(shell("readelf -n plugin.so"), text_of(": %s\n", stack->items->build_id));
	EXPECT_CONTAINS(shell("addr2line -fe whole.so %" PRIx64, stack->items->offset.value),
			"plugin_helper");
}

TEST(a_debug_file_must_match)
{
	static const char *const flags[] = { "-Wl,--build-id", "-Wl,--build-id=none" };

	REQUIRE_SOURCE();
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		struct subject *subject;

		build_subject(flags[i]);
		shell(SPLIT);
		subject = capture("plain");
		EXPECT_OUTLINE(unwind(subject), NAMED);
		shell("gcc -g %s -o subject.debug \"$S/subject.c\"", flags[i]);
		EXPECT_OUTLINE(unwind(subject), UNNAMED);
	}
}

TEST(dwz_files_are_followed)
{
	struct subject *subject;

	REQUIRE_SOURCE();
	build_subject("");
	shell("cp subject twin; dwz -m common subject twin");
	subject = capture("plain");
	EXPECT_OUTLINE(unwind(subject), NAMED);
	shell("rm common; mkfifo common");
	EXPECT_OUTLINE(unwind(subject), " crash with_array main * .");
}

/* Without vmpin's own search, which is what the case tests. */
static bool has_debug_file(const struct mapping *mapping)
{
	const char *id = shell("readelf -n '%s' | sed -n 's/.*Build ID: //p' | tr -d '\\n'",
			       mapping->name);

	return *id && !access(text_of("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2), R_OK);
}

TEST(the_installed_debug_file_stands_in)
{
	struct subject *subject;
	const struct frame *frame;
	uint64_t address;

	REQUIRE_SOURCE();
	build_subject("");
	subject = capture("heap");
	REQUIRE(has_debug_file(code_of(subject, "libc.so.6")), "needs libc6-dbg");
	frame = stack_find_function(unwind(subject), "malloc_printerr");
	ASSERT_NE(NULL, frame);
	EXPECT_STREQ("malloc.c", base_name(frame->file));
	address = frame->address - 1;
	code_of(subject, "libc.so.6")->name = "/nowhere/libc.so.6";
	EXPECT_STREQ("malloc_printerr", describe(subject, address).function ?: "");
}

TEST(a_rebuilt_file_gives_no_symbols)
{
	struct subject *subject;
	struct mapping *text;

	REQUIRE_SOURCE();
	subject = plain_subject("");
	text = code_of(subject, "subject");
	shell("touch -d yesterday subject");
	EXPECT_STREQ("none", problem_of(subject));
	shell("mv subject old");
	build_subject("-O1");
	EXPECT_STREQ("rebuilt since", problem_of(subject));
	EXPECT_EQ(subject->site.ip - text->start + text->offset,
		  subject->site.stack.items->offset.value);
	EXPECT_CONTAINS(shell("readelf -n old"), subject->site.stack.items->build_id);
}

TEST(without_a_build_id_the_time_must_match)
{
	struct subject *subject;

	REQUIRE_SOURCE();
	subject = plain_subject("-Wl,--build-id=none");
	EXPECT_STREQ("none", problem_of(subject));
	shell("touch -d yesterday subject");
	EXPECT_STREQ("rebuilt since", problem_of(subject));
}

TEST(from_procfs_the_inode_must_match)
{
	struct subject *subject;

	REQUIRE_SOURCE();
	build_subject("");
	subject = capture_alive("plain");
	forget_details(code_of(subject, "subject"));
	EXPECT_STREQ("none", problem_of(subject));
	shell("mv subject old; cp old subject");
	EXPECT_STREQ("rebuilt since", problem_of(subject));
}

TEST(a_deleted_program_is_read_while_it_lives)
{
	struct subject *subject;

	REQUIRE_SOURCE();
	build_subject("");
	subject = capture_alive("plain");
	shell("rm subject");
	mark_deleted(code_of(subject, "subject"));
	EXPECT_OUTLINE(unwind(subject), NAMED);
	subject->image.start_time += NSEC_PER_SEC;
	EXPECT_STREQ("deleted", problem_of(subject));
	EXPECT_STREQ("subject", base_name(subject->site.stack.items->object));
}

TEST(root_reads_a_deleted_library_while_it_is_mapped)
{
	struct subject *subject;
	struct mapping *text;

	REQUIRE_SOURCE();
	build_subject("");
	build_plugin("");
	subject = capture_alive("plugin call");
	text = code_of(subject, "plugin.so");
	REQUIRE(!access(text_of("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, subject->pid,
				text->start, text->end), R_OK), "needs CAP_SYS_ADMIN");
	shell("rm plugin.so");
	mark_deleted(text);
	EXPECT_OUTLINE(unwind(subject), " plugin_helper plugin_entry *");
}

/* The subject's name leads to its file only inside its own mount namespace. */
TEST(a_containers_file_is_read_through_its_process)
{
	struct command *container;
	struct subject *subject;

	REQUIRE_SOURCE();
	REQUIRE(!run_command("unshare", "-rm", "true")->status, "needs namespaces");
	subject = plain_subject("");
	shell("mv subject inside; cp /bin/true subject");
	container = command_start(ARGS("unshare", "-rm", "sh", "-ec",
				       "mount --bind inside subject; echo ready; exec cat"));
	command_await(container, "ready");
	EXPECT_STREQ("rebuilt since", problem_of(subject));
	subject->image.pid = container->pid;
	subject->image.start_time = start_time_of(container->pid);
	EXPECT_OUTLINE(unwind(subject), NAMED);
}

TEST(a_fifo_is_not_opened)
{
	struct subject *subject;

	REQUIRE_SOURCE();
	subject = plain_subject("");
	shell("rm subject; mkfifo subject");
	EXPECT_STREQ("not a regular file", problem_of(subject));
}

TEST(root_reads_with_the_owners_rights)
{
	struct subject *subject;

	REQUIRE_SOURCE();
	REQUIRE_ROOT();
	subject = plain_subject("");
	subject->image.uid = OTHER_USER;
	shell("chmod 755 subject");
	EXPECT_STREQ("none", problem_of(subject));
	shell("chmod 750 subject");
	EXPECT_STREQ("not readable", problem_of(subject));
}

/* Until the lease is given up, others who open the file hang, and SIGIO comes here. */
static int take_lease(const char *path)
{
	int fd = open(path, O_RDONLY);

	must(fd >= 0 && !fcntl(fd, F_SETLEASE, F_WRLCK));
	return fd;
}

TEST(a_stuck_file_costs_only_its_file_system)
{
	struct frame in_libc = { 0 };
	struct subject *subject;
	struct pollfd reading;
	sigset_t all;
	int ends[2], lease;

	REQUIRE_SOURCE();
	subject = plain_subject("");
	code_of(subject, "subject")->device++;
	sigfillset(&all);
	must(!pipe(ends) && !sigprocmask(SIG_BLOCK, &all, NULL));
	signal(SIGCHLD, SIG_IGN);
	lease = take_lease("subject");

	in_libc.address = code_of(subject, "libc.so.6")->start;
	symbols_unwind(&subject->site);
	symbols_describe(&subject->image, &in_libc);
	symbols_resolve();
	EXPECT_STREQ("file system does not answer", subject->site.stack.items->problem ?: "");
	EXPECT_EQ(NULL, in_libc.problem);

	close(ends[1]);
	reading = (struct pollfd){ .fd = ends[0] };
	EXPECT_EQ(1, poll(&reading, 1, 0));
	close(lease);
	EXPECT_STREQ("file system does not answer", problem_of(subject));
}

static int plugin_lease;

static void cut_subject_short(int number)
{
	if (!truncate("subject", 0))
		fcntl(plugin_lease, F_SETLEASE, F_UNLCK);
}

/* The reader has the program mapped when it is cut short, and so dies of SIGBUS. */
TEST(a_file_that_kills_the_reader_loses_only_its_own_symbols)
{
	struct frame frames[4] = { 0 };
	struct subject *subject;

	REQUIRE_SOURCE();
	build_subject("");
	build_plugin("");
	subject = capture("plugin");
	frames[0].address = told("big_table");
	frames[1].address = told("plugin_entry");
	frames[2].address = subject->site.ip;
	frames[3].address = told("plugin_entry") + 1;
	sigaction(SIGIO, &(struct sigaction){ .sa_handler = cut_subject_short }, NULL);
	plugin_lease = take_lease("plugin.so");
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		symbols_describe(&subject->image, &frames[i]);
	symbols_resolve();
	EXPECT_STREQ("damaged", frames[2].problem ?: "");
	EXPECT_STREQ("plugin_entry", frames[3].function ?: "");
}

TEST(ranks_share_one_reading_of_a_file)
{
	struct subject ranks[128], *subject;
	struct inotify_event events[8];
	int watch = inotify_init1(IN_NONBLOCK);

	REQUIRE_SOURCE();
	subject = plain_subject("");
	/* Reads keep two opens in a row from being merged into one event. */
	must(inotify_add_watch(watch, "subject", IN_OPEN | IN_ACCESS) >= 0);
	for (size_t i = 0; i < ARRAY_SIZE(ranks); i++) {
		ranks[i] = *subject;
		ranks[i].image.pid += i;
		ranks[i].site.image = &ranks[i].image;
		symbols_unwind(&ranks[i].site);
	}
	symbols_resolve();
	EXPECT_OUTLINE(&ranks[127].site.stack, NAMED);
	EXPECT_LT(read(watch, events, sizeof(events)), sizeof(events));
}

TEST_HARNESS_MAIN
