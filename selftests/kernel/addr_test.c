// SPDX-License-Identifier: GPL-2.0
/* vmpin addr, and the names in stacks: against binutils and gdb, and when the file has changed. */
#include <dlfcn.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/provoke.h"
#include "lib/tape.h"
#include "lib/test.h"

static const char *const objects[] = { "program", "library", "plugin", NULL };

static void copy_file(const char *from, const char *to)
{
	must(!run_command("cp", "--remove-destination", from, to)->status);
}

static int halve(int number)
{
	return number / 2;
}

SCENARIO(load_plugin)
{
	void *plugin = dlopen(arg, RTLD_NOW);

	must(plugin);
	truth("pid", getpid());
	truth("program", halve);
	truth("library", dlsym(RTLD_DEFAULT, "solver_step"));
	truth("plugin", dlsym(plugin, "solver_step"));
	truth("variable", (int *)dlsym(plugin, "solver_grid") + 3);
	truth("heap", malloc(1));
	truth("stack", &plugin);
	hold();
}

/* Under vmpin run, with libsolver.so loaded at start and a copy of it opened later. */
static struct command *start_with_plugin(void)
{
	const char *library = selftests_path("programs/libsolver.so");
	const char *plugin = scratch_path("plugin.so");

	copy_file(library, plugin);
	return scenario_await_hold(command_start(ARGS(vmpin_path(), "run", "--", "env",
						      text_of("LD_PRELOAD=%s", library),
						      realpath("/proc/self/exe", NULL),
						      "--scenario", "load_plugin", plugin)));
}

static char *hex(const struct command *job, const char *key)
{
	return text_of("%#lx", truth_of(job, key));
}

/* One row for each key's address, in order. */
static json_t *look_up(const struct command *job, pid_t pid, const char *const keys[])
{
	struct command *addr = command_start(ARGS(vmpin_path(), "addr", "--json", text_of("%d", pid)));

	for (; *keys; keys++)
		dprintf(addr->input, "%s: ip=%s\r\n", *keys, hex(job, *keys));
	must(!command_wait(addr)->status);
	return json_at(addr->json, "addresses");
}

static void expect_as_addr2line(struct __test_metadata *_metadata, const json_t *row)
{
	const char *said = run_command("addr2line", "-fse", text_at(row, "path"),
				       text_at(row, "offset"))->out;

	EXPECT_CONTAINS(said, text_of("%s\n%s", text_at(row, "symbol"), text_at(row, "source")));
}

TEST(agrees_with_addr2line_alive_and_dead)
{
	REQUIRE_MODULE();
	REQUIRE_PROGRAM("/usr/bin/addr2line");
	const char *const *keys = ARGS("program", "library", "plugin", "variable", "heap", "stack");
	struct command *job = start_with_plugin();
	pid_t pid = (pid_t)truth_of(job, "pid");
	json_t *alive = look_up(job, pid, keys), *dead = look_up(command_wait(job), pid, keys);

	EXPECT_STREQ("halve", text_at(alive, "0.symbol"));
	EXPECT_STREQ(selftests_path("programs/libsolver.so"), text_at(alive, "1.path"));
	EXPECT_STREQ(scratch_path("plugin.so"), text_at(alive, "2.path"));
	EXPECT_STREQ("solver_grid", text_at(alive, "3.symbol"));
	EXPECT_EQ(3 * sizeof(int), number_at(alive, "3.symbol_offset"));
	for (int i = 0; objects[i]; i++)
		expect_as_addr2line(_metadata, json_array_get(alive, i));
	for (int i = 0; i < 4; i++)
		for (const char *const *key = ARGS("path", "offset", "symbol", "line"); *key; key++)
			EXPECT_TRUE(json_equal(json_at(alive, text_of("%d.%s", i, *key)),
					       json_at(dead, text_of("%d.%s", i, *key))));
	EXPECT_STREQ("[heap]", text_at(alive, "4.path"));
	EXPECT_CONTAINS(text_at(dead, "4.note"), "heap");
	EXPECT_STREQ("[stack]", text_at(alive, "5.path"));
	EXPECT_CONTAINS(text_at(dead, "5.note"), "stack");
}

