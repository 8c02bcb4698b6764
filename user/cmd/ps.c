// SPDX-License-Identifier: GPL-2.0
#include "cmd/answer.h"
#include "model/rank.h"
#include "source/users.h"

static const struct column columns[] = {
	{ "PID", "pid", COLUMN_NUMBER, "process id" },
	{ "PPID", "ppid", COLUMN_NUMBER, "its parent" },
	{ "UID", "uid", COLUMN_NUMBER, "real user id" },
	{ "USER", "user", COLUMN_TEXT, "that user's name" },
	{ "RANK", "rank", COLUMN_NUMBER, "rank, which children share" },
	{ "JOB", "job", COLUMN_TEXT, "the launcher's id for the job" },
	{ "SCHEDULER", "scheduler_job", COLUMN_TEXT, "the scheduler's id for the job" },
	{ "LAUNCHER", "launcher", COLUMN_TEXT, "what gave it its rank" },
	{ "PINS", "pins", COLUMN_NUMBER, "pins in the ledger" },
	{ "PINNED", "pinned", COLUMN_SIZE, "their pages, overlaps counted twice" },
	{ "VMPIN", "VmPin", COLUMN_SIZE, "what the kernel charges to it" },
	{ "MEMLOCK", "RLIMIT_MEMLOCK", COLUMN_SIZE, "the limit on that" },
	{ "HIDDEN", "hidden", COLUMN_SIZE, "memory that a child would not get" },
	{ "HOLES", "holes", COLUMN_NUMBER, "ranges that it was born without" },
	{ "MAPS", "map_count", COLUMN_NUMBER, "mappings" },
	{ "LOCK", "lock", COLUMN_TEXT, "its mmap lock: free, busy or stuck" },
	{ "COMMAND", "comm", COLUMN_TEXT, "the process's name" },
	{}
};

static bool is_notable(const struct process *process)
{
	const struct usage *usage = &process->usage;

	return rank_of(&process->actor).number.known || usage->pins.value || usage->vm_pin.value ||
	       usage->holes.value || process->totals.hidden_bytes.value || process->lock;
}

static json_t *row_of(const struct process *process)
{
	const struct actor *actor = &process->actor;
	const struct usage *usage = &process->usage;
	struct rank rank = rank_of(actor);

	return json_pack("{si,so,so,so,so,so,so,so,so,so,so,so,so,so,so,so,ss}",
			 "pid", actor->pid,
			 "ppid", actor->ppid ? json_count(actor->ppid) : json_null(),
			 "uid", json_count(actor->uid),
			 "user", json_text(user_name(actor->uid)),
			 "comm", json_text(actor->comm),
			 "rank", json_maybe(rank.number),
			 "job", json_text(rank.job),
			 "scheduler_job", json_text(rank.scheduler_job),
			 "launcher", json_text(rank.launcher),
			 "pins", json_maybe(usage->pins),
			 "pinned", json_maybe(usage->pin_bytes),
			 "VmPin", json_maybe(usage->vm_pin),
			 "RLIMIT_MEMLOCK", json_limit(usage->memlock),
			 "hidden", json_maybe(process->totals.hidden_bytes),
			 "holes", json_maybe(usage->holes),
			 "map_count", json_maybe(usage->map_count),
			 "lock",
			 !process->lock ? "free" : process->lock->stuck ? "stuck" : "busy");
}

static int ps_main(const struct options *options)
{
	struct table *table = table_open(columns,
					 "PID,UID,RANK,JOB,PINS,VMPIN,HIDDEN,HOLES,COMMAND,USER",
					 "processes", &options->table);
	struct reading reading;
	struct source source;
	json_t *answer;

	answer_open_source(&source, options, NULL);
	answer = answer_new(&source, COVERS_PINS, UINT64_MAX);
	answer_read(&source, NULL, 0, PART_TOTALS, &reading);
	answer_note_skipped(&source, answer, &reading, false);
	array_for_each(process, &reading.processes)
		if (is_notable(process) && answer_selects(options, &process->actor)) {
			table_add(table, row_of(process));
			coverage_process(answer_coverage(answer), process, source.node.page_size);
		}
	source_close(&source);
	return answer_print_table(answer, table, options);
}

const struct command command_ps = {
	.name = "ps",
	.arguments = "",
	.summary = "List ranks, and processes with pins or fork-hidden memory. Never hangs.",
	.options = TAKES(JOB) | TAKES(USER) | TAKES(SOURCE) | TAKES_TABLE,
	.columns = columns,
	.run = ps_main,
};
