// SPDX-License-Identifier: GPL-2.0
/* vmpin calls a pin stale exactly when what the device writes through it fails to arrive. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "lib/owner.h"
#include "lib/provoke.h"
#include "lib/test.h"

#define PAGES 4
#define SIZE (PAGES * PAGE_BYTES)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define NR_HUGEPAGES "vm.nr_hugepages"

/* A route changes the buffer from its third page on, if at all. */
#define TAIL (2 * PAGE_BYTES)

struct buffer {
	char *start;
	int file;
};

enum outcome { SURVIVES, GOES_STALE, KERNEL_DECIDES };

struct route {
	const char *name;
	struct buffer (*make)(void);
	void (*change)(struct buffer buffer);
	enum outcome outcome;
};

/* Far from where the kernel puts mappings, so that nothing else moves into a gap. */
static char *map_apart(size_t size, int flags, int file)
{
	static unsigned long next = 1UL << 36;
	char *start = mmap((void *)next, size, READ_WRITE, flags | MAP_FIXED_NOREPLACE, file, 0);

	must(start != MAP_FAILED);
	next += 2 * huge_page_bytes();
	return start;
}

static struct buffer private_pages(void)
{
	return (struct buffer){ .start = map_apart(SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1) };
}

static struct buffer transparent_huge_page(void)
{
	char *start = map_apart(huge_page_bytes(), MAP_PRIVATE | MAP_ANONYMOUS, -1);

	madvise(start, huge_page_bytes(), MADV_HUGEPAGE);
	return (struct buffer){ .start = start };
}

static struct buffer map_file(int flags)
{
	int file = memfd_create("buffer", MFD_CLOEXEC);

	must(file >= 0 && !ftruncate(file, SIZE));
	return (struct buffer){ map_apart(SIZE, flags, file), file };
}

static struct buffer shared_file(void)
{
	return map_file(MAP_SHARED);
}

static struct buffer private_file(void)
{
	return map_file(MAP_PRIVATE);
}

static void leave_alone(struct buffer buffer)
{
}

static void unmap(struct buffer buffer)
{
	must(!munmap(buffer.start + TAIL, SIZE - TAIL));
}

