// SPDX-License-Identifier: GPL-2.0
/*
 * The mark that MADV_DONTFORK leaves follows its mapping, and ends with it.
 *
 * A picture has a character for each page: 'a', 'b' or 'c' for the function that marked the page,
 * '?' if vmpin names none, and '.' if the page has no mark, or in a child is no hole.
 */
#include <sys/shm.h>

#include "lib/query.h"
#include "lib/test.h"

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

/* The kernel places no mapping of its own choice here, so the arena's gaps stay empty. */
#define ARENA_ADDRESS (1UL << 34)
#define ARENA_PAGES 64
#define LAYOUT_PAGES 8
#define LONGEST_RANGE 8
#define KEPT_CHILDREN 4
#define STEPS_BETWEEN_FORKS 20
#define MOVE (MREMAP_MAYMOVE | MREMAP_FIXED)

static char *arena = (char *)ARENA_ADDRESS;

static char *page_at(size_t index)
{
	return arena + index * PAGE_BYTES;
}

/* Each enters the kernel from another function of the C library, which a stack's IP shows. */
static void mark_a(size_t first, size_t count)
{
	must(!madvise(page_at(first), count * PAGE_BYTES, MADV_DONTFORK) || errno == ENOMEM);
}

static void mark_b(size_t first, size_t count)
{
	int error = posix_madvise(page_at(first), count * PAGE_BYTES, MADV_DONTFORK);

	must(!error || error == ENOMEM);
}

static void mark_c(size_t first, size_t count)
{
	must(!syscall(SYS_madvise, page_at(first), count * PAGE_BYTES, MADV_DONTFORK) ||
	     errno == ENOMEM);
}

static char marker_at(uintptr_t ip)
{
	const uintptr_t entries[] = { (uintptr_t)madvise, (uintptr_t)posix_madvise, (uintptr_t)syscall };
	size_t nearest = 0;

	for (size_t i = 1; i < ARRAY_SIZE(entries); i++)
		if (ip - entries[i] < ip - entries[nearest])
			nearest = i;
	return "abc"[nearest];
}

static char marker_of(const struct query *query, const struct nlattr *site_id)
{
	struct nlattr *site;
	int left;

	query_for_each(site, query, VMPIN_A_SITE, left)
		if (site_id && nested_number(site, VMPIN_SITE_ID) == nla_get_u32(site_id))
			return marker_at(nested_number(site, VMPIN_SITE_IP));
	return '?';
}

struct listing {
	const char *name;
	int command, item, start, end, site;
};

static const struct listing marks = {
	"marks", VMPIN_CMD_GET_MARKS, VMPIN_A_MARK,
	VMPIN_MARK_START, VMPIN_MARK_END, VMPIN_MARK_SITE
};

static const struct listing holes = {
	"holes", VMPIN_CMD_GET_HOLES, VMPIN_A_HOLE,
	VMPIN_HOLE_START, VMPIN_HOLE_END, VMPIN_HOLE_MARK_SITE
};

static char *picture_of(const struct listing *listing, pid_t pid, size_t pages)
{
	char *picture = memset(text_of("%*s", (int)pages, ""), '.', pages);
	int proof = open_proof(pid), left;
	static struct query query;
	struct nl_msg *request;
	struct nlattr *range;

	must(query.socket || query_open(&query));
	request = query_request(&query, listing->command, pid);
	must(!nla_put_u32(request, VMPIN_A_PROOF_FD, proof) && !query_ask(&query, request));
	close(proof);
	query_for_each(range, &query, listing->item, left) {
		size_t first = (nested_number(range, listing->start) - (uintptr_t)arena) / PAGE_BYTES;
		size_t end = (nested_number(range, listing->end) - (uintptr_t)arena) / PAGE_BYTES;

		must(first < end && end <= pages);
		for (size_t page = first; page < end; page++) {
			must(picture[page] == '.');
			picture[page] = marker_of(&query, nested(range, listing->site));
		}
	}
	return picture;
}

static bool agrees(const struct listing *listing, pid_t pid, const char *expected)
{
	const char *found = picture_of(listing, pid, strlen(expected));

	if (!strcmp(expected, found))
		return true;
	case_log(text_of("%s of %d:\ntruth %s\nvmpin %s\n", listing->name, pid, expected, found));
	return false;
}

static bool try_map(size_t first, size_t count, int flags)
{
	return mmap(page_at(first), count * PAGE_BYTES, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0) == page_at(first);
}

static void map(size_t first, size_t count)
{
	must(try_map(first, count, MAP_FIXED_NOREPLACE));
}

