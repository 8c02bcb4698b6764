// SPDX-License-Identifier: GPL-2.0
/* vmpin maps, from both sources, and debugfs, against what smaps says. */
#include <sys/mman.h>

#include "lib/provoke.h"
#include "lib/test.h"

#define REQUIRE_DEBUGFS() REQUIRE(!access(DEBUGFS "pid", W_OK), "needs root and debugfs")
#define MANY_PAGES 3000

/* Kept apart from the program's own table, so that a slip in either shows. */
static const char *const flag_of_code[][2] = {
	{ "rd", "read" }, { "wr", "write" }, { "ex", "exec" }, { "sh", "shared" },
	{ "mr", "mayread" }, { "mw", "maywrite" }, { "me", "mayexec" }, { "ms", "mayshare" },
	{ "gd", "growsdown" }, { "pf", "pfnmap" }, { "dw", "denywrite" }, { "lo", "locked" },
	{ "io", "io" }, { "sr", "seq_read" }, { "rr", "rand_read" }, { "dc", "dontcopy" },
	{ "de", "dontexpand" }, { "ac", "account" }, { "nr", "noreserve" }, { "ht", "hugetlb" },
	{ "wf", "wipeonfork" }, { "dd", "dontdump" }, { "sd", "softdirty" }, { "mm", "mixedmap" },
	{ "hg", "hugepage" }, { "nh", "nohugepage" }, { "mg", "mergeable" }, { "sl", "sealed" },
	{ "bt", "arch_1" }, { "ar", "arch_1" }, { "lf", "lockonfault" }, { "dp", "droppable" },
};

static const char *flag_named(const char *code)
{
	for (size_t i = 0; i < ARRAY_SIZE(flag_of_code); i++)
		if (!strcmp(flag_of_code[i][0], code))
			return flag_of_code[i][1];
	fail("smaps has the unknown flag '%s'", code);
}

static void must_match_flags(const json_t *mapping, char *codes)
{
	size_t count = 0;
	char *rest;

	for (char *code = strtok_r(codes, " ", &rest); code; code = strtok_r(NULL, " ", &rest)) {
		if (!has_flag(mapping, flag_named(code)))
			fail("%s lacks %s", json_dumps(mapping, 0), flag_named(code));
		count++;
	}
	if (count != json_array_size(json_at(mapping, "flags")))
		fail("%s has flags that smaps lacks", json_dumps(mapping, 0));
}

static void must_match_heading(const json_t *mapping, const char *line)
{
	char *rest = strdup(line);
	unsigned long start = strtoul(strsep(&rest, "-"), NULL, 16);
	unsigned long end = strtoul(strsep(&rest, " "), NULL, 16);
	const char *permissions = strsep(&rest, " ");
	unsigned long offset = strtoul(strsep(&rest, " "), NULL, 16);
	unsigned long inode = strtoul(strchr(rest, ' '), &rest, 10);
	const char *path = rest + strspn(rest, " ");

	if (!mapping || start != number_at(mapping, "start") || end != number_at(mapping, "end") ||
	    strcmp(permissions, text_at(mapping, "permissions")) != 0 ||
	    strcmp(path, json_string_value(json_at(mapping, "path")) ?: "") != 0 ||
	    (inode && offset != number_at(mapping, "offset")))
		fail("'%s' is not %s", line, json_dumps(mapping, 0));
}

/* Returns the list of mappings. */
static json_t *must_match_smaps(pid_t pid, const char *source)
{
	struct command *maps = vmpin("maps", "--json", "--source", source, text_of("%d", pid));
	char *rest = file_read(text_of("/proc/%d/smaps", pid));
	json_t *list = json_at(maps->json, "maps");
	size_t count = 0;

	must(!maps->status && !strcmp(text_at(maps->json, "source"), source));
	/* The vsyscall page comes last, and is no mapping of the process. */
	while (*rest && strncmp(rest, "ffffffffff600000", 16) != 0) {
		const json_t *mapping = json_array_get(list, count++);

		must_match_heading(mapping, strsep(&rest, "\n"));
		rest = strstr(rest, "VmFlags:") + strlen("VmFlags:");
		must_match_flags(mapping, strsep(&rest, "\n"));
	}
	must(count && count == json_array_size(list));
	return list;
}

