// SPDX-License-Identifier: GPL-2.0
#include "cmd/report/report.h"

#include <unistd.h>

#include "cmd/answer.h"
#include "cmd/report/save.h"
#include "output/flame.h"
#include "output/job_json.h"
#include "output/text.h"

/* Nobody reads more than these, and the details of all would not fit in memory. */
#define FINDINGS_TOLD	100

#define WORD(text)	#text
#define NUMBER(macro)	WORD(macro)

static _Noreturn void fail_without_answers(const json_t *coverage)
{
	const json_t *gaps = json_object_get(coverage, "gaps");
	size_t last = json_array_size(gaps) - 1;

	for (size_t i = 0; i < last; i++)
		complain("%s", json_string_value(json_array_get(gaps, i)));
	fail("%s", json_string_value(json_array_get(gaps, last)));
}

static void print(json_t *report, const struct jobs *jobs, const struct verdict *verdict,
		  const struct options *options)
{
	struct terminal term = term_open(stdout);
	const json_t *gap;
	size_t i;

	if (options->folded) {
		flame_print_jobs(stdout, jobs);
		term = term_open(stderr);
		text_print_coverage(&term, answer_coverage(report));
		return;
	}
	if (!options->json) {
		term.dated = true;
		text_print_answer(&term, report, verdict, options->verbose);
		return;
	}
	job_json_put(report, jobs, true);
	json_print(report, stdout);
	/* JSON goes into a file or a pipe, where nobody would see that input was lost. */
	json_array_foreach(json_object_get(answer_coverage(report), "gaps_by_host"), i, gap)
		if (!json_array_size(json_object_get(gap, "hosts")))
			complain("incomplete: %s", json_get_text(gap, "text"));
}

int report_print(struct merge *merge, const struct options *options)
{
	struct verdict verdict;
	json_t *report = merge_finish(merge, options->json, &verdict);
	int status;
	bool saved;

	if (!merge->answers)
		fail_without_answers(answer_coverage(report));
	/* Save the page first, because SIGPIPE ends the program if the reader of stdout leaves. */
	saved = !options->html || save_page(options->html, report, &verdict);
	print(report, &merge->jobs, &verdict, options);
	status = saved ? answer_status(report, options->fail_on) : EXIT_NO_ANSWER;
	json_decref(report);
	return status;
}

static int run(const struct options *options)
{
	struct merge merge;
	const struct saved_visitor visitor = merge_visitor(&merge);

	if (!options->count && isatty(STDIN_FILENO))
		fail("report needs saved answers: name their files, or pipe them in");
	if (options->html)
		save_check(options);
	merge_start(&merge);
	if (!options->json && !options->html && !options->verbose)
		merge.fold.most_whole = FINDINGS_TOLD;
	for (int i = 0; i < options->count; i++)
		saved_read(&visitor, options->arguments[i]);
	if (!options->count)
		saved_read(&visitor, "-");
	return report_print(&merge, options);
}

const struct command command_report = {
	.name = "report",
	.arguments = "[FILE...]",
	.summary = "Merge saved answers from many nodes into one job report.",
	.details =
		"Reads the JSON of run, why, watch, check, stacks and report, also with the\n"
		"prefixes of clush, pdsh or 'srun -l', or as journalctl prints it.\n"
		"Without a FILE, or for -, reads standard input.\n"
		"The limits are " NUMBER(SAVED_ANSWER_MIB) " MiB for an answer or a line, "
		NUMBER(SAVED_FILE_GIB) " GiB for a file,\n"
		"and a depth of " NUMBER(SAVED_DEPTH) " levels.",
	.options = TAKES(VERBOSE) | TAKES(FAIL_ON) | TAKES(STACK_FORMAT) | TAKES(HTML),
	.most = -1,
	.run = run,
};