static bool remap(size_t from, size_t count, size_t to, size_t new_count, int flags)
{
	return syscall(SYS_mremap, page_at(from), count * PAGE_BYTES, new_count * PAGE_BYTES, flags,
		       page_at(to)) == (long)page_at(to);
}

static bool is_mapped(size_t page)
{
	return !msync(page_at(page), PAGE_BYTES, MS_ASYNC);
}

static bool has_dontunmap(void)
{
	bool moved;

	map(0, 1);
	moved = remap(0, 1, 1, 1, MOVE | MREMAP_DONTUNMAP);
	must(!munmap(arena, 2 * PAGE_BYTES));
	return moved;
}

static void move_over_a_mark(void)
{
	map(0, 3);
	mark_a(0, 1);
	mark_b(2, 1);
	must(remap(2, 1, 0, 1, MOVE));
}

static void move_unmarked_over_a_mark(void)
{
	map(0, 4);
	mark_a(0, 2);
	must(remap(3, 1, 0, 1, MOVE));
}

static void move_to_a_free_place(void)
{
	map(0, 3);
	mark_a(0, 2);
	mark_b(2, 1);
	must(remap(1, 2, 5, 2, MOVE));
}

static void grow_in_place(void)
{
	map(0, 2);
	mark_a(0, 2);
	must(remap(0, 2, 0, 4, 0));
}

static void grow_and_move(void)
{
	map(0, 2);
	mark_a(0, 2);
	must(remap(0, 2, 3, 4, MOVE));
}

static void refused_growth(void)
{
	map(0, 3);
	mark_a(0, 2);
	must(!remap(0, 2, 0, 4, 0));
}

static void shrink(void)
{
	map(0, 4);
	mark_a(0, 4);
	must(remap(0, 4, 0, 2, 0));
}

/* The old mapping stays, and keeps its flags. */
static void move_without_unmapping(void)
{
	map(0, 2);
	mark_a(0, 2);
	must(remap(0, 2, 4, 2, MOVE | MREMAP_DONTUNMAP));
}

static void map_over_a_mark(void)
{
	map(0, 4);
	mark_a(0, 4);
	must(try_map(1, 2, MAP_FIXED));
}

static void refused_unmappings(void)
{
	map(0, 4);
	mark_a(0, 4);
	must(mmap(arena, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_FIXED, -1, 0) == MAP_FAILED);
	must(munmap(page_at(1) + 1, PAGE_BYTES) && munmap(page_at(2), SIZE_MAX / 2));
}

static void shrink_and_regrow_the_heap(void)
{
	char *top = sbrk(0);

	arena = top + -(uintptr_t)top % PAGE_BYTES;
	must(!brk(page_at(4)));
	mark_a(0, 4);
	must(!brk(page_at(1)) && !brk(page_at(LAYOUT_PAGES)));
}

static void attach_segment(size_t first, size_t count)
{
	int segment = shmget(IPC_PRIVATE, count * PAGE_BYTES, 0600);
	void *start = shmat(segment, page_at(first), SHM_REMAP);

	must(!shmctl(segment, IPC_RMID, NULL) && start == page_at(first));
}

static void detach_a_segment(void)
{
	attach_segment(0, 4);
	map(4, 1);
	mark_a(1, 2);
	mark_b(4, 1);
	must(!shmdt(arena));
}

static void attach_over_a_mark(void)
{
	map(0, 4);
	mark_a(0, 4);
	attach_segment(0, 2);
}

static void mark_across_a_gap(void)
{
	map(1, 2);
	map(5, 1);
	mark_a(0, 7);
}

#define LAYOUT(make, picture) { #make, make, picture }

static const struct layout {
	const char *name;
	void (*make)(void);
	const char *picture;
} layouts[] = {
	LAYOUT(move_over_a_mark, "b......."),
	LAYOUT(move_unmarked_over_a_mark, ".a......"),
	LAYOUT(move_to_a_free_place, "a....ab."),
	LAYOUT(grow_in_place, "aaaa...."),
	LAYOUT(grow_and_move, "...aaaa."),
	LAYOUT(refused_growth, "aa......"),
	LAYOUT(shrink, "aa......"),
	LAYOUT(move_without_unmapping, "aa..aa.."),
	LAYOUT(map_over_a_mark, "a..a...."),
	LAYOUT(refused_unmappings, "aaaa...."),
	LAYOUT(shrink_and_regrow_the_heap, "a......."),
	LAYOUT(detach_a_segment, "....b..."),
	LAYOUT(attach_over_a_mark, "..aa...."),
	LAYOUT(mark_across_a_gap, ".aa..a.."),
};