static void must_agree(const json_t *from_module, const json_t *from_procfs)
{
	json_t *mapping;
	size_t i;

	json_array_foreach(from_module, i, mapping)
		if (!json_equal(mapping, json_array_get(from_procfs, i)))
			fail("%s is not %s", json_dumps(mapping, 0),
			     json_dumps(json_array_get(from_procfs, i), 0));
}

static char *cat(pid_t pid, const char *name)
{
	struct command *shell = run_command("sh", "-c", "echo $1 >$0/pid && cat $0/$2", DEBUGFS,
					    text_of("%d", pid), name);

	must(!shell->status);
	return shell->out;
}

static const char *debugfs_line(const json_t *mapping)
{
	const char *path = json_string_value(json_at(mapping, "path"));
	const char *flags = "";
	json_t *flag;
	size_t i;

	json_array_foreach(json_at(mapping, "flags"), i, flag)
		flags = text_of("%s%s%s", flags, i ? "," : "", json_string_value(flag));
	return text_of("%08lx-%08lx %08lx %s%s%s", number_at(mapping, "start"),
		       number_at(mapping, "end"),
		       json_at(mapping, "offset") ? number_at(mapping, "offset") : 0,
		       *flags ? flags : "-", path ? " " : "", path ?: "");
}

static void must_match_debugfs(pid_t pid, const json_t *list)
{
	char *rest = cat(pid, "maps");
	json_t *mapping;
	size_t i;

	must(*strsep(&rest, "\n") == '#');
	json_array_foreach(list, i, mapping) {
		const char *line = strsep(&rest, "\n");

		if (!rest || strcmp(line, debugfs_line(mapping)) != 0)
			fail("'%s' is not '%s'", line, debugfs_line(mapping));
	}
	must(!*rest);
}

static char *advised(int advice)
{
	char *page = map_pages(1);

	must(!madvise(page, PAGE_BYTES, advice));
	return page;
}

SCENARIO(map_every_kind)
{
	int file = memfd_create("a name", 0);
	char *hidden = advised(MADV_DONTFORK);

	must(file >= 0 && !ftruncate(file, 2 * (off_t)PAGE_BYTES));
	must(pin_anyhow(hidden, PAGE_BYTES) >= 0 && !mlock(map_pages(1), PAGE_BYTES));
	advised(MADV_SEQUENTIAL);
	advised(MADV_RANDOM);
	truth("hidden", hidden);
	truth("wiped", advised(MADV_WIPEONFORK));
	truth("undumped", advised(MADV_DONTDUMP));
	truth("shared", mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, file, (off_t)PAGE_BYTES));
	must(mmap(NULL, PAGE_BYTES, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	must(mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) !=
	     MAP_FAILED);
	hold();
}

TEST(procfs_matches_smaps)
{
	must_match_smaps(start_scenario(map_every_kind)->pid, "procfs");
}

TEST(module_matches_smaps_and_procfs)
{
	REQUIRE_MODULE();
	pid_t pid = start_scenario(map_every_kind)->pid;

	must_agree(must_match_smaps(pid, "module"), must_match_smaps(pid, "procfs"));
}

TEST(says_what_a_child_and_a_core_dump_get)
{
	struct command *target = start_scenario(map_every_kind);
	struct command *maps = vmpin("maps", "--json", text_of("%d", target->pid));
	json_t *undumped = find_mapping(maps, truth_of(target, "undumped"));

	EXPECT_STREQ("nothing", text_at(find_mapping(maps, truth_of(target, "hidden")), "child"));
	EXPECT_STREQ("zeroes", text_at(find_mapping(maps, truth_of(target, "wiped")), "child"));
	EXPECT_STREQ("shared", text_at(find_mapping(maps, truth_of(target, "shared")), "child"));
	EXPECT_STREQ("copy", text_at(undumped, "child"));
	EXPECT_TRUE(json_is_false(json_at(undumped, "core")));
	EXPECT_TRUE(json_is_true(json_at(undumped, "ptrace")));
}

SCENARIO(map_many)
{
	char *pages = map_pages(MANY_PAGES);

	for (size_t i = 0; i < MANY_PAGES; i += 2)
		must(!mprotect(pages + i * PAGE_BYTES, PAGE_BYTES, PROT_READ));
	hold();
}

TEST(long_lists_lose_and_repeat_nothing)
{
	REQUIRE_MODULE();
	REQUIRE_DEBUGFS();
	pid_t pid = start_scenario(map_many)->pid;
	json_t *list = must_match_smaps(pid, "module");

	EXPECT_LT(MANY_PAGES, json_array_size(list));
	must_match_debugfs(pid, list);
}

