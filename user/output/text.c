// SPDX-License-Identifier: GPL-2.0
#include "output/text.h"

#include <string.h>

#include "diagnose/coverage.h"
#include "diagnose/fold.h"
#include "diagnose/job/place_error.h"
#include "lib/escape.h"
#include "model/python.h"
#include "output/picture.h"
#include "output/tree.h"

#define PLACES_SHOWN	8
#define WIDEST_WHO	24
#define FRAMES_SHOWN	8

static const char *text_at(const json_t *object, const char *key)
{
	return escape(json_get_text(object, key) ?: "");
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

static void print_stack(const struct terminal *term, const char *title, const json_t *frames,
			size_t most, bool has_fault)
{
	size_t shown = 0, i;
	const json_t *frame;

	if (!json_array_size(frames))
		return;
	fprintf(term->to, "  %s\n", title);
	/* The innermost frame of a fault is the one that faulted. */
	json_array_foreach(frames, i, frame)
		if ((most == SIZE_MAX || !json_get_flag(frame, "folded") || (!i && has_fault)) && shown++ < most)
			fprintf(term->to, "    #%-2zu %s\n", i, text_describe_frame(frame));
	if (shown > most)
		fprintf(term->to, "    and %zu more (-v shows them)\n", shown - most);
	fputc('\n', term->to);
}

static void print_stacks(const struct terminal *term, const json_t *finding, bool verbose)
{
	const json_t *evidence = json_object_get(finding, "evidence"), *registration;
	const json_t *hole = json_object_get(evidence, "hole");
	size_t most = verbose ? SIZE_MAX : FRAMES_SHOWN, i;

	if (verbose || starts_with(text_at(finding, "cause"), "crash.") ||
	    finding_has_cause(finding, CAUSE_JOB_ABORTED) ||
	    (json_object_get(evidence, "waits_on") && finding_is_alarm(finding) &&
	     !json_object_get(evidence, "interrupted_stack")))
		print_stack(term, "stack:", json_object_get(evidence, "stack"), most,
			    json_get_number(evidence, "si_code") > 0);
	print_stack(term, "interrupted stack:", json_object_get(evidence, "interrupted_stack"), most, true);
	print_stack(term, "then this loop, over and over:", json_object_get(evidence, "loop"),
		    most, false);
	print_stack(term, "kernel stack of the holder:",
		    json_object_get(json_object_get(evidence, "holder"), "kernel_stack"), most, false);
	if (!verbose)
		return;
	print_stack(term, "forked by:", json_object_get(evidence, "fork_stack"), most, false);
	print_stack(term, "marked by:", json_object_get(hole, "mark_stack"), most, false);
	json_array_foreach(json_object_get(hole, "registrations"), i, registration)
		print_stack(term, scratch("registered at %s by:", text_at(registration, "start")),
			    json_object_get(registration, "stack"), most, false);
}

static const char *describe_ranks_on(const struct ranks *ranks, const struct hosts *nodes)
{
	const char *where = nodes->count ? hosts_name(nodes) : "an unknown node";

	return ranks->count ? scratch("%s on %s", ranks_name(ranks), where) : where;
}

static const char *describe_whose(const json_t *finding)
{
	struct hosts nodes = hosts_of_json(json_object_get(finding, "nodes") ?: json_object_get(finding, "node"));
	struct ranks ranks = ranks_of_finding(finding);

	return describe_ranks_on(&ranks, &nodes);
}

static bool names_one_of_many(const json_t *finding)
{
	return json_get_number(finding, "pid") && json_get_text(finding, "node") &&
	       (json_get_number(finding, "processes") > 1 || json_array_size(json_object_get(finding, "ranks")) > 1);
}

/* The text is about the first of the processes that failed alike. */
static const char *describe_first(const json_t *finding)
{
	long long count = json_get_number(finding, "count");
	const char *facts = NULL, *comm = text_at(finding, "comm"), *whose = describe_whose(finding);
	bool repeated = json_get_text(finding, "time") && count > 1 && count > json_get_number(finding, "processes");

	if (names_one_of_many(finding))
		whose = !json_is_integer(json_object_get(finding, "rank")) ? text_at(finding, "node") :
			scratch("rank %lld on %s", json_get_number(finding, "rank"), text_at(finding, "node"));
	if (json_get_number(finding, "pid"))
		facts = scratch("pid %lld%s", json_get_number(finding, "pid"), *comm ? scratch(" (%s)", comm) : "");
	if (json_get_number(finding, "forked_from"))
		facts = words_append(facts, scratch("child of %lld",
						    json_get_number(finding, "forked_from")));
	if (*text_at(finding, "what"))
		facts = words_append(facts, text_at(finding, "what"));
	else if (*text_at(finding, "address"))
		facts = words_append(facts, scratch("at %s", text_at(finding, "address")));
	return scratch("%s%s%s%s", whose, facts ? ": " : "", facts ?: "",
		       repeated ? scratch("; %s times", words_number(count)) : "");
}

/* Returns NULL if no other process failed alike. */
static const char *describe_others(const json_t *finding)
{
	if (!names_one_of_many(finding))
		return NULL;
	if (json_array_size(json_object_get(finding, "ranks")) > 1)
		return scratch("the same in %s", describe_whose(finding));
	return scratch("the same in %s processes %s %s", words_number(json_get_number(finding, "processes")),
		       ranks_of_finding(finding).count ? "of" : "on", describe_whose(finding));
}

const char *text_describe_who(const json_t *finding)
{
	const char *others = describe_others(finding);

	return scratch("%s%s%s", describe_first(finding), others ? "; " : "", others ?: "");
}

static const char *describe_occasion(const json_t *finding)
{
	const char *time = json_get_text(finding, "time"), *job = job_name(job_id_of_json(finding));
	const char *when = time ? scratch("at %s", json_local_time(time)) : NULL;

	return job ? words_append(when, scratch("in job %s", job)) : when;
}

/* Prints a table of who waits for whom. */
static void print_waits(const struct terminal *term, const json_t *waits)
{
	const char *who[PLACES_SHOWN];
	size_t count = min64(json_array_size(waits), PLACES_SHOWN), widest = 0;

	if (!json_get_text(json_array_get(waits, 0), "what"))
		return;
	for (size_t i = 0; i < count; i++) {
		const json_t *wait = json_array_get(waits, i);
		struct ranks ranks = ranks_of_finding(wait);

		who[i] = ranks.count ? ranks_name(&ranks) : scratch("pid %lld", json_get_number(wait, "pid"));
		widest = min64(max64(widest, strlen(who[i])), WIDEST_WHO);
	}
	for (size_t i = 0; i < count; i++) {
		const char *what = text_at(json_array_get(waits, i), "what");

		if (strlen(who[i]) > widest)
			term_paragraph(term, "  ", NULL, scratch("%s %s", who[i], what));
		else
			term_paragraph(term, scratch("  %-*s  ", (int)widest, who[i]), NULL, what);
	}
	if (json_array_size(waits) > count)
		fprintf(term->to, "  and %s (--json has them)\n",
			words_count(json_array_size(waits) - count, "more group"));
	fputc('\n', term->to);
}

/* @source reads as "halo.c:18: MPI_Recv(...);". Its file is left out if @what has just named that. */
static void print_source(const struct terminal *term, const char *source, const char *what)
{
	const char *text = strstr(source, ": ");
	const char *place = scratch("%.*s", text ? (int)(text - source) : 0, source), *number = strrchr(place, ':');

	if (number)
		term_paragraph(term, scratch("  %s | ", strstr(what, place) ? number + 1 : place), STYLE_BLUE, text + 2);
}

void text_print_finding(const struct terminal *term, const json_t *finding, bool verbose)
{
	static const char *const styles[] = { STYLE_BLUE, STYLE_YELLOW, STYLE_RED };
	enum severity severity = finding_severity(finding);
	const json_t *evidence = json_object_get(finding, "evidence"), *paragraph;
	const json_t *hole = json_object_get(evidence, "hole");
	const char *time = json_get_text(finding, "time");
	size_t i;

	if (json_object_get(finding, TEXT_TOLD)) {
		term_paragraph(term, "as told above: ", styles[severity],
			       text_at(finding, "summary"));
		term_paragraph(term, "  ", NULL, text_describe_who(finding));
		fputc('\n', term->to);
		return;
	}
	fprintf(term->to, "%s %s [%s]\n",
		term_style(term, styles[severity], scratch("%s:", severity_name(severity))),
		term_style(term, STYLE_BOLD, text_at(finding, "summary")),
		text_at(finding, "cause"));
	term_paragraph(term, "  ", NULL, describe_first(finding));
	print_source(term, text_at(evidence, "source"), text_at(finding, "what"));
	if (describe_others(finding))
		term_paragraph(term, "  ", NULL, describe_others(finding));
	if (term->dated && describe_occasion(finding))
		term_paragraph(term, "  ", NULL, describe_occasion(finding));
	fputc('\n', term->to);
	print_waits(term, json_object_get(evidence, "waits"));
	if (hole)
		picture_print(term, hole, time ? json_get_text(finding, "address") : NULL);
	json_array_foreach(json_object_get(finding, "explanation"), i, paragraph) {
		term_paragraph(term, "  ", NULL, json_string_value(paragraph) ?: "");
		fputc('\n', term->to);
	}
	print_stacks(term, finding, verbose);
	if (*text_at(evidence, "python_problem")) {
		term_paragraph(term, "  note: ", NULL, text_at(evidence, "python_problem"));
		fputc('\n', term->to);
	}
	if (!*text_at(finding, "fix"))
		return;
	term_paragraph(term, "  fix: ", STYLE_GREEN, text_at(finding, "fix"));
	fputc('\n', term->to);
}

/* If ranks failed in several ways, prints a line for each way before the details. */
static void print_overview(const struct terminal *term, const struct verdict *verdict)
{
	const struct weighed *first = verdict->findings.items;
	bool several_jobs = false;
	size_t ways = 0;

	array_for_each(one, &verdict->findings) {
		ways += one->weight <= WEIGHT_WARNING && one->ranks.count;
		several_jobs |= one->job != first->job;
	}
	if (ways < 2)
		return;
	fprintf(term->to, "in short%s:\n", json_get_text(first->finding, "time") ? ", earliest first" : "");
	array_for_each(one, &verdict->findings) {
		const char *job = several_jobs ? job_label(one->job->id) : NULL;
		bool odd = json_get_flag(one->finding, "odd");

		if (one->weight <= WEIGHT_WARNING)
			term_paragraph(term, odd ? "  odd one out: " : "  ", odd ? STYLE_YELLOW : NULL,
				       scratch("%s%s%s: %s", describe_whose(one->finding), job ? ", job " : "",
					       job ?: "", text_at(one->finding, "cause")));
	}
	fputc('\n', term->to);
}

static void print_places(const struct terminal *term, const struct verdict *verdict,
			 const struct job_verdict *job)
{
	size_t told = 0;

	array_for_each(other, &verdict->jobs)
		told += other->tell_places;
	if (told > 1 && job_name(job->job->id))
		fprintf(term->to, "job %s:\n", job_label(job->job->id));
	for (size_t i = 0; i < min64(job->places.count, PLACES_SHOWN); i++) {
		const struct place *place = &job->places.items[i];
		const char *error = error_at_place(job->job, place, verdict->folded);

		term_paragraph(term, "", NULL, scratch("%s: %s%s%s", ranks_name(&place->ranks),
						       place_describe(place), error ? "; see " : "", error ?: ""));
	}
	if (job->places.count > PLACES_SHOWN)
		fprintf(term->to, "other ranks: in %s (-v shows them)\n",
			words_count(job->places.count - PLACES_SHOWN, "more place"));
}

const char *text_describe_ending(const struct ending *ending)
{
	return ending->signal ? scratch("the command was killed by %s", ending->signal) :
				scratch("the command exited with status %s", words_number(ending->status));
}

const char *text_describe_ended(const struct ending *ending)
{
	return describe_ranks_on(&ending->ranks, &ending->nodes);
}

static void print_endings(const struct terminal *term, const struct verdict *verdict)
{
	bool unexplained = false;

	array_for_each(job, &verdict->jobs) {
		const char *name = term->dated ? job_name(job->job->id) : NULL;

		array_for_each(untold, &job->endings) {
			term_paragraph(term, untold->unexplained ? "unexplained: " : "also: ", STYLE_YELLOW,
				       scratch("%s%s%s: %s", text_describe_ended(&untold->ending),
					       name ? ", job " : "", name ?: "",
					       text_describe_ending(&untold->ending)));
			unexplained |= untold->unexplained;
		}
	}
	if (unexplained)
		term_paragraph(term, "  ", NULL, TEXT_UNEXPLAINED);
}

static void print_clean_ranks(const struct terminal *term, const struct verdict *verdict)
{
	size_t watched = 0;

	array_for_each(job, &verdict->jobs)
		watched += job->job->watched.count > 0;
	array_for_each(job, &verdict->jobs) {
		const char *name = watched > 1 ? job_label(job->job->id) : NULL;

		if (job->clean.count)
			fprintf(term->to, "%s%s%s: nothing found\n", ranks_name(&job->clean),
				name ? " of job " : "", name ?: "");
	}
}

static void print_interposers(const struct terminal *term, const json_t *interposers)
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
		term_paragraph(term, "interposer: ", STYLE_BLUE,
			       scratch("%s replaces %s in pid %lld", text_at(entry, "object"),
				       symbols ?: "", json_get_number(entry, "pid")));
	}
	json_decref(seen);
}

