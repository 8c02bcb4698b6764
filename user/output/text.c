// SPDX-License-Identifier: GPL-2.0
#include "output/text.h"

#include <string.h>

#include "lib/escape.h"
#include "model/cause.h"
#include "model/python.h"
#include "model/words.h"
#include "output/endings.h"
#include "output/fold.h"
#include "output/jobs.h"
#include "output/picture.h"
#include "output/places.h"
#include "output/ranges.h"
#include "output/tree.h"

#define FRAMES_SHOWN	16

static const char *text_at(const json_t *object, const char *key)
{
	return escape(json_get_text(object, key) ?: "");
}

static bool is_alarm(const json_t *finding)
{
	return severity_from_name(json_get_text(finding, "severity")) != SEVERITY_INFO;
}

const char *text_describe_frame(const json_t *frame)
{
	const char *function = text_at(frame, "function"), *object = text_at(frame, "object");
	const char *problem = text_at(frame, "no_symbols"), *build_id = text_at(frame, "build_id");

	if (json_is_string(frame))
		return escape(json_string_value(frame));
	if (json_object_get(frame, "language"))
		return frame_python_label(&(struct frame){
			.function = *function ? (char *)function : NULL,
			.file = *text_at(frame, "file") ? (char *)text_at(frame, "file") : NULL,
			.line = json_get_number(frame, "line"), .problem = *problem ? (char *)problem : NULL,
		});
	if (*text_at(frame, "file"))
		return scratch("%s (%s:%lld)%s", *function ? function : "??",
			       base_name(text_at(frame, "file")), json_get_number(frame, "line"),
			       json_is_true(json_object_get(frame, "inlined")) ? ", inlined" : "");
	if (!*object)
		return scratch("?? (%s)", text_at(frame, "address"));
	return scratch("%s (%s+%s%s%s)", *function ? function : "??", base_name(object),
		       text_at(frame, "offset"),
		       *function || !*build_id ? "" : scratch(", build id %s", build_id),
		       *problem ? scratch(", %s", problem) : "");
}

static void print_stack(const struct page *page, const char *title, const json_t *frames,
			size_t most)
{
	size_t count = json_array_size(frames);

	if (!count)
		return;
	fprintf(page->to, "  %s\n", title);
	for (size_t i = 0; i < count && i < most; i++)
		fprintf(page->to, "    #%-2zu %s\n", i, text_describe_frame(json_array_get(frames, i)));
	if (count > most)
		fprintf(page->to, "    and %zu more (-v shows them)\n", count - most);
	fputc('\n', page->to);
}

static void print_stacks(const struct page *page, const json_t *finding, bool verbose)
{
	const json_t *evidence = json_object_get(finding, "evidence"), *registration;
	const json_t *hole = json_object_get(evidence, "hole");
	size_t most = verbose ? SIZE_MAX : FRAMES_SHOWN, i;

	if (verbose || starts_with(text_at(finding, "cause"), "crash.") ||
	    (json_object_get(evidence, "waits_on") && is_alarm(finding)))
		print_stack(page, "stack:", json_object_get(evidence, "stack"), most);
	print_stack(page, "interrupted stack:", json_object_get(evidence, "interrupted_stack"), most);
	print_stack(page, "then this loop, over and over:", json_object_get(evidence, "loop"),
		    most);
	print_stack(page, "kernel stack of the holder:",
		    json_object_get(json_object_get(evidence, "holder"), "kernel_stack"), most);
	if (!verbose)
		return;
	print_stack(page, "forked by:", json_object_get(evidence, "fork_stack"), most);
	print_stack(page, "marked by:", json_object_get(hole, "mark_stack"), most);
	json_array_foreach(json_object_get(hole, "registrations"), i, registration)
		print_stack(page, scratch("registered at %s by:", text_at(registration, "start")),
			    json_object_get(registration, "stack"), most);
}

const char *text_describe_place(const json_t *finding)
{
	const json_t *ranks = json_object_get(finding, "ranks");
	const json_t *nodes = json_object_get(finding, "nodes");
	const char *where = nodes ? ranges_name_hosts(nodes) : text_at(finding, "node");

	if (!*where)
		where = "an unknown node";
	if (json_array_size(ranks))
		return scratch("%s on %s", ranges_name_ranks(ranks), where);
	if (json_is_integer(json_object_get(finding, "rank")))
		return scratch("rank %lld on %s", json_get_number(finding, "rank"), where);
	return where;
}