static bool is_possible(const struct layout *layout)
{
	return layout->make != move_without_unmapping || has_dontunmap();
}

static bool matches_its_picture(const struct layout *layout)
{
	pid_t parent = fork();

	if (!parent) {
		layout->make();
		bool has_marks = agrees(&marks, getpid(), layout->picture);

		_exit(!agrees(&holes, fork_sleeper(NULL), layout->picture) || !has_marks);
	}
	return !wait_for(parent);
}

TEST(marks_and_holes_are_where_the_flag_is)
{
	REQUIRE_MODULE();
	for (const struct layout *layout = layouts; layout < layouts + ARRAY_SIZE(layouts); layout++) {
		EXPECT_TRUE(!is_possible(layout) || matches_its_picture(layout))
			TH_LOG("layout: %s", layout->name);
	}
}

static const char *last_mark(const struct layout *layout)
{
	const char *mark = layout->picture + LAYOUT_PAGES - 1;

	while (*mark == '.')
		mark--;
	return mark;
}

static void touch_last_mark_in_child(const struct layout *layout)
{
	pid_t child = fork();

	if (!child)
		_exit(*(volatile char *)page_at(last_mark(layout) - layout->picture));
	must(wait_for(child) == 128 + SIGSEGV);
	truth(layout->name, child);
}

SCENARIO(crash_in_each_layout)
{
	for (const struct layout *layout = layouts; layout < layouts + ARRAY_SIZE(layouts); layout++) {
		pid_t parent;

		if (!is_possible(layout))
			continue;
		parent = fork();
		if (!parent) {
			layout->make();
			touch_last_mark_in_child(layout);
			_exit(0);
		}
		must(!wait_for(parent));
	}
}

TEST(a_childs_crash_names_the_function_that_marked_the_mapping)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(crash_in_each_layout);

	for (const struct layout *layout = layouts; layout < layouts + ARRAY_SIZE(layouts); layout++) {
		json_t *finding;

		if (!is_possible(layout))
			continue;
		finding = find_finding(run, "fork.dontcopy", (pid_t)truth_of(run, layout->name));
		EXPECT_TRUE(mentions(json_at(finding, "evidence.hole.mark_stack"),
				     text_of("\"mark_%c\"", *last_mark(layout))))
			TH_LOG("layout: %s", layout->name);
	}
}

/* New kernels move both mappings. Older ones refuse, and some have unmapped the target by then. */
TEST(a_move_of_two_mappings_is_followed_however_it_ends)
{
	const char *expected = "....ab..";

	REQUIRE_MODULE();
	map(0, 6);
	must(!mprotect(arena, PAGE_BYTES, PROT_READ));
	mark_a(0, 1);
	mark_b(1, 1);
	mark_c(4, 2);
	if (!remap(0, 2, 4, 2, MOVE))
		expected = is_mapped(4) ? "ab..cc.." : "ab......";
	EXPECT_TRUE(agrees(&marks, getpid(), expected));
}

/* The model is a picture of the arena, with a space for each page that is not mapped. */
static char model[ARENA_PAGES + 1];

static size_t below(size_t limit)
{
	return random() % limit;
}

static size_t random_count(size_t room)
{
	return 1 + below(room < LONGEST_RANGE ? room : LONGEST_RANGE);
}

static void set_mapped_pages(size_t first, size_t count, char marker)
{
	for (size_t page = first; page < first + count; page++)
		if (model[page] != ' ')
			model[page] = marker;
}

/* Only the kernel knows which neighbours it has merged. The result is 0 for an unmapped page. */
static size_t pages_left_in_mapping(size_t page)
{
	char *maps = file_read("/proc/self/maps"), *rest = maps;
	uintptr_t address = (uintptr_t)page_at(page);
	size_t pages = 0;

	while (*rest) {
		char *line = strsep(&rest, "\n");
		uintptr_t start = strtoul(line, &line, 16), end = strtoul(line + 1, NULL, 16);

		if (start <= address && address < end)
			pages = (end - address) / PAGE_BYTES;
	}
	free(maps);
	return pages;
}

/* Pages that a mapping gains have the mark of the page that was its last. */
static const char *remap_at_random(size_t from, int flags)
{
	size_t room = pages_left_in_mapping(from), to = flags ? below(ARENA_PAGES) : from;
	size_t count = room ? random_count(room) : 0;
	size_t new_count = flags & MREMAP_DONTUNMAP ? count : random_count(ARENA_PAGES - to);
	char moved[LONGEST_RANGE];

	if (!count || to + new_count > ARENA_PAGES ||
	    (flags && from < to + new_count && to < from + count))
		return "nothing";
	if (!remap(from, count, to, new_count, flags)) {
		must(!flags && errno == ENOMEM);
		return "a refused mremap";
	}
	for (size_t i = 0; i < new_count; i++)
		moved[i] = model[from + (i < count ? i : count - 1)];
	if (!(flags & MREMAP_DONTUNMAP))
		memset(model + from, ' ', count);
	memcpy(model + to, moved, new_count);
	return text_of("mremap of %zu pages to %zu at %zu, flags %d", count, new_count, to, flags);
}