static void print_coverage(const struct terminal *term, const json_t *coverage, bool verbose)
{
	const json_t *line;
	size_t i;

	json_array_foreach(json_object_get(coverage, "gaps"), i, line)
		term_paragraph(term, "incomplete: ", STYLE_YELLOW, json_string_value(line) ?: "");
	json_array_foreach(json_object_get(coverage, "notes"), i, line)
		if (verbose || !strstr(json_string_value(line) ?: "", COVERAGE_ROUTINE_NOTE))
			term_paragraph(term, "note: ", STYLE_BLUE, json_string_value(line) ?: "");
}

void text_print_coverage(const struct terminal *term, const json_t *coverage)
{
	print_coverage(term, coverage, false);
}

const char *text_describe_silence(const json_t *coverage)
{
	if (json_is_true(json_object_get(coverage, "left_open")))
		return json_get_flag(coverage, "answered") ? "nothing found in the answers that could be read" :
							     "no answer: see below";
	if (json_array_size(json_object_get(coverage, "withheld")))
		return "nothing that you may see: see below";
	return json_is_true(json_object_get(coverage, "no_trace")) ? "no trace: see below" :
								     "nothing found";
}

static void print_sequel(const struct terminal *term, const json_t *kill)
{
	term_paragraph(term, "then: ", STYLE_BLUE,
		       scratch("%s%s %s [%s]", json_get_number(kill, "processes") > 1 ? "each of " : "", describe_whose(kill),
			       text_at(json_object_get(kill, "evidence"), "ending"), text_at(kill, "cause")));
}