/* Which member of a class the rest of the text is about, or NULL if there is only one. */
static const char *describe_example(const json_t *finding)
{
	const char *word = json_get_text(finding, "time") ? "first" : "such as", *where = "";
	long long processes = json_get_number(finding, "processes");

	if (processes < 2)
		return NULL;
	if (json_array_size(json_object_get(finding, "nodes")) > 1 && *text_at(finding, "node"))
		where = scratch(" on %s", text_at(finding, "node"));
	if (json_array_size(json_object_get(finding, "ranks")) > 1 &&
	    json_is_integer(json_object_get(finding, "rank")))
		return scratch("%s rank %lld%s", word, json_get_number(finding, "rank"), where);
	return scratch("%s processes, %s one%s", words_number(processes), word, where);
}

const char *text_describe_who(const json_t *finding)
{
	long long processes = json_get_number(finding, "processes");
	long long count = json_get_number(finding, "count");
	const char *facts = describe_example(finding), *comm = text_at(finding, "comm");
	bool repeated = json_get_text(finding, "time") && count > 1 && count > processes;

	if (json_get_number(finding, "pid"))
		facts = words_append(facts, scratch("pid %lld%s", json_get_number(finding, "pid"),
						    *comm ? scratch(" (%s)", comm) : ""));
	if (json_get_number(finding, "forked_from"))
		facts = words_append(facts, scratch("child of %lld",
						    json_get_number(finding, "forked_from")));
	if (*text_at(finding, "what"))
		facts = words_append(facts, text_at(finding, "what"));
	else if (*text_at(finding, "address"))
		facts = words_append(facts, scratch("at %s", text_at(finding, "address")));
	return scratch("%s%s%s%s", text_describe_place(finding), facts ? ": " : "", facts ?: "",
		       repeated ? scratch("; %s times", words_number(count)) : "");
}

static const char *job_at(const json_t *object)
{
	return escape(jobs_name(object) ?: "");
}

static const char *describe_occasion(const json_t *finding)
{
	const char *time = json_get_text(finding, "time"), *job = job_at(finding);
	const char *when = time ? scratch("at %s", json_local_time(time)) : NULL;

	return *job ? words_append(when, scratch("in job %s", job)) : when;
}

void text_print_finding(const struct page *page, const json_t *finding, bool verbose)
{
	static const char *const styles[] = { STYLE_BLUE, STYLE_YELLOW, STYLE_RED };
	enum severity severity = severity_from_name(json_get_text(finding, "severity"));
	const json_t *evidence = json_object_get(finding, "evidence"), *paragraph;
	const json_t *hole = json_object_get(evidence, "hole");
	const char *time = json_get_text(finding, "time");
	size_t i;

	if (json_object_get(finding, TEXT_TOLD)) {
		page_paragraph(page, "as told above: ", styles[severity],
			       text_at(finding, "summary"));
		page_paragraph(page, "  ", NULL, text_describe_who(finding));
		fputc('\n', page->to);
		return;
	}
	fprintf(page->to, "%s %s [%s]\n",
		page_style(page, styles[severity], scratch("%s:", severity_name(severity))),
		page_style(page, STYLE_BOLD, text_at(finding, "summary")),
		text_at(finding, "cause"));
	page_paragraph(page, "  ", NULL, text_describe_who(finding));
	if (page->dated && describe_occasion(finding))
		page_paragraph(page, "  ", NULL, describe_occasion(finding));
	fputc('\n', page->to);
	if (hole)
		picture_print(page, hole, time ? json_get_text(finding, "address") : NULL);
	json_array_foreach(json_object_get(finding, "explanation"), i, paragraph) {
		page_paragraph(page, "  ", NULL, json_string_value(paragraph) ?: "");
		fputc('\n', page->to);
	}
	print_stacks(page, finding, verbose);
	if (*text_at(evidence, "python_problem")) {
		page_paragraph(page, "  note: ", NULL, text_at(evidence, "python_problem"));
		fputc('\n', page->to);
	}
	if (!*text_at(finding, "fix"))
		return;
	page_paragraph(page, "  fix: ", STYLE_GREEN, text_at(finding, "fix"));
	fputc('\n', page->to);
}

/* Where ranks failed in several ways, a line for each comes before the details. */
static void print_overview(const struct page *page, const json_t *folded)
{
	bool several_jobs = false;
	size_t ways = 0, i;
	const json_t *finding;

	json_array_foreach(folded, i, finding) {
		ways += is_alarm(finding) && json_array_size(json_object_get(finding, "ranks"));
		several_jobs |= strcmp(fold_job_key(finding),
				       fold_job_key(json_array_get(folded, 0))) != 0;
	}
	if (ways < 2)
		return;
	fprintf(page->to, "in short%s:\n",
		json_get_text(json_array_get(folded, 0), "time") ? ", earliest first" : "");
	json_array_foreach(folded, i, finding) {
		bool odd = json_is_true(json_object_get(finding, "odd"));

		if (is_alarm(finding))
			page_paragraph(page, odd ? "  odd one out: " : "  ",
				       odd ? STYLE_YELLOW : NULL,
				       scratch("%s%s: %s", text_describe_place(finding),
					       several_jobs && *job_at(finding) ?
						       scratch(", job %s", job_at(finding)) :
						       "",
					       text_at(finding, "cause")));
	}
	fputc('\n', page->to);
}

