// SPDX-License-Identifier: GPL-2.0
/* The page scan finds the pages that a test pinned, and no others. */
#include <sys/mman.h>

#include "lib/provoke.h"
#include "lib/query.h"
#include "lib/test.h"

#define THP "/sys/kernel/mm/transparent_hugepage/"
/* More mappings of one page than the count that a pin adds to it. */
#define ALIASES 1100

static struct command *scan(pid_t pid)
{
	struct command *maps = vmpin("maps", "--pinned", "--json", text_of("%d", pid));

	must(!maps->status);
	return maps;
}

static unsigned long total_pinned(const struct command *maps)
{
	unsigned long total = 0;
	json_t *mapping;
	size_t i;

	json_array_foreach(json_at(maps->json, "maps"), i, mapping)
		total += number_at(mapping, "pinned");
	return total;
}

/* "3-5 9-10 ": the pinned runs of this process, in pages from base. */
static const char *pinned_runs(const char *base)
{
	const char *runs = "";
	struct nlattr *item;
	struct query query;
	int left;

	must(query_open(&query));
	struct nl_msg *request = query_request(&query, VMPIN_CMD_GET_PINNED, getpid());

	must(!nla_put_u32(request, VMPIN_A_PROOF_FD, open_proof(getpid())));
	must(!query_ask(&query, request));
	query_for_each(item, &query, VMPIN_A_PINNED, left)
		runs = text_of("%s%lu-%lu ", runs,
			       (nested_number(item, VMPIN_PINNED_START) - (size_t)base) / PAGE_BYTES,
			       (nested_number(item, VMPIN_PINNED_END) - (size_t)base) / PAGE_BYTES);
	query_close(&query);
	return runs;
}

static void pin(void *address, size_t length)
{
	must(pin_anyhow(address, length) >= 0);
}

TEST(small_pages_are_exact)
{
	REQUIRE_MODULE();
	char *pages = map_pages(1200);

	EXPECT_STREQ("", pinned_runs(pages));
	pin(pages, 1);
	pin(pages + 4 * PAGE_BYTES - 1, 2);
	pin(pages + 4 * PAGE_BYTES, 8);
	pin(pages + 1199 * PAGE_BYTES, PAGE_BYTES);
	EXPECT_STREQ("0-1 3-5 1199-1200 ", pinned_runs(pages));

	struct command *maps = scan(getpid());
	json_t *mapping = find_mapping(maps, (unsigned long)pages);

	EXPECT_EQ(4 * PAGE_BYTES, number_at(mapping, "pinned"));
	EXPECT_STREQ("exact", text_at(mapping, "pinned_precision"));
	EXPECT_EQ(4 * PAGE_BYTES, total_pinned(maps));
}

TEST(follows_a_registration_across_page_tables)
{
	REQUIRE_MODULE();
	REQUIRE_RDMA();
	char *pages = map_pages(1200);
	struct ibv_mr *region = rdma_register(pages + 7 * PAGE_BYTES, 1100 * PAGE_BYTES);

	EXPECT_STREQ("7-1107 ", pinned_runs(pages));
	ASSERT_EQ(0, ibv_dereg_mr(region));
	EXPECT_STREQ("", pinned_runs(pages));
}

static void must_be_upper_bound(const char *huge_page, size_t size)
{
	struct command *maps = scan(getpid());
	json_t *mapping = find_mapping(maps, (unsigned long)huge_page);

	must(number_at(mapping, "pinned") == size && total_pinned(maps) == size);
	must(!strcmp(text_at(mapping, "pinned_precision"), "upper bound"));
}

static size_t kibibytes(const char *path, const char *field)
{
	const char *line = strstr(file_read(path), field);

	return line ? strtoul(line + strlen(field), NULL, 10) << 10 : 0;
}