static void print_findings(const struct terminal *term, const struct verdict *verdict, bool verbose)
{
	size_t abridged = 0;

	for (enum weight weight = 0; weight < (verbose ? WEIGHTS : WEIGHT_HARMLESS); weight++) {
		array_for_each(one, &verdict->findings) {
			if (one->weight != weight || (!verbose && one->is_sequel))
				continue;
			if (json_get_flag(one->finding, FOLD_ABRIDGED))
				abridged++;
			else
				text_print_finding(term, one->finding, verbose);
		}
	}
	if (abridged)
		fprintf(term->to, "and %s (-v shows them)\n\n", words_count(abridged, "more finding"));
}

void text_print_answer(const struct terminal *term, const json_t *answer, const struct verdict *verdict,
		       bool verbose)
{
	const json_t *coverage = json_object_get(answer, "coverage");
	struct hosts hosts = hosts_of_json(json_object_get(answer, "hosts"));
	bool tree = json_get_flag(answer, "tree");
	size_t harmless = 0;

	if (hosts.count)
		fprintf(term->to, "answers from %s: %s\n\n", words_count(hosts.count, "node"),
			hosts_name(&hosts));
	if (tree)
		tree_print(term, verdict, verbose);
	print_overview(term, verdict);
	print_findings(term, verdict, verbose);
	if (verbose && !tree)
		tree_print(term, verdict, true);
	array_for_each(job, &verdict->jobs)
		if (job->tell_places)
			print_places(term, verdict, job);
	array_for_each(one, &verdict->findings) {
		if (!verbose && one->is_sequel)
			print_sequel(term, one->finding);
		harmless += !json_get_flag(one->finding, "routine");
	}
	print_endings(term, verdict);
	print_clean_ranks(term, verdict);
	if (verdict->silent && !tree)
		fprintf(term->to, "%s%s\n", text_describe_silence(coverage),
			verbose || !harmless ? "" :
			scratch(" (-v shows %s)", words_count(harmless, "harmless finding")));
	print_interposers(term, json_object_get(answer, "interposers"));
	print_coverage(term, coverage, verbose);
}