/* Changes the arena and the model alike, and returns what it did. */
static const char *change_at_random(size_t first, int dontunmap)
{
	static void (*const markers[])(size_t, size_t) = { mark_a, mark_b, mark_c };
	size_t count = random_count(ARENA_PAGES - first), size = count * PAGE_BYTES;
	size_t choice = below(12);

	switch (choice) {
	case 0 ... 2:
		markers[choice](first, count);
		set_mapped_pages(first, count, "abc"[choice]);
		return text_of("MADV_DONTFORK of %zu pages", count);
	case 3:
		must(!madvise(page_at(first), size, MADV_DOFORK) || errno == ENOMEM);
		set_mapped_pages(first, count, '.');
		return text_of("MADV_DOFORK of %zu pages", count);
	case 4:
		if (try_map(first, count, MAP_FIXED_NOREPLACE))
			memset(model + first, '.', count);
		return text_of("mmap of %zu pages", count);
	case 5:
		must(try_map(first, count, MAP_FIXED));
		memset(model + first, '.', count);
		return text_of("MAP_FIXED of %zu pages", count);
	case 6:
		must(!munmap(page_at(first), size));
		memset(model + first, ' ', count);
		return text_of("munmap of %zu pages", count);
	case 7:
		must(!mprotect(page_at(first), size, below(2) ? PROT_READ : PROT_READ | PROT_WRITE) ||
		     errno == ENOMEM);
		return text_of("mprotect of %zu pages", count);
	case 8:
		return remap_at_random(first, 0);
	case 9:
		return remap_at_random(first, MOVE | dontunmap);
	default:
		return remap_at_random(first, MOVE);
	}
}

static char *picture_of_model(void)
{
	char *picture = text_of("%s", model);

	for (char *gap = strchr(picture, ' '); gap; gap = strchr(gap, ' '))
		*gap = '.';
	return picture;
}

/* In a child. This checks the model itself, against the kernel. */
static void must_have_only_unmarked_pages(void)
{
	for (size_t page = 0; page < ARENA_PAGES; page++)
		must(is_mapped(page) == (model[page] == '.'));
}

struct child {
	pid_t pid;
	const char *holes;
};

static void end_child(const struct child *child)
{
	must(!child->pid || (!kill(child->pid, SIGKILL) && wait_for(child->pid) == 128 + SIGKILL));
}

static bool follows_the_model(unsigned int seed, unsigned int steps)
{
	int dontunmap = has_dontunmap() ? MREMAP_DONTUNMAP : 0;
	struct child children[KEPT_CHILDREN] = {};
	bool same = true;

	srandom(seed);
	map(0, ARENA_PAGES);
	memset(model, '.', ARENA_PAGES);
	for (unsigned int step = 1; same && step <= steps; step++) {
		size_t first = below(ARENA_PAGES);
		const char *change = change_at_random(first, dontunmap);

		same = agrees(&marks, getpid(), picture_of_model());
		if (!(step % STEPS_BETWEEN_FORKS)) {
			struct child *oldest = &children[step / STEPS_BETWEEN_FORKS % KEPT_CHILDREN];

			end_child(oldest);
			oldest->pid = fork_sleeper(must_have_only_unmarked_pages);
			oldest->holes = picture_of_model();
			for (const struct child *child = children; child < children + KEPT_CHILDREN; child++)
				same &= !child->pid || agrees(&holes, child->pid, child->holes);
		}
		if (!same)
			case_log(text_of("seed %u, step %u, page %zu: %s\n", seed, step, first, change));
	}
	for (size_t i = 0; i < KEPT_CHILDREN; i++)
		end_child(&children[i]);
	must(!munmap(arena, ARENA_PAGES * PAGE_BYTES));
	return same;
}

TEST(random_changes_agree_with_a_model)
{
	REQUIRE_MODULE();
	EXPECT_TRUE(follows_the_model(1, 500));
}

TEST(many_random_changes_agree_with_a_model)
{
	REQUIRE_MODULE();
	REQUIRE_SLOW();
	EXPECT_TRUE(follows_the_model(2, 10000));
}

TEST_HARNESS_MAIN