TEST(agrees_with_gdb)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	REQUIRE_PROGRAM("/usr/bin/gdb");
	struct command *job = start_with_plugin();
	pid_t pid = (pid_t)truth_of(job, "pid");
	json_t *rows = look_up(job, pid, objects);
	const char *script = scratch_path("script"), *said;

	file_write(script, "");
	for (int i = 0; objects[i]; i++)
		file_append(script, text_of("info line *%s\n", hex(job, objects[i])));
	said = run_command("gdb", "-nx", "-batch", "-iex", "set debug-file-directory /none",
			   "-p", text_of("%d", pid), "-x", script)->out;
	for (int i = 0; objects[i]; i++) {
		const json_t *row = json_array_get(rows, i);
		char *line;

		said = strstr(said, "\nLine ");
		ASSERT_NE(NULL, said++);
		line = strndup(said, strcspn(said, "\n"));
		EXPECT_CONTAINS(line, text_of("Line %lu of", number_at(row, "line")));
		EXPECT_CONTAINS(line, text_of("%s\" starts at address %s <%s>",
					      basename(text_at(row, "file")), text_at(row, "address"),
					      text_at(row, "symbol")));
	}
}

static unsigned long stack_bottom(void)
{
	char *maps = file_read("/proc/self/maps"), *name = strstr(maps, "[stack]");

	return strtoul((char *)memrchr(maps, '\n', name - maps) + 1, NULL, 16);
}

SCENARIO(have_each_kind)
{
	char *hidden = map_pages(1), *unmapped = map_pages(1);

	must(pin_anyhow(hidden, 64) >= 0 && !madvise(hidden, PAGE_BYTES, MADV_DONTFORK));
	must(!munmap(unmapped, PAGE_BYTES));
	truth("hidden", hidden);
	truth("vdso", getauxval(AT_SYSINFO_EHDR));
	truth("guard-gap", stack_bottom() - 64 * PAGE_BYTES);
	truth("unmapped", unmapped);
#ifdef __powerpc64__
	truth("kernel", 0xc000000001000000UL);
#else
	truth("kernel", 0xffffffff81000000UL);
#endif
	truth("non-canonical", 0xdeadbeefdeadbeefUL);
	truth("vsyscall", 0xffffffffff600400UL);
	truth("child", fork_sleeper(NULL));
	hold();
}

TEST(tells_every_kind_of_address_apart)
{
	REQUIRE_MODULE();
	const char *const kinds[] = {
		"vdso", "guard-gap", "unmapped", "kernel", "non-canonical",
#ifdef __x86_64__
		"vsyscall",
#endif
		NULL
	};
	struct command *job = start_scenario(have_each_kind);
	json_t *rows = look_up(job, job->pid, kinds);

	for (int i = 0; kinds[i]; i++)
		EXPECT_STREQ(kinds[i], text_at(json_array_get(rows, i), "kind"));
	EXPECT_CONTAINS(text_at(rows, "2.note"), "fits nothing in this run");

	rows = look_up(job, job->pid, ARGS("hidden"));
	EXPECT_STREQ("nothing", text_at(rows, "0.child"));
	EXPECT_TRUE(json_is_true(json_at(rows, "0.ptrace")));
	EXPECT_CONTAINS(text_at(rows, "0.pin"), anyhow_owner());

	rows = look_up(job, (pid_t)truth_of(job, "child"), ARGS("hidden"));
	EXPECT_STREQ("hole", text_at(rows, "0.kind"));
	EXPECT_TRUE(json_is_false(json_at(rows, "0.ptrace")));
}

TEST(says_when_a_process_left_no_record)
{
	REQUIRE_MODULE();
	struct command *addr = vmpin("addr", text_of("%d", run_command("true")->pid), "0x401000");

	EXPECT_EQ(2, addr->status);
	EXPECT_CONTAINS(addr->err, "left no record");
}

static json_t *why(pid_t pid)
{
	return find_finding(why_pid(pid), ANY_CAUSE, pid);
}

TEST(stack_of_a_cxx_program)
{
	REQUIRE_MODULE();
	REQUIRE_PROGRAM(selftests_path("programs/mesh_cxx"));
	json_t *finding = why(run_command(selftests_path("programs/mesh_cxx"))->pid);

	EXPECT_CONTAINS(text_at(finding, "what"), "mesh::Grid<int>::at");
	EXPECT_CONTAINS(text_at(finding, "what"), "(mesh_cxx.cc:9)");
	EXPECT_STREQ("main", text_at(finding, "evidence.stack.1.function"));
}