static json_t *other_ranks(const json_t *job, const json_t *by_job)
{
	json_t *failed = json_object_get(by_job, fold_job_key(job)), *clean = json_array(), *rank;
	size_t i, next = 0;

	ranges_sort_numbers(failed);
	json_array_foreach(json_object_get(job, "ranks"), i, rank) {
		while (next < json_array_size(failed) &&
		       json_integer_value(json_array_get(failed, next)) < json_integer_value(rank))
			next++;
		if (!json_equal(json_array_get(failed, next), rank))
			json_array_append(clean, rank);
	}
	return clean;
}

/* A new object with an array for each job: its ranks whose end a finding explains. */
json_t *text_explained_ranks(const json_t *folded)
{
	json_t *explained = jobs_ranks_with(folded, SEVERITY_ERROR), *finding;
	size_t i;

	json_array_foreach(folded, i, finding)
		if (is_alarm(finding) &&
		    !strcmp(text_at(finding, "cause"), cause_name(CAUSE_JOB_ABORTED)))
			jobs_add_ranks(explained, finding);
	return explained;
}

/* Once a job has an error, the kills that follow are only how it came to its end. */
bool text_is_told(const json_t *finding, const json_t *explained)
{
	return is_alarm(finding) || (json_is_true(json_object_get(finding, "notable")) &&
				     !json_object_get(explained, fold_job_key(finding)));
}

/* A new object with an array for each job: its ranks that are told to have been killed. */
static json_t *killed_ranks(const json_t *folded, const json_t *explained)
{
	json_t *killed = json_object(), *finding;
	size_t i;

	json_array_foreach(folded, i, finding)
		if (text_is_told(finding, explained) &&
		    !strcmp(text_at(finding, "cause"), cause_name(CAUSE_JOB_KILLED)))
			jobs_add_ranks(killed, finding);
	return killed;
}

static bool print_endings(const struct page *page, const json_t *endings, const json_t *folded,
			  const json_t *explained)
{
	json_t *killed = killed_ranks(folded, explained), *ending;
	bool printed = false, unexplained = false;
	size_t i;

	json_array_foreach(endings, i, ending) {
		/* Launchers end the other ranks once one has failed. */
		bool follows = json_object_get(explained, fold_job_key(ending));
		json_t *rest, *ranks;

		if (json_get_text(ending, "signal") && json_object_size(killed) &&
		    !json_array_size(json_object_get(ending, "ranks")))
			continue;
		rest = json_copy(ending);
		ranks = other_ranks(ending, follows ? explained : killed);
		json_put(rest, "ranks", json_incref(ranks));
		if (json_array_size(ranks) || !json_array_size(json_object_get(ending, "ranks"))) {
			page_paragraph(page, follows ? "also: " : "unexplained: ", STYLE_YELLOW,
				       scratch("%s%s%s: the command %s", text_describe_place(rest),
					       page->dated && *job_at(ending) ? ", job " : "",
					       page->dated ? job_at(ending) : "",
					       endings_describe(ending)));
			printed = true;
			unexplained |= !follows;
		}
		json_decref(ranks);
		json_decref(rest);
	}
	if (unexplained)
		page_paragraph(page, "  ", NULL,
			       "vmpin saw no crash, OOM kill or refused call there that explains it. It "
			       "does not see a program's own errors, or what happened on another node: "
			       "read the job's output.");
	json_decref(killed);
	return printed;
}

static bool print_clean_ranks(const struct page *page, const json_t *answer, const json_t *folded)
{
	const json_t *jobs = json_object_get(answer, "jobs"), *job, *ending;
	json_t *failed = jobs_ranks_with(folded, SEVERITY_WARNING);
	bool printed = false;
	size_t i;

	json_array_foreach(json_object_get(answer, "endings"), i, ending)
		jobs_add_ranks(failed, ending);
	/* These have a line that says where they wait. */
	json_array_foreach(json_object_get(answer, "stacks"), i, ending)
		if (json_get_text(ending, "place") && json_object_get(failed, fold_job_key(ending)))
			jobs_add_ranks(failed, ending);
	/* A death that only follows another's is info, and a death all the same. */
	json_array_foreach(folded, i, ending)
		if (starts_with(text_at(ending, "cause"), "crash.") ||
		    json_is_true(json_object_get(ending, "notable")) ||
		    !strcmp(text_at(ending, "cause"), cause_name(CAUSE_JOB_ABORTED)))
			jobs_add_ranks(failed, ending);
	json_array_foreach(jobs, i, job) {
		json_t *clean = other_ranks(job, failed);

		if (json_array_size(clean))
			fprintf(page->to, "%s%s: nothing found\n", ranges_name_ranks(clean),
				json_array_size(jobs) > 1 && *job_at(job) ?
				scratch(" of job %s", job_at(job)) : "");
		printed |= json_array_size(clean);
		json_decref(clean);
	}
	json_decref(failed);
	return printed;
}

