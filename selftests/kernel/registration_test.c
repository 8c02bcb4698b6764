// SPDX-License-Identifier: GPL-2.0
/* Each refused registration gets its cause, and succeeds once the printed fix is applied. */
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/each_owner.h"
#include "lib/test.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define LIMIT_PAGES 256
#define MAP_LIMIT 1000

static struct command *why(pid_t pid)
{
	return why_pid(pid);
}

/* The one error of that process. */
static json_t *sole_error(const struct command *answer, const char *cause, pid_t pid)
{
	json_t *finding = find_finding(answer, cause, pid);

	must(finding && !strcmp(text_at(finding, "severity"), "error"));
	must(count_alarms(answer) == 1);
	return finding;
}

static json_t *predicted(pid_t pid, const char *cause)
{
	return find_finding(vmpin("check", "--json", text_of("%d", pid)), cause, pid);
}

/* An AF_XDP socket needs CAP_NET_RAW, and CAP_IPC_LOCK would lift the limit. */
static void become_network_user(uid_t uid)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = {
		{ .effective = 1 << CAP_NET_RAW, .permitted = 1 << CAP_NET_RAW }
	};

	must(!prctl(PR_SET_KEEPCAPS, 1));
	become_user(uid);
	must(!syscall(SYS_capset, &header, sets));
}

SCENARIO(fills_the_limit)
{
	const struct owner *owner = owner_named(arg);

	/* A user of its own, because some owners charge the user, and give it back late. */
	become_network_user(USER_ID + getpid());
	must_pin(owner, map_pages(LIMIT_PAGES - 16), (LIMIT_PAGES - 16) * PAGE_BYTES);
	truth("pid", getpid());
	hold();
	truth("pinned", !!try_pin(owner, map_pages(64), 64 * PAGE_BYTES));
}

TEST_F(each, memlock)
{
	REQUIRE_OWNER(variant->owner);
	REQUIRE_ROOT();
	struct rlimit limit = { LIMIT_PAGES * PAGE_BYTES, 4 * LIMIT_PAGES * PAGE_BYTES };
	const char *name = variant->owner->name;

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &limit));
	struct command *run = SCENARIO_CALL(scenario_watched, fills_the_limit, .arg = name);
	pid_t pid = truth_of(scenario_await_hold(run), "pid");

	EXPECT_STREQ("warning", text_at(predicted(pid, "pin.memlock"), "severity"));
	json_t *finding = sole_error(command_wait(run), "pin.memlock", pid);

	EXPECT_EQ(0, truth_of(run, "pinned"));
	EXPECT_STREQ(name, text_at(finding, "evidence.owner"));
	EXPECT_EQ(64 * PAGE_BYTES, number_at(finding, "evidence.asked"));
	EXPECT_GE(number_at(finding, "evidence.charged"), (LIMIT_PAGES - 16) * PAGE_BYTES);
	EXPECT_LE(number_at(finding, "evidence.charged"), limit.rlim_cur);
	EXPECT_EQ(limit.rlim_cur, number_at(finding, "evidence.RLIMIT_MEMLOCK"));
	EXPECT_EQ(getpid(), number_at(finding, "evidence.limit_from.pid"));
	EXPECT_CONTAINS(text_at(finding, "fix"), "ulimit -l hard");

	set_limit(RLIMIT_MEMLOCK, limit.rlim_max);
	EXPECT_EQ(1, truth_of(run_unwatched(fills_the_limit, .arg = name), "pinned"));
}

SCENARIO(pins_as_a_user)
{
	hold();
	become_network_user(USER_ID + getpid());
	must(!try_pin(owner_named("rdma"), map_pages(64), 64 * PAGE_BYTES));
}

TEST(run_does_not_name_itself_as_the_source_of_a_limit)
{
	REQUIRE_OWNER(owner_named("rdma"));
	REQUIRE_ROOT();
	set_limit(RLIMIT_MEMLOCK, 32 * PAGE_BYTES);
	struct command *run = scenario_await_hold(SCENARIO_CALL(scenario_watched, pins_as_a_user));

	/* Now vmpin is the oldest ancestor with the job's limit. */
	set_limit(RLIMIT_MEMLOCK, 16 * PAGE_BYTES);
	json_t *finding = find_finding(command_wait(run), "pin.memlock", ANY_PID);

	EXPECT_TRUE(json_is_null(json_at(finding, "evidence.limit_from.pid")));
	EXPECT_FALSE(mentions(json_at(finding, "explanation"), "vmpin"));
}