TEST(stack_of_a_fortran_program)
{
	REQUIRE_MODULE();
	REQUIRE_PROGRAM(selftests_path("programs/mesh_fortran"));
	json_t *finding = why(run_command(selftests_path("programs/mesh_fortran"))->pid);

	EXPECT_CONTAINS(text_at(finding, "what"), "relax (mesh_fortran.f90:8)");
	EXPECT_EQ(15, number_at(finding, "evidence.stack.1.line"));
	EXPECT_EQ(0, number_at(finding, "address"));
}

static struct command *start_overrun(const char *path)
{
	struct command *job = command_start(ARGS(path));

	command_await(job, "\n");
	return job;
}

static json_t *grow_table_of(const struct command *job)
{
	return json_array_get(look_up(job, job->pid, ARGS("grow_table")), 0);
}

static void expect_only_file_and_offset(struct __test_metadata *_metadata, const json_t *row,
					const char *path, const char *reason)
{
	EXPECT_FALSE(json_is_string(json_at(row, "symbol")));
	EXPECT_CONTAINS(text_at(row, "path"), path);
	EXPECT_NE(0, number_at(row, "offset"));
	EXPECT_CONTAINS(text_at(row, "note"), reason);
}

TEST(a_crashed_process_answers_before_it_is_reaped)
{
	REQUIRE_MODULE();
	struct command *job = start_overrun(selftests_path("programs/overrun"));
	siginfo_t end;

	close(job->input);
	ASSERT_EQ(0, waitid(P_PID, job->pid, &end, WEXITED | WNOWAIT));
	EXPECT_STREQ("grow_table", text_at(grow_table_of(job), "symbol"));
}

TEST(a_rebuilt_or_deleted_binary_gives_no_wrong_symbol)
{
	REQUIRE_MODULE();
	const char *path = scratch_path("solver");
	struct command *ended, *running;

	copy_file(selftests_path("programs/overrun"), path);
	ended = command_wait(start_overrun(path));
	running = start_overrun(path);
	EXPECT_STREQ("grow_table", text_at(grow_table_of(ended), "symbol"));

	copy_file(realpath("/proc/self/exe", NULL), path);
	expect_only_file_and_offset(_metadata, grow_table_of(ended), path, "rebuilt");
	EXPECT_STREQ("grow_table", text_at(grow_table_of(running), "symbol"));

	ASSERT_EQ(0, unlink(path));
	expect_only_file_and_offset(_metadata, grow_table_of(ended), path, "deleted");
	EXPECT_STREQ("crash.heap", text_at(why(ended->pid), "cause"));
}

SCENARIO(overrun_in_container)
{
	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(!mount("image", scratch_path("opt"), "tmpfs", 0, NULL));
	copy_file(selftests_path("programs/overrun"), arg);
	execl(arg, arg, NULL);
	fail("cannot run %s: %m", arg);
}

TEST(a_binary_in_a_container_is_not_taken_for_the_hosts)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	const char *path = scratch_path("opt/solver");
	struct command *job;

	ASSERT_EQ(0, mkdir(scratch_path("opt"), 0755));
	copy_file(realpath("/proc/self/exe", NULL), path);
	job = SCENARIO_CALL(scenario_alone, overrun_in_container, .arg = path);
	command_await(job, "\n");
	EXPECT_STREQ("grow_table", text_at(grow_table_of(job), "symbol"));
	expect_only_file_and_offset(_metadata, grow_table_of(command_wait(job)), "solver",
				    "no symbols");
}

TEST(a_binary_on_a_dead_mount_does_not_hang_the_answer)
{
	REQUIRE_MODULE();
	REQUIRE_TAPE();
	struct tape tape = tape_mount(selftests_path("programs/overrun"));
	struct command *job = command_wait(start_overrun(tape.file));
	json_t *finding;

	EXPECT_TRUE(mentions(why(job->pid), "grow_table"));
	tape_stop(&tape);
	finding = why(job->pid);
	EXPECT_STREQ("crash.heap", text_at(finding, "cause"));
	EXPECT_TRUE(mentions(finding, tape.file));
	EXPECT_FALSE(mentions(finding, "grow_table"));
}

TEST_HARNESS_MAIN
