// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cmd/answer.h"
#include "diagnose/address.h"
#include "lib/arena.h"
#include "model/address.h"
#include "output/terminal.h"
#include "symbols/symbols.h"

#define MAX_ADDRESSES	65536
#define MAX_INPUT	(16 << 20)

static const struct column columns[] = {
	{ "ADDRESS", "address", COLUMN_ADDRESS, "as it was given" },
	{ "KIND", "kind", COLUMN_TEXT,
	  "mapped, vdso, vsyscall, kernel, guard-gap, hole, non-canonical, unmapped or unknown" },
	{ "PATH", "path", COLUMN_WIDE_TEXT, "the file, or the kernel's name for the mapping" },
	{ "OFFSET", "offset", COLUMN_ADDRESS, "as objdump and addr2line want it" },
	{ "SYMBOL", "symbol", COLUMN_TEXT, "the function or variable" },
	{ "SOURCE", "source", COLUMN_TEXT, "file and line" },
	{ "BUILDID", "build_id", COLUMN_TEXT, "of the file" },
	{ "FLAGS", "flags", COLUMN_WIDE_TEXT, "of the mapping" },
	{ "PIN", "pin", COLUMN_TEXT, "the first pin on it" },
	{ "CHILD", "child", COLUMN_TEXT, "what a forked child gets" },
	{ "PTRACE", "ptrace", COLUMN_TEXT, "whether a debugger can read it" },
	{ "NOTE", "note", COLUMN_WIDE_TEXT, "what else to know" },
	{}
};

static int parse(const char *text, struct addresses *addresses)
{
	int found = address_parse_line(text, addresses);

	if (found < 0)
		fail("'%.80s' has a number of more than 64 bits: give one address a word", text);
	if (addresses->count > MAX_ADDRESSES)
		fail("there are more than %d addresses: ask in several parts", MAX_ADDRESSES);
	return found;
}

static void read_input(struct addresses *addresses)
{
	char *text = xzalloc(MAX_INPUT + 2), *rest = text;
	size_t length = fread(text, 1, MAX_INPUT + 1, stdin);

	if (length > MAX_INPUT)
		fail("standard input is longer than %d MiB: ask in several parts", MAX_INPUT >> 20);
	if (memchr(text, '\0', length))
		fail("standard input is not plain text: save it as UTF-8");
	while (rest)
		parse(strsep(&rest, "\r\n"), addresses);
	free(text);
}

static void read_addresses(const struct options *options, struct addresses *addresses)
{
	if (options->count == 1 && isatty(STDIN_FILENO))
		complain("paste addresses, then press Ctrl-D");
	if (options->count == 1)
		read_input(addresses);
	for (int i = 1; i < options->count; i++) {
		const char *word = options->arguments[i];

		if (!strcmp(word, "-"))
			read_input(addresses);
		else if (!parse(word, addresses))
			fail("'%s' is not an address: give it in hex, such as 0x7f3a10", word);
	}
	if (!addresses->count)
		fail("standard input holds no address: give them in hex, such as 0x7f3a10");
}

/* Probes the width of user addresses. The kernel maps above 47 bits only on explicit request. */
static unsigned int user_address_bits(uint64_t page_size)
{
	static const unsigned int widths[] = { 56, 52, 48 };

	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		void *wanted = (void *)(3ULL << (widths[i] - 2));
		void *got = mmap(wanted, page_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		munmap(got, page_size);
		if (got == wanted)
			return widths[i];
	}
	return 47;
}

static int compare_mappings(const void *a, const void *b)
{
	return compare64(((const struct mapping *)a)->start, ((const struct mapping *)b)->start);
}

static int compare_holes(const void *a, const void *b)
{
	const struct hole *first = a, *second = b;

	return compare64(first->start, second->start) ?: compare64(first->end, second->end);
}

/* A later event overrides an earlier one, but an event without an image keeps the earlier image. */
static void apply_event(struct process *process, const struct event *event)
{
	process->actor = event->actor;
	process->usage = event->usage;
	if (event->site && event->site->image)
		process->image = *event->site->image;
	if (event->target_pid)
		return;
	if (event->hole)
		*arena_add(&process->holes) = *event->hole;
	array_for_each(mapping, &event->maps)
		*arena_add(&process->maps) = *mapping;
}