TEST(cat_shows_flags_and_pinned_pages)
{
	REQUIRE_MODULE();
	REQUIRE_DEBUGFS();
	struct command *target = start_scenario(map_every_kind);
	unsigned long page = truth_of(target, "hidden");

	must_match_debugfs(target->pid, must_match_smaps(target->pid, "module"));
	EXPECT_STREQ(text_of("# range bytes precision sharing\n%08lx-%08lx %zu exact private\n",
			     page, page + PAGE_BYTES, PAGE_BYTES), cat(target->pid, "pinned"));
	EXPECT_CONTAINS(cat(target->pid, "pins"),
			text_of("\n%d %08lx %zu %s rw ", target->pid, page, PAGE_BYTES,
				anyhow_owner()));
	EXPECT_CONTAINS(cat(target->pid, "processes"), text_of("\n%d 0 maps_test 1 ", target->pid));
	EXPECT_CONTAINS(cat(target->pid, "status"), "\nfeature holes on ");
}

TEST(debugfs_keeps_its_pid_after_a_bad_one)
{
	static const char *const bad[] = { "0", "-1", "12x", "4194304", "99999999999999999999" };

	REQUIRE_MODULE();
	REQUIRE_DEBUGFS();
	file_write(DEBUGFS "pid", text_of(" %d\r\n", getpid()));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_NE(0, run_command("sh", "-c", "echo $1 >$0/pid", DEBUGFS, bad[i])->status);
	EXPECT_STREQ(text_of("%d\n", getpid()), file_read(DEBUGFS "pid"));
}

static void must_refuse(const char *source, pid_t pid, const char *reason)
{
	struct command *maps = vmpin("maps", "--source", source, text_of("%d", pid));

	must(maps->status == 2 && !*maps->out && strstr(maps->err, reason));
	must(strchr(maps->err, '\n') == strrchr(maps->err, '\n'));
}

TEST(names_what_has_no_mappings)
{
	REQUIRE_MODULE();
	REQUIRE(!strcmp(file_read("/proc/2/comm"), "kthreadd\n"), "needs the first pid namespace");
	pid_t child = fork();
	siginfo_t info;

	if (!child)
		_exit(0);
	ASSERT_EQ(0, waitid(P_PID, child, &info, WEXITED | WNOWAIT));
	must_refuse("module", child, "no process");
	must_refuse("procfs", child, "no process");
	wait_for(child);
	must_refuse("module", child, "no process");
	must_refuse("procfs", child, "no process");
	must_refuse("module", 2, "kernel thread");
	must_refuse("procfs", 2, "kernel thread");
}

static json_t *listed_by_ps(pid_t pid, const char *source)
{
	json_t *row;
	size_t i;

	json_array_foreach(json_at(vmpin("ps", "--json", "--source", source)->json, "processes"),
			   i, row)
		if (number_at(row, "pid") == pid)
			return row;
	fail("ps does not list %d", pid);
}

TEST(every_view_of_an_mpi_rank_agrees)
{
	const char *program = selftests_path("programs/mpi_resting");

	REQUIRE_MODULE();
	REQUIRE_DEBUGFS();
	REQUIRE_RDMA();
	REQUIRE(!access(program, X_OK), "needs Open MPI");
	struct command *job = command_start(ARGS("bash", "-c",
						 ". \"$0\"; mpi_over_ucx; exec mpirun -np 1 \"$1\"",
						 selftests_path("lib/mpi.sh"), program));
	pid_t pid = (pid_t)truth_of(scenario_await_hold(job), "pid");
	json_t *list = must_match_smaps(pid, "module"), *row = listed_by_ps(pid, "module");
	json_t *procfs_row = listed_by_ps(pid, "procfs"), *value;
	const char *key;

	must_agree(list, must_match_smaps(pid, "procfs"));
	must_match_debugfs(pid, list);
	EXPECT_CONTAINS(cat(pid, "maps"), ",dontcopy,");
	EXPECT_CONTAINS(cat(pid, "pinned"), " private\n");
	EXPECT_EQ(0, number_at(row, "rank"));
	json_object_foreach(procfs_row, key, value)
		EXPECT_TRUE(json_is_null(value) || json_equal(value, json_object_get(row, key)))
			TH_LOG("the sources differ on '%s'", key);
	EXPECT_EQ(0, command_wait(job)->status);
}

TEST_HARNESS_MAIN