/* Two huge pages' worth, aligned and untouched. */
static char *map_for_thp(size_t size)
{
	char *area = mmap(NULL, 3 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(area != MAP_FAILED);
	area += -(size_t)area % size;
	must(!madvise(area, 2 * size, MADV_HUGEPAGE));
	return area;
}

TEST(a_transparent_huge_page_counts_whole)
{
	REQUIRE_MODULE();
	REQUIRE(!access(THP, F_OK), "needs transparent huge pages");
	size_t size = strtoul(file_read(THP "hpage_pmd_size"), NULL, 10);
	char *area = memset(map_for_thp(size), 1, 2 * size);

	REQUIRE(kibibytes("/proc/self/smaps_rollup", "AnonHugePages:") >= 2 * size,
		"needs two free transparent huge pages");
	pin(area + size + PAGE_BYTES, 1);
	must_be_upper_bound(area, size);

	/* This maps the same huge page by small entries. */
	ASSERT_EQ(0, mprotect(area + size, PAGE_BYTES, PROT_READ));
	ASSERT_EQ(0, mprotect(area + size, PAGE_BYTES, PROT_READ | PROT_WRITE));
	must_be_upper_bound(area, size);
}

TEST(a_hugetlb_page_counts_whole)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	size_t size = huge_page_bytes();
	char *area;

	set_sysctl("vm.nr_hugepages", "2");
	area = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | MAP_POPULATE, -1, 0);
	ASSERT_NE(MAP_FAILED, area);
	pin(area + size + PAGE_BYTES, 1);
	must_be_upper_bound(area, size);
}

TEST(zero_pages_are_not_pinned)
{
	REQUIRE_MODULE();
	REQUIRE_RDMA();
	REQUIRE(!access(THP, F_OK), "needs transparent huge pages");
	size_t size = strtoul(file_read(THP "hpage_pmd_size"), NULL, 10);
	char *huge = map_for_thp(size), *small = map_pages(ALIASES);
	char *pinned_huge = map_for_thp(size), *pinned_small = map_pages(1);
	struct command *maps;

	must(!madvise(small, ALIASES * PAGE_BYTES, MADV_DONTNEED));
	must(!madvise(pinned_small, PAGE_BYTES, MADV_DONTNEED));
	must(!memchr(small, 1, ALIASES * PAGE_BYTES) && !*(volatile char *)huge);
	must(!*(volatile char *)pinned_huge && !*(volatile char *)pinned_small);
	must(rdma_try_register(pinned_huge, 1, 0) && rdma_try_register(pinned_small, 1, 0));

	maps = scan(getpid());
	EXPECT_EQ(0, number_at(find_mapping(maps, (unsigned long)small), "pinned"));
	EXPECT_EQ(0, number_at(find_mapping(maps, (unsigned long)huge), "pinned"));
}

TEST(many_mappings_or_a_lock_are_no_pin)
{
	REQUIRE_MODULE();
	int file = memfd_create("aliased", 0);
	char *page;

	must(file >= 0 && !ftruncate(file, (off_t)PAGE_BYTES) && !mlock(map_pages(1), PAGE_BYTES));
	for (int i = 0; i < ALIASES; i++) {
		page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
		must(page != MAP_FAILED);
		*page = 1;
	}
	EXPECT_STREQ("", pinned_runs(page));
}

static char *shared_page;

static void touch_shared_page(void)
{
	*shared_page = 1;
}

TEST(a_shared_page_counts_for_whoever_pinned_it)
{
	REQUIRE_MODULE();
	json_t *mine, *theirs;
	pid_t child;

	shared_page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			   -1, 0);
	child = fork_sleeper(touch_shared_page);
	pin(shared_page, PAGE_BYTES);
	mine = find_mapping(scan(getpid()), (unsigned long)shared_page);
	theirs = find_mapping(scan(child), (unsigned long)shared_page);
	EXPECT_EQ(PAGE_BYTES, number_at(mine, "pinned"));
	EXPECT_EQ(0, number_at(theirs, "pinned"));
	EXPECT_EQ(PAGE_BYTES, number_at(theirs, "pinned_shared"));
}

TEST_HARNESS_MAIN
