// SPDX-License-Identifier: GPL-2.0
/* Inputs that are large in two ways at once, on which work that grows with the product shows. */
#include <signal.h>

#include "diagnose/address.h"
#include "diagnose/diagnose.h"
#include "lib/arena.h"
#include "model/pins.h"
#include "output/table.h"

#include "lib/test.h"
#include "unit/heap.h"

#define PAGE		4096UL
#define BASE		0x7f0000000000UL
#define MANY		100000
#define CPU_SECONDS	10
#define DATA		(VMPIN_VM(READ) | VMPIN_VM(WRITE))

static const struct node node = { .page_size = PAGE };

static uint64_t page_at(size_t i)
{
	return BASE + 2 * i * PAGE;
}

static void add_pin(struct process *process, uint64_t start, uint64_t length)
{
	*arena_add(&process->pins) = (struct pin){
		.start = start, .length = length, .owner = "rdma", .time = known(1),
	};
}

/* Separate pages, each with a small pin. The first @wide pins also span all of them. */
static struct process *many_pinned_pages(uint64_t flags, size_t wide)
{
	struct process *process = arena_alloc(sizeof(*process));

	set_limit(RLIMIT_CPU, CPU_SECONDS);
	process->usage = (struct usage){ .pins = known(wide + MANY), .pins_complete = true };
	for (size_t i = 0; i < wide; i++)
		add_pin(process, BASE, page_at(MANY) - BASE);
	for (size_t i = 0; i < MANY; i++) {
		*arena_add(&process->maps) = (struct mapping){
			.start = page_at(i), .end = page_at(i) + PAGE, .flags = flags,
		};
		add_pin(process, page_at(i) + 64, 256);
	}
	return process;
}

static json_t *predict(const struct process *process)
{
	json_t *findings = json_array();

	diagnose_process(&node, process, findings);
	return findings;
}

static json_t *describe(const struct process *process, uint64_t address)
{
	static struct address_space space;

	if (space.process != process)
		space = (struct address_space){
			process, true, PAGE, 47, pin_index_of(&process->pins)
		};
	return address_describe(&space, &(struct frame){ .address = address });
}

TEST(wiped_mappings_with_pins)
{
	json_t *findings = predict(many_pinned_pages(DATA | VMPIN_VM(WIPEONFORK), 0));

	EXPECT_EQ(MANY, number_at(findings, "0.count"));
	EXPECT_STREQ("warning", text_at(findings, "0.severity"));
}

TEST(hidden_ranges_under_wide_pins)
{
	struct process *process = many_pinned_pages(DATA | VMPIN_VM(DONTCOPY), MANY);

	pins_find_hidden(process);
	ASSERT_EQ(MANY, process->hidden.count);
	EXPECT_EQ(MANY + 1, process->hidden.items[MANY - 1].pin_count.value);
	EXPECT_EQ(PAGE, process->hidden.items[MANY - 1].pinned_bytes.value);
}

TEST(hidden_ranges_of_many_files)
{
	struct process *process = many_pinned_pages(DATA | VMPIN_VM(DONTCOPY), 0);

	for (size_t i = 0; i < MANY; i++) {
		process->maps.items[i].inode = i + 1;
		*arena_add(&process->image.code) = (struct mapping){ .inode = 2 * MANY - 1 - i };
	}
	pins_find_hidden(process);
	EXPECT_FALSE(process->hidden.items[MANY - 2].in_object);
	EXPECT_TRUE(process->hidden.items[MANY - 1].in_object);
	EXPECT_EQ(256, process->hidden.items[MANY - 1].pinned_bytes.value);
}

TEST(addresses_among_mappings_pins_and_holes)
{
	struct process *process = many_pinned_pages(DATA, 1);

	for (size_t i = 0; i < MANY; i++)
		*arena_add(&process->holes) = (struct hole){
			.start = page_at(i) + PAGE, .end = page_at(i) + PAGE + 8,
		};
	for (size_t i = MANY / 2; i < MANY; i++)
		json_decref(describe(process, page_at(i) + PAGE + 8));
	EXPECT_STREQ("hole", text_at(describe(process, page_at(7) + PAGE + 7), "kind"));
	EXPECT_STREQ("unmapped", text_at(describe(process, page_at(7) + PAGE + 8), "kind"));
	EXPECT_EQ(2, json_array_size(json_at(describe(process, page_at(7) + 64), "pins")));
	EXPECT_EQ(1, json_array_size(json_at(describe(process, page_at(7) + 63), "pins")));
}

TEST(an_address_that_is_registered_over_and_over)
{
	json_t *row = describe(many_pinned_pages(DATA, MANY), BASE);

	ASSERT_GT(1000, json_array_size(json_at(row, "pins")));
	EXPECT_EQ(MANY, number_at(row, "pin_count"));
}

TEST(device_mappings_are_counted_and_not_all_listed)
{
	json_t *findings = predict(many_pinned_pages(DATA | VMPIN_VM(IO), 0));

	EXPECT_CONTAINS(text_at(findings, "0.what"), "100,000 mappings");
	EXPECT_GT(1000, json_array_size(json_at(findings, "0.evidence.mappings")));
}

TEST(aborts_of_many_jobs)
{
	char env[] = "PMI_RANK=1";
	struct frame frame = { .object = "libmpi.so.12" };
	struct site site = { .stack = { .items = &frame, .count = 1 } };
	struct events events = {};
	json_t *findings = json_array();

	for (int i = 1; i <= 3000; i++)
		*arena_add(&events) = (struct event){
			.id = i, .wanted = true, .kind = VMPIN_EVENT_KIND_CRASH, .signal = SIGABRT,
			.flags = VMPIN_EVENT_SELF_SENT, .site = &site,
			.actor = { .pid = i, .launcher = i, .env = { env, sizeof(env) } },
		};
	diagnose_events(&node, &events, findings);
	EXPECT_EQ(events.count, json_array_size(findings));
	json_decref(findings);
	EXPECT_GT(16 * MIB, heap_bytes());
}

static size_t bytes_a_row(const char *sort)
{
	static const struct column columns[] = { { "N", "n", COLUMN_NUMBER, "" }, {} };
	const struct table_options options = { .sort = sort };
	FILE *printed = tmpfile();
	size_t before = heap_bytes(), held, lines = 0;
	struct table *table;
	char line[64];

	must(printed && dup2(fileno(printed), STDOUT_FILENO) >= 0);
	table = table_open(columns, "N,N,N", "rows", &options);
	for (int i = 0; i < MANY; i++)
		table_add(table, json_pack("{si}", "n", i));
	held = heap_bytes() - before;
	table_close(table, NULL);
	fflush(stdout);
	rewind(printed);
	for (; fgets(line, sizeof(line), printed); lines++)
		must(!lines || strtol(line, NULL, 10) == (sort ? MANY - lines : lines - 1));
	must(lines == MANY + 1);
	return held / MANY;
}

TEST(a_long_table_is_not_held_whole)
{
	EXPECT_GT(100, bytes_a_row(NULL));
	EXPECT_GT(100, bytes_a_row("-N"));
}

TEST_HARNESS_MAIN