SCENARIO(halves_until_it_fits)
{
	size_t pages = 4 * LIMIT_PAGES;
	char *buffer = map_pages(pages);

	set_limit(RLIMIT_MEMLOCK, (LIMIT_PAGES + 16) * PAGE_BYTES);
	become_network_user(USER_ID + getpid());
	while (!try_pin(owner_named(arg), buffer, pages * PAGE_BYTES))
		pages /= 2;
	truth("pages", pages);
}

TEST_F(each, a_retry_that_succeeds_is_no_error)
{
	REQUIRE_OWNER(variant->owner);
	REQUIRE_ROOT();
	struct command *run = run_scenario(halves_until_it_fits, .arg = variant->owner->name);

	EXPECT_EQ(LIMIT_PAGES, truth_of(run, "pages"));
	EXPECT_EQ(0, count_alarms(run));
	EXPECT_NE(NULL, find_finding(run, "pin.memlock", ANY_PID));
}

struct unpinnable {
	const char *property, *fix;
	char *(*make)(void);
	void (*mend)(char *start);
};

#define SIZE (3 * PAGE_BYTES)

static char *protect_last_page(int protection)
{
	char *start = map_pages(3);

	must(!mprotect(start + 2 * PAGE_BYTES, PAGE_BYTES, protection));
	return start;
}

static char *make_read_only(void)
{
	return protect_last_page(PROT_READ);
}

static char *make_inaccessible(void)
{
	return protect_last_page(PROT_NONE);
}

/* Far from where the kernel puts mappings, so that nothing else moves into the gap. */
static char *make_gap(void)
{
	char *start = mmap((void *)(1UL << 36), SIZE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(!munmap(start + PAGE_BYTES, PAGE_BYTES));
	return start;
}

static int short_file;

static char *make_short_file(void)
{
	short_file = memfd_create("short", MFD_CLOEXEC);
	must(!ftruncate(short_file, PAGE_BYTES + 1));
	return mmap(NULL, SIZE, READ_WRITE, MAP_SHARED, short_file, 0);
}

static void allow_writes(char *start)
{
	must(!mprotect(start, SIZE, READ_WRITE));
}

static void map_ordinary_memory(char *start)
{
	must(mmap(start, SIZE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == start);
}

static void extend_file(char *start)
{
	must(!ftruncate(short_file, SIZE));
}

static const struct unpinnable kinds[] = {
	{ "read-only", "writable", make_read_only, allow_writes },
	{ "inaccessible", "mprotect", make_inaccessible, allow_writes },
	{ "past the end of the file", "ftruncate", make_short_file, extend_file },
	{ "absent", "must be mapped", make_gap, map_ordinary_memory },
};

static json_t *finding_at(const struct command *answer, const void *address)
{
	json_t *finding;
	size_t i;

	json_array_foreach(json_at(answer->json, "findings"), i, finding)
		if (number_at(finding, "address") == (unsigned long)address)
			return finding;
	fail("no finding is about %p", address);
}

TEST_F(each, unpinnable_mappings)
{
	REQUIRE_OWNER(variant->owner);
	char *starts[ARRAY_SIZE(kinds)];

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		starts[i] = kinds[i].make();
		ASSERT_EQ(NULL, try_pin(variant->owner, starts[i], SIZE));
		/* At once, so that only what was seen at the failure can explain it. */
		kinds[i].mend(starts[i]);
	}
	struct command *answer = why(getpid());

	EXPECT_EQ(ARRAY_SIZE(kinds), count_alarms(answer));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		json_t *finding = finding_at(answer, starts[i]);

		EXPECT_STREQ("pin.unpinnable", text_at(finding, "cause"));
		EXPECT_STREQ(kinds[i].property, text_at(finding, "evidence.property"));
		EXPECT_CONTAINS(text_at(finding, "fix"), kinds[i].fix);
		EXPECT_NE(NULL, try_pin(variant->owner, starts[i], SIZE));
	}
}