static void map_over(struct buffer buffer)
{
	must(mmap(buffer.start + TAIL, SIZE - TAIL, READ_WRITE,
		  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
}

static void unmap_and_reuse(struct buffer buffer)
{
	unmap(buffer);
	map_over(buffer);
	memset(buffer.start, 2, SIZE);
}

static void map_the_file_again(struct buffer buffer)
{
	unmap(buffer);
	must(mmap(buffer.start + TAIL, SIZE - TAIL, READ_WRITE, MAP_SHARED | MAP_FIXED, buffer.file,
		  TAIL) != MAP_FAILED);
}

static void map_another_offset(struct buffer buffer)
{
	must(mmap(buffer.start + TAIL, SIZE - TAIL, READ_WRITE, MAP_SHARED | MAP_FIXED, buffer.file,
		  0) != MAP_FAILED);
}

static void move(char *from, char *to)
{
	must(mremap(from, SIZE - TAIL, SIZE - TAIL, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);
}

static void move_away(struct buffer buffer)
{
	move(buffer.start + TAIL, buffer.start + huge_page_bytes());
}

static void move_away_and_back(struct buffer buffer)
{
	move_away(buffer);
	move(buffer.start + huge_page_bytes(), buffer.start + TAIL);
}

static void grow_in_place(struct buffer buffer)
{
	must(mremap(buffer.start, SIZE, 2 * SIZE, 0) == buffer.start);
}

static void discard(struct buffer buffer)
{
	must(!madvise(buffer.start + TAIL, SIZE - TAIL, MADV_DONTNEED));
}

static void free_lazily(struct buffer buffer)
{
	must(!madvise(buffer.start + TAIL, SIZE - TAIL, MADV_FREE));
}

static void punch_hole(struct buffer buffer)
{
	must(!madvise(buffer.start + TAIL, SIZE - TAIL, MADV_REMOVE));
}

static void truncate_file(struct buffer buffer)
{
	must(!ftruncate(buffer.file, TAIL));
}

static void truncate_and_extend(struct buffer buffer)
{
	truncate_file(buffer);
	must(!ftruncate(buffer.file, SIZE));
}

static void protect_then_write(struct buffer buffer)
{
	must(!mprotect(buffer.start + TAIL, SIZE - TAIL, PROT_READ));
	must(!mprotect(buffer.start + TAIL, SIZE - TAIL, READ_WRITE));
	memset(buffer.start + TAIL, 2, SIZE - TAIL);
}

static void fork_then_write(struct buffer buffer)
{
	fork_sleeper(NULL);
	memset(buffer.start + TAIL, 2, SIZE - TAIL);
}

#define ROUTE(make, change, outcome) { #make ", " #change, make, change, outcome }

static const struct route routes[] = {
	ROUTE(private_pages, fork_then_write, SURVIVES),
	ROUTE(transparent_huge_page, fork_then_write, KERNEL_DECIDES),
	ROUTE(private_file, fork_then_write, SURVIVES),
	ROUTE(private_pages, leave_alone, SURVIVES),
	ROUTE(private_pages, unmap, GOES_STALE),
	ROUTE(private_pages, map_over, GOES_STALE),
	ROUTE(private_pages, unmap_and_reuse, GOES_STALE),
	ROUTE(private_pages, move_away, GOES_STALE),
	ROUTE(private_pages, move_away_and_back, SURVIVES),
	ROUTE(private_pages, grow_in_place, SURVIVES),
	ROUTE(private_pages, discard, GOES_STALE),
	ROUTE(private_pages, free_lazily, SURVIVES),
	ROUTE(private_pages, protect_then_write, KERNEL_DECIDES),
	ROUTE(transparent_huge_page, leave_alone, SURVIVES),
	ROUTE(transparent_huge_page, discard, GOES_STALE),
	ROUTE(transparent_huge_page, protect_then_write, KERNEL_DECIDES),
	ROUTE(shared_file, discard, SURVIVES),
	ROUTE(shared_file, map_the_file_again, SURVIVES),
	ROUTE(shared_file, map_another_offset, GOES_STALE),
	ROUTE(shared_file, punch_hole, GOES_STALE),
	ROUTE(shared_file, truncate_file, GOES_STALE),
	ROUTE(shared_file, truncate_and_extend, GOES_STALE),
	ROUTE(private_file, discard, GOES_STALE),
	ROUTE(private_file, truncate_and_extend, GOES_STALE),
};

static bool data_arrives(const struct held *held, size_t offset)
{
	static const char sent[] = "sent by the device";
	char seen[sizeof(sent)] = "";

	held->owner->deliver(held, offset, sent);
	read_process(getpid(), held->start + offset, seen, sizeof(seen));
	return !memcmp(sent, seen, sizeof(sent));
}

static struct command *ask(const char *command)
{
	return vmpin(command, "--json", text_of("%d", getpid()));
}

static const char *state_in(const struct command *answer, const struct held *held)
{
	return text_at(find_pin(answer, (unsigned long)held->start), "state");
}

static void take_every_route(struct __test_metadata *_metadata, const struct owner *owner)
{
	struct held *held[ARRAY_SIZE(routes)];

	for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
		struct buffer buffer = routes[i].make();

		held[i] = must_pin(owner, memset(buffer.start, 1, SIZE), SIZE);
		routes[i].change(buffer);
	}
	struct command *answer = ask("pins");

	for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
		bool arrives = data_arrives(held[i], TAIL);
		json_t *pin = find_pin(answer, (unsigned long)held[i]->start);

		EXPECT_STREQ(arrives ? "live" : "stale", text_at(pin, "state"))
			TH_LOG("%s", routes[i].name);
		EXPECT_NE(arrives ? GOES_STALE : SURVIVES, routes[i].outcome)
			TH_LOG("%s", routes[i].name);
		if (!arrives && routes[i].outcome == GOES_STALE)
			EXPECT_EQ(2, number_at(pin, "stale_pages"));
	}
}

TEST(stale_exactly_when_rdma_loses_data)
{
	REQUIRE_OWNER(&rdma_owner);
	take_every_route(_metadata, &rdma_owner);
}

TEST(stale_exactly_when_io_uring_loses_data)
{
	REQUIRE_OWNER(&io_uring_owner);
	take_every_route(_metadata, &io_uring_owner);
}

TEST(stale_exactly_when_vfio_loses_data)
{
	REQUIRE_OWNER(&vfio_owner);
	take_every_route(_metadata, &vfio_owner);
}

TEST(a_shrinking_heap)
{
	REQUIRE_OWNER(&rdma_owner);
	rdma_domain();
	char *start = sbrk(0);

	start += -(unsigned long)start % PAGE_BYTES;
	ASSERT_EQ(0, brk(start + SIZE));
	struct held *held = must_pin(&rdma_owner, start, SIZE);

	ASSERT_EQ(start + SIZE, sbrk(0));
	ASSERT_EQ(0, brk(start + TAIL));
	ASSERT_EQ(0, brk(start + SIZE));
	json_t *finding = find_finding(ask("check"), "pin.stale", getpid());

	ASSERT_NE(NULL, finding);
	EXPECT_STREQ("warning", text_at(finding, "severity"));
	EXPECT_EQ((unsigned long)start + TAIL, number_at(finding, "address"));
	EXPECT_TRUE(data_arrives(held, 0));
	EXPECT_FALSE(data_arrives(held, TAIL));
}

TEST(warns_only_once_the_address_is_reused)
{
	REQUIRE_OWNER(&rdma_owner);
	struct buffer buffer = private_pages();
	struct held *held = must_pin(&rdma_owner, buffer.start + TAIL + 8, 100);

	unmap(buffer);
	struct command *check = ask("check");

	EXPECT_EQ(0, check->status);
	EXPECT_STREQ("info", text_at(find_finding(check, "pin.stale", getpid()), "severity"));

	map_over(buffer);
	check = ask("check");
	json_t *finding = find_finding(check, "pin.stale", getpid());

	EXPECT_EQ(1, check->status);
	EXPECT_STREQ("warning", text_at(finding, "severity"));
	EXPECT_EQ((unsigned long)held->start, number_at(finding, "address"));
	EXPECT_EQ(1, number_at(finding, "evidence.replaced_pages"));
	EXPECT_CONTAINS(text_at(finding, "fix"), "register it again");

	release_pin(held);
	held = must_pin(&rdma_owner, buffer.start + TAIL + 8, 100);
	EXPECT_EQ(0, count_findings(ask("check"), "pin.stale", getpid()));
	EXPECT_TRUE(data_arrives(held, 0));
}

static struct held *pin_hugetlb(int flags)
{
	char *start = map_apart(huge_page_bytes(), flags | MAP_ANONYMOUS | MAP_HUGETLB, -1);

	return must_pin(&rdma_owner, memset(start, 1, SIZE), SIZE);
}

TEST(cow_pinned_is_predicted_exactly_where_a_fork_loses_data)
{
	REQUIRE_OWNER(&rdma_owner);
	REQUIRE_DISPOSABLE();
	set_sysctl(NR_HUGEPAGES, "4");
	struct held *private = pin_hugetlb(MAP_PRIVATE), *shared = pin_hugetlb(MAP_SHARED);
	struct command *check = ask("check");
	json_t *finding = find_finding(check, "fork.cow-pinned", getpid());

	fork_then_write((struct buffer){ .start = private->start });
	memset(shared->start, 2, SIZE);
	ASSERT_EQ(0, madvise(shared->start, huge_page_bytes(), MADV_DONTNEED) && errno != EINVAL);
	struct command *answer = ask("pins");

	EXPECT_EQ(!finding, data_arrives(private, TAIL));
	EXPECT_STREQ(finding ? "stale" : "live", state_in(answer, private));
	EXPECT_TRUE(data_arrives(shared, TAIL));
	EXPECT_STREQ("live", state_in(answer, shared));
	if (finding) {
		EXPECT_EQ(1, count_findings(check, "fork.cow-pinned", getpid()));
		EXPECT_EQ((unsigned long)private->start, number_at(finding, "address"));
		EXPECT_CONTAINS(text_at(finding, "fix"), "MAP_SHARED");
	}
}

/* Each child shares the parent's table when it touches the page, and leaves it when it exits. */
static void share_tables_for_ever(const volatile char *page)
{
	for (;;) {
		pid_t child = fork();

		if (!child)
			_exit(*page);
		must(wait_for(child) == 1);
	}
}

/* While another process holds the table, mprotect() makes the caller leave it. */
static void keep_table_shared(const volatile char *page)
{
	pid_t child = fork();

	if (!child)
		_exit(*page && raise(SIGSTOP));
	must(waitpid(child, NULL, WUNTRACED) == child);
}

TEST(a_pin_stays_live_in_tables_that_processes_share)
{
	REQUIRE_OWNER(&rdma_owner);
	REQUIRE_DISPOSABLE();
	/* The page that an earlier case pinned may not be free yet. */
	set_sysctl(NR_HUGEPAGES, "8");
	const size_t table_reach = PAGE_BYTES / sizeof(long) * huge_page_bytes();
	char *start = map_apart(table_reach,
				MAP_SHARED | MAP_ANONYMOUS | MAP_HUGETLB | MAP_NORESERVE, -1);
	struct held *held = must_pin(&rdma_owner, memset(start, 1, SIZE), SIZE);

	if (!fork())
		share_tables_for_ever(start);
	EXPECT_STREQ("live", state_in(ask("pins"), held));
	keep_table_shared(start);
	ASSERT_EQ(0, mprotect(start, table_reach, PROT_READ));
	EXPECT_STREQ("live", state_in(ask("pins"), held));
	ASSERT_EQ(0, mprotect(start, table_reach, READ_WRITE));
	EXPECT_TRUE(data_arrives(held, TAIL));
}

static unsigned long sleeps_of(pid_t pid)
{
	static const char key[] = "\nvoluntary_ctxt_switches:";
	const char *line = strstr(file_read(text_of("/proc/%d/status", pid)), key);

	return strtoul(line + strlen(key), NULL, 10);
}

/* vmpin's second child makes the checks, and pauses only when none is due. */
static void await_whole_check(pid_t run)
{
	const char *children = text_of("/proc/%d/task/%d/children", run, run);
	unsigned long sleeps;
	pid_t checker = 0;

	while (!checker)
		checker = (pid_t)strtol(strchr(file_read(children), ' '), NULL, 10);
	usleep(300000);
	await_syscall(checker, SYS_ppoll);
	for (sleeps = sleeps_of(checker); sleeps == sleeps_of(checker);)
		usleep(1000);
	await_syscall(checker, SYS_ppoll);
}

SCENARIO(reuses_a_registered_address)
{
	struct buffer buffer = private_pages();

	must_pin(any_owner(), buffer.start, SIZE);
	unmap_and_reuse(buffer);
	truth("pid", getpid());
	truth("stale", buffer.start + TAIL);
	hold();
}

TEST(run_examines_staleness_only_if_asked)
{
	REQUIRE_OWNER(any_owner());
	struct command *run = run_scenario(reuses_a_registered_address);

	EXPECT_EQ(0, count_alarms(run));
	EXPECT_STREQ("not examined", text_at(run->json, "coverage.staleness"));
	EXPECT_CONTAINS(run->err, "--check");

	run = scenario_await_hold(SCENARIO_CALL(scenario_watched, reuses_a_registered_address,
						.options = ARGS("--check", "300ms")));
	await_whole_check(run->pid);
	await_whole_check(run->pid);
	command_wait(run);
	json_t *finding = find_finding(run, "pin.stale", truth_of(run, "pid"));

	EXPECT_EQ(0, run->status);
	EXPECT_EQ(1, count_alarms(run));
	EXPECT_EQ(truth_of(run, "stale"), number_at(finding, "address"));
	EXPECT_STREQ("examined", text_at(run->json, "coverage.staleness"));
	EXPECT_CONTAINS(run->err, "[pin.stale]");
}

TEST_HARNESS_MAIN
