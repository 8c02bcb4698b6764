// SPDX-License-Identifier: GPL-2.0
/* Addresses that a process which may be reached still does not give up, and the cure for each. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/reach.h"
#include "lib/test.h"

#define WRITES (WAY(POKE) | WAY(MEM_WRITE) | WAY(VM_WRITE))
#define ACCESSES (WRITES | WAY(PEEK) | WAY(MEM_READ) | WAY(VM_READ))
#define TRANSFERS (WAY(VM_READ) | WAY(VM_WRITE))

static char *map_file(int fd, int protection)
{
	char *page = mmap(NULL, PAGE_BYTES, protection, MAP_SHARED, fd, 0);

	must(page != MAP_FAILED);
	return page;
}

static char *freed(bool fixed)
{
	char *page = map_pages(1);

	must(fixed || !munmap(page, PAGE_BYTES));
	return page;
}

static char *inaccessible(bool fixed)
{
	char *page = map_pages(1);

	must(fixed || !mprotect(page, PAGE_BYTES, PROT_NONE));
	return page;
}

static char *read_only_file(bool fixed)
{
	const char *path = scratch_path("file");

	file_write(path, "some text");
	return map_file(open(path, fixed ? O_RDWR : O_RDONLY),
			fixed ? PROT_READ | PROT_WRITE : PROT_READ);
}

static char *copy_of(const char *page)
{
	return memcpy(map_pages(1), page, PAGE_BYTES);
}

static char *device(bool fixed)
{
	char *page = fixture_map(VMPIN_FIXTURE_IO, 1);

	return fixed ? copy_of(page) : page;
}

static char *secret(bool fixed)
{
	int fd = syscall(SYS_memfd_secret, 0);
	char *page;

	must(!ftruncate(fd, PAGE_BYTES));
	page = map_file(fd, PROT_READ | PROT_WRITE);
	return fixed ? copy_of(page) : page;
}

static char *past_end_of_file(bool fixed)
{
	int fd = memfd_create("short", 0);

	must(!ftruncate(fd, fixed ? PAGE_BYTES : 0));
	return map_file(fd, PROT_READ | PROT_WRITE);
}

static const struct place {
	const char *name, *cause;
	char *(*make)(bool fixed);
	const char *fix;		/* words of the fix that make follows */
	unsigned int refused;		/* on every kernel; some refuse more */
	unsigned int harmless;		/* ways that debuggers try as a habit */
} places[] = {
	{ "unmapped", "ptrace.unmapped", freed, "Keep the buffer", ACCESSES, ~TRANSFERS },
	{ "no_access", "ptrace.protection", inaccessible, "mprotect", TRANSFERS, 0 },
	{ "read_only", "ptrace.protection", read_only_file, "file for writing", WRITES, 0 },
	{ "device", "ptrace.io-mapping", device, "copy the bytes", ACCESSES, 0 },
	{ "secret", "ptrace.io-mapping", secret, "copy the bytes", ACCESSES, 0 },
	{ "past_end", "ptrace.unknown", past_end_of_file, "Extend the file", ACCESSES, ~TRANSFERS },
};

static const struct place *place_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (!strcmp(places[i].name, name))
			return &places[i];
	fail("no place is named %s", name);
}

/* The target outlives the run, so that it is there however late the module looks. */
static char *address, **told;
static const struct place *place;
static bool fixed;

static void make_place(void)
{
	*told = place->make(fixed);
}

static const char *start_target(pid_t *target)
{
	told = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(told != MAP_FAILED);
	*target = fork_sleeper(make_place);
	address = *told;
	return text_of("%d %p", *target, address);
}

SCENARIO(access_in_every_way)
{
	char *rest;
	pid_t target = strtol(arg, &rest, 10);

	reach_from_children(ACCESSES, target, (void *)strtoul(rest, NULL, 16), NULL);
}