static bool read_record(struct source *source, pid_t pid, struct process *process)
{
	const struct event_filter filter = { .pid = pid, .exits = true };
	struct events events = {};
	uint64_t latest = 0;

	if (!source->node.module || source_read_events(source, &filter, &events))
		return false;
	array_for_each(event, &events)
		latest = max64(latest, event->actor.start_time);
	array_for_each(event, &events)
		if (event->actor.start_time == latest)
			apply_event(process, event);
	array_sort(process->maps.items, process->maps.count, sizeof(struct mapping),
		   compare_mappings);
	array_sort(process->holes.items, process->holes.count, sizeof(struct hole), compare_holes);
	return process->image.code.count;
}

static struct frame *resolve(const struct process *process, const struct addresses *addresses)
{
	struct frame *frames = arena_alloc(addresses->count * sizeof(*frames));

	for (size_t i = 0; i < addresses->count; i++) {
		frames[i].address = addresses->items[i];
		symbols_describe(&process->image, &frames[i]);
	}
	array_for_each(pin, &process->pins)
		symbols_unwind(pin->site);
	array_for_each(hole, &process->holes)
		symbols_unwind(hole->mark_site);
	symbols_resolve();
	return frames;
}

/* Prints one address as a list of fields, which reads better than a very wide table row. */
static void print_list(const json_t *row)
{
	struct terminal term = term_open(stdout);

	for (const struct column *column = columns; column->name; column++) {
		const json_t *value = json_object_get(row, column->key);
		char *text = table_cell_text(column, value, false);

		if (column == columns)
			puts(term_style(&term, STYLE_BOLD, text));
		else if (value && !json_is_null(value))
			term_paragraph(&term, scratch("  %-9s ", column->key), NULL, text);
		free(text);
	}
}

static int addr_main(const struct options *options)
{
	const struct table_options *layout = &options->table;
	bool as_list = !options->json && !layout->columns && !layout->sort && !layout->noheadings;
	struct table *table = table_open(columns, "ADDRESS,KIND,PATH,OFFSET,SYMBOL,SOURCE",
					 "addresses", layout);
	pid_t pid = answer_parse_pid(options->arguments[0]);
	struct addresses addresses = {};
	struct address_space space;
	struct process dead = {};
	struct reading reading;
	struct source source;
	struct frame *frames;
	json_t *answer;

	read_addresses(options, &addresses);
	answer_open_source(&source, options, NULL);
	answer = answer_new(&source, COVERS_NOTHING, UINT64_MAX);
	answer_read(&source, options->arguments, 1, PART_MAPS | PART_IMAGE | PART_PINS | PART_HOLES,
		    &reading);
	space = (struct address_space){
		.process = reading.processes.items,
		.alive = true,
		.page_size = source.node.page_size,
		.user_bits = user_address_bits(source.node.page_size),
	};
	if (reading.skipped.count && reading.skipped.items->error == -ESRCH) {
		if (!read_record(&source, pid, &dead))
			fail("process %d is gone and left no record: start it with 'vmpin run' "
			     "while the module is loaded",
			     pid);
		space.process = &dead;
		space.alive = false;
		coverage_note(answer_coverage(answer),
			      "process %d (%s) has ended; this is from its last recorded event",
			      pid, dead.actor.comm);
	} else {
		answer_note_skipped(&source, answer, &reading, true);
		answer_require_unlocked(space.process);
	}

	json_put(answer, "pid", json_count(pid));
	json_put(answer, "alive", json_boolean(space.alive));
	space.pins = pin_index_of(&space.process->pins);
	frames = resolve(space.process, &addresses);
	for (size_t i = 0; i < addresses.count; i++) {
		json_t *row = address_describe(&space, &frames[i]);

		if (as_list)
			print_list(row);
		else
			table_add(table, json_incref(row));
		json_decref(row);
	}
	source_close(&source);
	return answer_print_table(answer, table, options);
}

const struct command command_addr = {
	.name = "addr",
	.arguments = "PID [ADDRESS...]",
	.summary = "Tell all that is known of an address, in a live or a dead process.",
	.details = "Without an ADDRESS, takes them from standard input, as they were pasted.",
	.options = TAKES(SOURCE) | TAKES(COLUMNS) | TAKES(NOHEADINGS) | TAKES(SORT),
	.fewest = 1,
	.most = -1,
	.columns = columns,
	.run = addr_main,
};