static void print_interposers(const struct page *page, const json_t *interposers)
{
	json_t *seen = json_object(), *entry, *symbol;
	size_t i, j;

	json_array_foreach(interposers, i, entry) {
		const char *symbols = NULL;

		if (json_object_get(seen, text_at(entry, "object")))
			continue;
		json_put(seen, text_at(entry, "object"), json_true());
		json_array_foreach(json_object_get(entry, "symbols"), j, symbol)
			symbols = words_append(symbols, json_string_value(symbol) ?: "");
		page_paragraph(page, "interposer: ", STYLE_BLUE,
			       scratch("%s replaces %s in pid %lld", text_at(entry, "object"),
				       symbols ?: "", json_get_number(entry, "pid")));
	}
	json_decref(seen);
}

void text_print_coverage(const struct page *page, const json_t *coverage)
{
	const json_t *line;
	size_t i;

	json_array_foreach(json_object_get(coverage, "gaps"), i, line)
		page_paragraph(page, "incomplete: ", STYLE_YELLOW, json_string_value(line) ?: "");
	json_array_foreach(json_object_get(coverage, "notes"), i, line)
		page_paragraph(page, "note: ", STYLE_BLUE, json_string_value(line) ?: "");
}

void text_print_hosts(const struct page *page, const json_t *hosts)
{
	if (json_array_size(hosts))
		fprintf(page->to, "answers from %s: %s\n\n",
			words_count(json_array_size(hosts), "node"), ranges_name_hosts(hosts));
}

const char *text_describe_silence(const json_t *coverage)
{
	if (json_is_true(json_object_get(coverage, "left_open")))
		return "no answer: see below";
	if (json_array_size(json_object_get(coverage, "withheld")))
		return "nothing that you may see: see below";
	return json_is_true(json_object_get(coverage, "no_trace")) ? "no trace: see below" :
								     "nothing found";
}

/* Live ranks are somewhere at any moment, which is worth a line only beside an alarm. */
static bool print_places(const struct page *page, const json_t *answer, const json_t *folded)
{
	json_t *by_job = places_of(json_object_get(answer, "stacks"), folded), *places;
	json_t *alarmed = jobs_ranks_with(folded, SEVERITY_WARNING);
	bool printed = false;
	const char *job;

	json_object_foreach(by_job, job, places) {
		const json_t *first = json_array_get(places, 0);

		if (!json_is_true(json_object_get(first, "killed")) && !json_object_get(alarmed, job))
			continue;
		if (json_object_size(by_job) > 1 && *job_at(first))
			fprintf(page->to, "job %s:\n", job_at(first));
		places_print(page, places);
		printed = true;
	}
	json_decref(alarmed);
	json_decref(by_job);
	return printed;
}

void text_print_answer(const struct page *page, const json_t *answer, const json_t *folded,
		       bool verbose)
{
	const json_t *coverage = json_object_get(answer, "coverage");
	bool tree = json_is_true(json_object_get(answer, "tree"));
	json_t *explained = text_explained_ranks(folded);
	size_t i, alarms = tree, hidden = 0;
	const json_t *finding;

	if (tree)
		tree_print(page, json_object_get(answer, "stacks"), verbose);
	print_overview(page, folded);
	json_array_foreach(folded, i, finding) {
		alarms += text_is_told(finding, explained);
		if (verbose || text_is_told(finding, explained))
			text_print_finding(page, finding, verbose);
		else
			hidden++;
	}
	if (verbose && !tree)
		tree_print(page, json_object_get(answer, "stacks"), true);
	alarms += print_places(page, answer, folded);
	alarms += print_endings(page, json_object_get(answer, "endings"), folded, explained);
	json_decref(explained);
	if (!print_clean_ranks(page, answer, folded) && !alarms)
		fprintf(page->to, "%s%s\n", text_describe_silence(coverage),
			!hidden ? "" :
			scratch(" (-v shows %s)", words_count(hidden, "harmless finding")));
	print_interposers(page, json_object_get(answer, "interposers"));
	text_print_coverage(page, coverage);
}