static void expect_named(struct __test_metadata *_metadata, const struct command *run, enum way way)
{
	pid_t caller = truth_of(run, text_of("caller.%d", way));
	int error = truth_of(run, text_of("errno.%d", way));
	json_t *finding = find_finding(run, ANY_CAUSE, caller);

	ASSERT_TRUE(error || !(place->refused & 1U << way));
	ASSERT_EQ(!!error, count_findings(run, ANY_CAUSE, caller))
		TH_LOG("way %d", way);
	if (!error)
		return;
	EXPECT_STREQ(place->cause, text_at(finding, "cause"));
	EXPECT_STREQ(place->harmless & 1U << way ? "info" : "error", text_at(finding, "severity"));
	EXPECT_EQ((unsigned long)address, number_at(finding, "address"));
	EXPECT_CONTAINS(text_at(finding, "fix"), place->fix);
}

static void expect_three_steps(struct __test_metadata *_metadata, const char *name)
{
	struct command *run;
	const char *where;
	pid_t target;

	REQUIRE_MODULE();
	REQUIRE_ROOT();
	place = place_named(name);
	where = start_target(&target);
	if (!strcmp(place->cause, "ptrace.io-mapping"))
		EXPECT_TRUE(mentions(find_finding(vmpin("check", "--json", text_of("%d", target)),
						  place->cause, target), text_of("%p", address)));
	run = run_scenario(access_in_every_way, .arg = where);
	for (enum way way = 0; way < WAY_COUNT; way++)
		if (ACCESSES & 1U << way)
			expect_named(_metadata, run, way);

	fixed = true;
	start_target(&target);
	for (enum way way = 0; way < WAY_COUNT; way++)
		if (ACCESSES & 1U << way)
			EXPECT_EQ(0, reach(way, target, address));
}

#define THREE_STEPS(name) TEST(name) { expect_three_steps(_metadata, #name); }

THREE_STEPS(unmapped)
THREE_STEPS(no_access)
THREE_STEPS(read_only)
THREE_STEPS(past_end)

TEST(device_memory)
{
	REQUIRE_FIXTURE();
	expect_three_steps(_metadata, "device");
}

TEST(secret_memory)
{
	REQUIRE(syscall(SYS_memfd_secret, 0) >= 0, "needs memfd_secret");
	expect_three_steps(_metadata, "secret");
}

SCENARIO(read_into_bad_buffer)
{
	char *page = map_pages(1);
	const struct iovec local = { inaccessible(false), 1 }, remote = { page, 1 };

	must(process_vm_readv(getpid(), &local, 1, &remote, 1, 0) < 0 && errno == EFAULT);
}

TEST(a_bad_local_buffer_is_not_blamed_on_the_target)
{
	struct command *run;
	json_t *finding;

	REQUIRE_MODULE();
	run = run_scenario(read_into_bad_buffer);
	finding = find_finding(run, "ptrace.unknown", ANY_PID);
	EXPECT_EQ(1, count_alarms(run));
	EXPECT_TRUE(mentions(finding, "the caller's own buffer"));
	EXPECT_TRUE(mentions(json_at(finding, "evidence.ruled_out"), "protection"));
}

static int peek_at_child(bool dumpable)
{
	pid_t child = fork();
	long word;

	if (!child) {
		must(!ptrace(PTRACE_TRACEME, 0, 0, 0) && !prctl(PR_SET_DUMPABLE, dumpable));
		must(!prctl(PR_SET_PDEATHSIG, SIGKILL));
		_exit(raise(SIGSTOP));
	}
	must(waitpid(child, NULL, 0) == child);
	return syscall(SYS_ptrace, PTRACE_PEEKDATA, child, &word, &word) ? errno : 0;
}

SCENARIO(peek_at_undumpable_tracee)
{
	become_user(USER_ID);
	must(peek_at_child(false) == EIO && !peek_at_child(true));
}

TEST(a_tracee_that_turned_undumpable)
{
	struct command *run;

	REQUIRE_MODULE();
	REQUIRE_ROOT();
	run = run_scenario(peek_at_undumpable_tracee);
	EXPECT_EQ(1, count_alarms(run));
	EXPECT_TRUE(mentions(find_finding(run, "ptrace.not-dumpable", ANY_PID), "DUMPABLE, 1"));
}

TEST_HARNESS_MAIN
