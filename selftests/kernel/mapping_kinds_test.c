// SPDX-License-Identifier: GPL-2.0
/* What maps says of seeded kinds of mapping, against a real child, real reads and a real core. */
#include <fcntl.h>
#include <link.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "lib/reach.h"
#include "lib/test.h"

#define SAMPLES 120
#define SEED 1
#define PARENTS_BYTE 1
#define CHILDS_BYTE 2

enum kind { PRIVATE, SHARED, FILE_PRIVATE, FILE_SHARED, HUGE, SECRET, DEVICE, DRIVER, KINDS };

static struct sample {
	enum kind kind;
	char *page;
	size_t size;
	int protection;
	const char *child;
	bool ptrace, core;		/* as vmpin has it */
} *samples;

static char *map_file(int fd, int flags)
{
	if (fd < 0 || ftruncate(fd, PAGE_BYTES))
		return MAP_FAILED;
	return mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, flags, fd, 0);
}

/* MAP_FAILED if this node has no such memory, or no more of it. */
static char *map_kind(enum kind kind, size_t size)
{
	const int both = PROT_READ | PROT_WRITE;

	switch (kind) {
	case SHARED:
		return mmap(NULL, size, both, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	case FILE_PRIVATE:
	case FILE_SHARED:
		return map_file(open(scratch_path(""), O_TMPFILE | O_RDWR, 0600),
				kind == FILE_SHARED ? MAP_SHARED : MAP_PRIVATE);
	case HUGE:
		return mmap(NULL, size, both, MAP_SHARED | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	case SECRET:
		return map_file(syscall(SYS_memfd_secret, 0), MAP_SHARED);
	case DEVICE:
		return fixture_map(VMPIN_FIXTURE_IO, 1);
	case DRIVER:
		return fixture_map(VMPIN_FIXTURE_DONTCOPY, 1);
	default:
		return map_pages(1);
	}
}

static void draw(struct sample *sample)
{
	static const int advice[] = { MADV_DONTFORK, MADV_WIPEONFORK, MADV_DONTDUMP, MADV_DOFORK };
	static const int protections[] = { PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE };

	do {
		sample->kind = random() % KINDS;
		sample->size = sample->kind == HUGE ? huge_page_bytes() : PAGE_BYTES;
		sample->page = map_kind(sample->kind, sample->size);
	} while (sample->page == MAP_FAILED);
	sample->protection = protections[random() % ARRAY_SIZE(protections)];
	/* Not every kind takes every advice. */
	for (size_t i = 0; i < ARRAY_SIZE(advice); i++)
		if (random() % 4 == 0)
			madvise(sample->page, sample->size, advice[i]);
}

static const char *what_a_child_gets(const struct sample *sample)
{
	unsigned char resident;
	pid_t child;
	int found;

	*sample->page = PARENTS_BYTE;
	child = fork();
	if (!child) {
		if (mincore(sample->page, 1, &resident))
			_exit(ENOMEM);
		found = (unsigned char)*sample->page;
		*sample->page = CHILDS_BYTE;
		_exit(found);
	}
	found = wait_for(child);
	if (found != PARENTS_BYTE)
		return found == ENOMEM ? "nothing" : found ? "a crash" : "zeroes";
	return *sample->page == CHILDS_BYTE ? "shared" : "copy";
}

static void make_samples(void)
{
	srandom(SEED);
	for (struct sample *sample = samples; sample < samples + SAMPLES; sample++) {
		draw(sample);
		sample->child = what_a_child_gets(sample);
		must(!mprotect(sample->page, sample->size, sample->protection));
	}
	/* vmpin says what a core may hold, so this asks for all. */
	file_write("/proc/self/coredump_filter", "0x1ff");
	set_limit(RLIMIT_CORE, RLIM_INFINITY);
}

static bool core_holds(int core, const char *page)
{
	ElfW(Phdr) segment;
	ElfW(Ehdr) header;
	long words[32];

	must(pread(core, &header, sizeof(header), 0) == sizeof(header));
	for (size_t i = 0; i < header.e_phnum; i++) {
		off_t within;

		must(pread(core, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment)) > 0);
		within = (unsigned long)page - segment.p_vaddr;
		if (segment.p_type != PT_LOAD || (size_t)within >= segment.p_filesz)
			continue;
		must(pread(core, words, sizeof(words), segment.p_offset + within) == sizeof(words));
		for (size_t word = 0; word < ARRAY_SIZE(words); word++)
			if (words[word])
				return true;
	}
	return false;
}

/* Some kernels let only the tracer read past the protection. */
static int read_mem_as_tracer(pid_t pid, void *address)
{
	int error;

	must(!seize_and_stop(pid));
	error = reach(WAY_MEM_READ, pid, address);
	must(!ptrace(PTRACE_DETACH, pid, 0, 0));
	return error;
}

static void expect_live(struct __test_metadata *_metadata, pid_t pid, struct sample *sample,
			const json_t *mapping)
{
	sample->ptrace = json_is_true(json_at(mapping, "ptrace"));
	sample->core = json_is_true(json_at(mapping, "core"));
	EXPECT_STREQ(sample->child, text_at(mapping, "child"))
		TH_LOG("kind %d at %p", sample->kind, sample->page);
	EXPECT_EQ(sample->ptrace, !reach(WAY_PEEK, pid, sample->page))
		TH_LOG("kind %d at %p", sample->kind, sample->page);
	EXPECT_EQ(sample->ptrace, !read_mem_as_tracer(pid, sample->page));
	EXPECT_EQ(sample->ptrace && has_flag(mapping, "read"),
		  !reach(WAY_VM_READ, pid, sample->page));
}

static char *find_named(const struct command *maps, const char *name)
{
	json_t *mapping;
	size_t i;

	json_array_foreach(json_at(maps->json, "maps"), i, mapping)
		if (!strcmp(json_string_value(json_at(mapping, "path")) ?: "", name))
			return (char *)number_at(mapping, "start");
	fail("there is no %s", name);
}

TEST(maps_agrees_with_the_kernel)
{
	const size_t count = SAMPLES + 2;
	struct command *maps, *procfs;
	pid_t pid;
	int core;

	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	set_sysctl("vm.nr_hugepages", "4");
	set_sysctl("kernel.core_pattern", scratch_path("core.%p"));
	samples = mmap(NULL, count * sizeof(*samples), PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(MAP_FAILED, samples);
	pid = fork_sleeper(make_samples);
	maps = vmpin("maps", "--json", text_of("%d", pid));
	procfs = vmpin("maps", "--json", "--source", "procfs", text_of("%d", pid));
	samples[SAMPLES] = (struct sample){ .page = find_named(maps, "[vdso]"), .child = "copy" };
	samples[SAMPLES + 1] = (struct sample){ .page = find_named(maps, "[vvar]"), .child = "copy" };

	for (struct sample *sample = samples; sample < samples + count; sample++) {
		const json_t *mapping = find_mapping(maps, (unsigned long)sample->page);
		const json_t *other = find_mapping(procfs, (unsigned long)sample->page);

		expect_live(_metadata, pid, sample, mapping);
		EXPECT_STREQ(text_at(mapping, "child"), text_at(other, "child"));
		EXPECT_EQ(sample->ptrace, json_is_true(json_at(other, "ptrace")));
		EXPECT_EQ(sample->core, json_is_true(json_at(other, "core")));
	}

	must(!kill(pid, SIGXCPU) && wait_for(pid) == 128 + SIGXCPU);
	core = open(scratch_path(text_of("core.%d", pid)), O_RDONLY);
	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		EXPECT_EQ(sample->core, core_holds(core, sample->page))
			TH_LOG("kind %d at %p", sample->kind, sample->page);
	}
}

TEST_HARNESS_MAIN