TEST(unpinnable_device_memory)
{
	REQUIRE_OWNER(&rdma_owner);
	REQUIRE_FIXTURE();
	char *frames = fixture_map(VMPIN_FIXTURE_IO, 1);

	ASSERT_EQ(NULL, try_pin(&rdma_owner, frames, PAGE_BYTES));
	json_t *finding = sole_error(why(getpid()), "pin.unpinnable", getpid());

	EXPECT_STREQ("I/O", text_at(finding, "evidence.property"));
	EXPECT_CONTAINS(text_at(finding, "fix"), "ordinary memory");
	EXPECT_NE(NULL, try_pin(&rdma_owner, memcpy(map_pages(1), frames, 64), PAGE_BYTES));
}

TEST(unpinnable_file_on_a_disk)
{
	REQUIRE_OWNER(&io_uring_owner);
	REQUIRE_DISPOSABLE();
	REQUIRE_PROGRAM("/sbin/mkfs.ext2");
	REQUIRE(!run_command("modprobe", "-a", "loop", "ext4")->status, "needs loop and ext4");
	const char *image = scratch_path("image"), *disk = scratch_path("disk");

	ASSERT_EQ(0, unshare(CLONE_NEWNS) || mkdir(disk, 0700));
	ASSERT_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	ASSERT_EQ(0, run_command("mkfs.ext2", "-q", image, "1M")->status);
	ASSERT_EQ(0, run_command("mount", "-t", "ext4", "-o", "loop", image, disk)->status);
	int file = open(text_of("%s/file", disk), O_RDWR | O_CREAT, 0600);

	ASSERT_EQ(0, ftruncate(file, SIZE));
	ASSERT_EQ(NULL, try_pin(&io_uring_owner, mmap(NULL, SIZE, READ_WRITE, MAP_SHARED, file, 0),
				SIZE));
	json_t *finding = sole_error(why(getpid()), "pin.unpinnable", getpid());

	EXPECT_STREQ("file-backed", text_at(finding, "evidence.property"));
	EXPECT_CONTAINS(text_at(finding, "evidence.mapping.path"), "disk/file");
	EXPECT_CONTAINS(text_at(finding, "fix"), "tmpfs");
	file = memfd_create("copy", 0);
	ASSERT_EQ(0, ftruncate(file, SIZE));
	EXPECT_NE(NULL, try_pin(&io_uring_owner, mmap(NULL, SIZE, READ_WRITE, MAP_SHARED, file, 0),
				SIZE));
}

static bool register_every_other_page(char *pages, size_t from, size_t to)
{
	for (size_t i = from; i < to; i += 2)
		if (!rdma_try_register(pages + i * PAGE_BYTES, PAGE_BYTES, RDMA_WRITABLE))
			return false;
	return true;
}

SCENARIO(splits_its_mappings)
{
	char *pages = map_pages(MAP_LIMIT);
	size_t nearly_all = MAP_LIMIT - 50;

	rdma_domain();
	for (const char *maps = file_read("/proc/self/maps"); *maps; maps++)
		nearly_all -= *maps == '\n';
	must(register_every_other_page(pages, 0, nearly_all));
	truth("pid", getpid());
	hold();
	truth("pinned", register_every_other_page(pages, nearly_all + 2, MAP_LIMIT));
}

TEST(map_count)
{
	REQUIRE_OWNER(&rdma_owner);
	REQUIRE_FORK_SAFE_MODE();
	REQUIRE_DISPOSABLE();
	set_sysctl("vm.max_map_count", text_of("%d", MAP_LIMIT));
	setenv("RDMAV_FORK_SAFE", "1", 1);
	struct command *run = SCENARIO_CALL(scenario_watched, splits_its_mappings, .arg = "");
	pid_t pid = truth_of(scenario_await_hold(run), "pid");

	EXPECT_CONTAINS(text_at(predicted(pid, "pin.map-count"), "fix"), "Register fewer");
	json_t *finding = sole_error(command_wait(run), "pin.map-count", pid);
	const char *setting = strstr(text_at(finding, "fix"), "vm.max_map_count=");

	EXPECT_EQ(0, truth_of(run, "pinned"));
	EXPECT_EQ(MAP_LIMIT, number_at(finding, "evidence.map_count"));
	ASSERT_NE(NULL, setting);
	set_sysctl("vm.max_map_count", text_of("%ld", strtol(strchr(setting, '=') + 1, NULL, 10)));
	EXPECT_EQ(1, truth_of(run_unwatched(splits_its_mappings), "pinned"));
}

