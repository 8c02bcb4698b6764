// SPDX-License-Identifier: GPL-2.0
/* Merging answers is associative, ignores their order, and counts a repeated answer once. */
#include <stdlib.h>
#include <string.h>

#include "cmd/report/merge.h"
#include "lib/arena.h"
#include "lib/fuzz.h"
#include "lib/harness.h"
#include "lib/must.h"
#include "output/job_json.h"

#define ANSWERS		5
#define RANKS_A_NODE	3

static json_t *of_job(const char *job, const char *node, json_t *entry)
{
	json_object_update_new(entry, json_pack("{ss,ss,si,si,ss,s[s]}", "job", job, "launcher", "Open MPI",
						"uid", 7, "size", 2 * RANKS_A_NODE, "node", node,
						"nodes", node));
	return entry;
}

/* The ranks of the node fall into two classes, and a launcher stands beside them. */
static void add_stacks(json_t *stacks, const char *job, const char *node, int first, const char *time)
{
	static const char *const calls[] = { "MPI_Recv", "MPI_Allreduce" };
	json_t *ranks[] = { json_array(), json_array() };
	bool killed = fuzz_one_in(3), still = !fuzz_one_in(3);

	for (int rank = first; rank < first + RANKS_A_NODE; rank++)
		if (!fuzz_one_in(6))
			json_array_append_new(ranks[!fuzz_one_in(4)], json_integer(rank));
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		json_t *rank = json_array_get(ranks[i], 0);

		if (rank)
			json_array_append_new(stacks, of_job(job, node, json_pack(
				"{sO,sO,sI,ss,ss,ss,ss,s[ss],sI,sb,sb,ss,si}", "ranks", ranks[i], "rank", rank,
				"pid", 100 + json_integer_value(rank), "comm", "solver", "state", "running",
				"place", calls[i], "mpi_call", calls[i], "frames", calls[i], "main",
				"threads", (json_int_t)json_array_size(ranks[i]), "killed", killed,
				"still", still, "time", time, "asleep_ns", (int)fuzz_below(9))));
		json_decref(ranks[i]);
	}
	json_array_append_new(stacks, of_job(job, node, json_pack(
		"{s[ii],si,ss,s[s],si}", "pids", 50, 51 + (int)fuzz_below(2), "pid", 50, "comm", "orted",
		"frames", fuzz_one_in(2) ? "poll" : "read", "threads", 2 + (int)fuzz_below(3))));
}

static json_t *random_answer(int second)
{
	int first = RANKS_A_NODE * (int)fuzz_below(2), rank = first + (int)fuzz_below(RANKS_A_NODE);
	const char *job = fuzz_one_in(4) ? "8" : "9", *node = first ? "n2" : "n1";
	const char *time = scratch("2027-01-01T00:00:0%d.000000Z", second);
	json_t *answer = json_pack("{si,ss,ss,sb,s[],s[],s[],s[o]}", "schema", 1, "host", node, "time", time,
				   "tree", fuzz_one_in(3), "findings", "endings", "stacks",
				   "jobs", of_job(job, node, json_pack("{s[i]}", "ranks", rank)));

	add_stacks(json_object_get(answer, "stacks"), job, node, first, time);
	if (fuzz_one_in(3))
		json_array_append_new(json_object_get(answer, "endings"), of_job(job, node, json_pack(
			"{s[i],si}", "ranks", rank, "status", 1 + (int)fuzz_below(2))));
	if (fuzz_one_in(3))
		json_array_append_new(json_object_get(answer, "findings"), of_job(job, node, json_pack(
			"{ss,ss,ss,si,si,ss}", "cause", "crash.fault", "severity", "error",
			"signature", fuzz_one_in(2) ? "a" : "b", "rank", rank, "pid", 100 + rank, "time", time)));
	return answer;
}

/* Returns the report of the answers, as "report --json" would print it. */
static json_t *report_of(json_t *const *answers, size_t count)
{
	struct verdict verdict;
	struct merge merge;
	json_t *report;

	merge_start(&merge);
	for (size_t i = 0; i < count; i++) {
		json_t *copy = json_deep_copy(answers[i]);

		must(!merge_answer(&merge, &(struct saved_answer){ copy, "" }));
		json_decref(copy);
	}
	report = merge_finish(&merge, true, &verdict);
	job_json_put(report, &merge.jobs, true);
	return report;
}

static void expect_same(const json_t *expected, json_t *report, const char *law)
{
	if (!json_equal(expected, report))
		fail("%s:\n%s\n%s", law, json_dumps(expected, JSON_SORT_KEYS), json_dumps(report, JSON_SORT_KEYS));
	json_decref(report);
}

static void merge_in_every_way(void)
{
	json_t *answers[ANSWERS + 1], *parts[2], *whole;
	size_t cut = 1 + fuzz_below(ANSWERS - 1), overlap = fuzz_below(2);

	for (int i = 0; i < ANSWERS; i++)
		answers[i] = random_answer(i);
	whole = report_of(answers, ANSWERS);
	for (size_t i = 1; i < ANSWERS; i++) {
		size_t other = fuzz_below(i + 1);
		json_t *moved = answers[other];

		answers[other] = answers[i];
		answers[i] = moved;
	}
	expect_same(whole, report_of(answers, ANSWERS), "the order shows");
	answers[ANSWERS] = answers[fuzz_below(ANSWERS)];
	expect_same(whole, report_of(answers, ANSWERS + 1), "a repeat counts");
	parts[0] = report_of(answers, cut + overlap);
	parts[1] = report_of(answers + cut, ANSWERS - cut);
	expect_same(whole, report_of(parts, 2), "the grouping shows");

	for (int i = 0; i < ANSWERS; i++)
		json_decref(answers[i]);
	json_decref(parts[0]);
	json_decref(parts[1]);
	json_decref(whole);
	arena_release();
}

TEST(order_grouping_and_repeats_do_not_show)
{
	EXPECT_EQ(0, fuzz_failures(merge_in_every_way, 300));
}

TEST_HARNESS_MAIN