SCENARIO(registers_part_of_a_huge_page)
{
	char *huge = mmap(NULL, huge_page_bytes(), READ_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);

	must(huge != MAP_FAILED);
	truth("pid", getpid());
	truth("pinned", !!try_pin(&rdma_owner, huge + PAGE_BYTES, PAGE_BYTES));
}

TEST(hugetlb_alignment)
{
	REQUIRE_OWNER(&rdma_owner);
	REQUIRE_FORK_SAFE_MODE();
	REQUIRE_DISPOSABLE();
	set_sysctl("vm.nr_hugepages", "2");
	setenv("RDMAV_FORK_SAFE", "1", 1);
	struct command *run = run_scenario(registers_part_of_a_huge_page);
	json_t *finding = sole_error(run, "pin.hugetlb-alignment", truth_of(run, "pid"));

	EXPECT_EQ(0, truth_of(run, "pinned"));
	EXPECT_EQ(huge_page_bytes(), number_at(finding, "evidence.huge_page_size"));
	EXPECT_CONTAINS(text_at(finding, "fix"), "RDMAV_HUGEPAGES_SAFE=1");
	setenv("RDMAV_HUGEPAGES_SAFE", "1", 1);
	EXPECT_EQ(1, truth_of(run_unwatched(registers_part_of_a_huge_page), "pinned"));
}

TEST(device_refuses_the_access_flags)
{
	REQUIRE_OWNER(&rdma_owner);
	char *page = map_pages(1);

	rdma_register(map_pages(2), 2 * PAGE_BYTES);
	ASSERT_EQ(NULL, rdma_try_register(page, PAGE_BYTES, IBV_ACCESS_REMOTE_WRITE));
	json_t *finding = sole_error(why(getpid()), "pin.device", getpid());

	EXPECT_EQ(1, number_at(finding, "evidence.regions_held"));
	EXPECT_EQ(2 * PAGE_BYTES, number_at(finding, "evidence.bytes_held"));
	EXPECT_CONTAINS(text_at(finding, "fix"), "IBV_ACCESS_LOCAL_WRITE");
	EXPECT_NE(NULL, rdma_try_register(page, PAGE_BYTES,
					  IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_LOCAL_WRITE));
}

TEST(device_runs_out_of_entries)
{
	REQUIRE_OWNER(&vfio_owner);
	set_node_file("/sys/module/vfio_iommu_type1/parameters/dma_entry_limit", "8");
	struct held *last = NULL, *next;
	char *pages = map_pages(9);

	for (; (next = try_pin(&vfio_owner, pages, PAGE_BYTES)); pages += PAGE_BYTES)
		last = next;
	json_t *finding = sole_error(why(getpid()), "pin.device", getpid());

	EXPECT_EQ((unsigned long)pages, number_at(finding, "address"));
	EXPECT_EQ(8, number_at(finding, "evidence.regions_held"));
	EXPECT_TRUE(json_is_false(json_at(finding, "evidence.after_pinning")));
	EXPECT_CONTAINS(text_at(finding, "fix"), "Unmap what is no longer used");
	ASSERT_NE(NULL, last);
	release_pin(last);
	EXPECT_NE(NULL, try_pin(&vfio_owner, pages, PAGE_BYTES));
}

TEST(what_fits_no_cause_is_unknown)
{
	REQUIRE_OWNER(&xdp_owner);
	ASSERT_EQ(NULL, try_pin(&xdp_owner, map_pages(2) + 8, PAGE_BYTES));
	json_t *finding = sole_error(why(getpid()), "pin.unknown", getpid());

	EXPECT_STREQ("EINVAL", text_at(finding, "evidence.errno"));
	EXPECT_TRUE(mentions(json_at(finding, "evidence.ruled_out"), "RLIMIT_MEMLOCK"));
	EXPECT_CONTAINS(text_at(finding, "fix"), "alignment");
}

TEST_HARNESS_MAIN
