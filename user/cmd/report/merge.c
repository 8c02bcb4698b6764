// SPDX-License-Identifier: GPL-2.0
#include "cmd/report/merge.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cmd/answer.h"
#include "cmd/report/placement.h"
#include "model/words.h"
#include "output/endings.h"
#include "output/jobs.h"
#include "output/ranges.h"
#include "output/remarks.h"
#include "output/stacks.h"

void merge_start(struct merge *merge, bool placement)
{
	*merge = (struct merge){
		.hosts = json_object(), .probes_off = json_object(), .blind_spots = json_object(),
		.jobs = json_object(), .interposers = json_object(),
		.endings = json_object(), .jobs_traced = json_object(),
		.gaps = json_object(), .notes = json_object(), .stacks = json_object(),
		.placement = placement ? json_object() : NULL,
	};
}

void merge_problem(struct merge *merge, const char *text)
{
	remarks_add(merge->gaps, text, NULL);
	merge->left_open = true;
}

static void add_names(json_t *set, const json_t *names)
{
	const json_t *name;
	size_t i;

	json_array_foreach(names, i, name)
		if (json_is_string(name))
			json_put(set, json_string_value(name), json_true());
}

static void add_remarks(json_t *remarks, const json_t *lines, const json_t *by_host,
			const char *host)
{
	const json_t *line;
	size_t i;

	remarks_add_saved(remarks, by_host);
	json_array_foreach(by_host ? NULL : lines, i, line)
		if (json_is_string(line))
			remarks_add(remarks, json_string_value(line), host);
}

/* For an answer that shows a gap and does not put it in words. */
static const char *unspoken_gap(const json_t *coverage)
{
	if (json_array_size(json_object_get(coverage, "probes_off")))
		return "some probes were off";
	if (json_integer_value(json_object_get(coverage, "events_lost")))
		return "failures were lost to the quota";
	if (json_is_false(json_object_get(coverage, "complete")))
		return "the answer says that it is incomplete";
	return NULL;
}

static void add_coverage(struct merge *merge, const json_t *coverage, const char *host)
{
	const json_t *gaps = json_object_get(coverage, "gaps");

	add_remarks(merge->gaps, gaps, json_object_get(coverage, "gaps_by_host"), host);
	add_remarks(merge->notes, json_object_get(coverage, "notes"),
		    json_object_get(coverage, "notes_by_host"), host);
	if (!json_array_size(gaps) && unspoken_gap(coverage))
		remarks_add(merge->gaps, unspoken_gap(coverage), host);
	add_names(merge->probes_off, json_object_get(coverage, "probes_off"));
	add_names(merge->blind_spots, json_object_get(coverage, "blind_spots"));
	add_names(merge->jobs_traced, json_object_get(coverage, "jobs_traced"));
	merge->left_open |= json_is_true(json_object_get(coverage, "left_open")) ||
			    json_is_true(json_object_get(coverage, "blind")) ||
			    json_is_true(json_object_get(coverage, "named_process_skipped"));
}

static void add_interposers(struct merge *merge, const json_t *interposers)
{
	json_t *entry;
	size_t i;

	json_array_foreach(interposers, i, entry) {
		const char *object = json_get_text(entry, "object");

		if (object && !json_object_get(merge->interposers, object))
			json_put(merge->interposers, object, json_incref(entry));
	}
}

static const char *check_finding(const json_t *finding)
{
	const json_t *rank = json_object_get(finding, "rank");

	if (!json_get_text(finding, "cause"))
		return "a finding has no cause, and was left out";
	if (rank && !json_is_null(rank) && (!json_is_integer(rank) || json_integer_value(rank) < 0))
		return "a finding has a rank that is not a number from 0 up, and was left out";
	return NULL;
}

/* Times are compared as text, so one that another tool rewrote must get vmpin's form back. */
static void normalize_time(json_t *finding)
{
	const char *text = json_get_text(finding, "time"), *rest;
	struct tm parts = {};
	double fraction = 0;
	time_t seconds;
	long zone;

	rest = text ? strptime(text, strchr(text, 'T') ? "%FT%T" : "%F %T", &parts) : NULL;
	if (rest && *rest == '.')
		fraction = strtod(rest, (char **)&rest);
	if (!rest || fraction >= 1 || !strptime(rest, "%z", &parts))
		return;
	zone = parts.tm_gmtoff;
	seconds = timegm(&parts) - zone;
	/* Half a microsecond makes up for rounding. */
	json_put(finding, "time",
		 json_time(seconds * NSEC_PER_SEC + (uint64_t)(fraction * NSEC_PER_SEC + 500)));
}

static void parse_details(struct merge *merge, json_t *finding)
{
	if (!scan_parse_details(finding))
		merge_problem(merge, scratch("the details of a finding from %s are not valid JSON, "
					     "and were left out",
					     json_get_text(finding, "node") ?: "an unknown node"));
}

/* For a finding, or an entry that says who and when as a finding does. */
static void normalize(json_t *entry, const char *host)
{
	const json_t *job = json_object_get(entry, "job");

	normalize_time(entry);
	if (json_is_integer(job))
		json_put(entry, "job", json_sprintf("%lld", json_integer_value(job)));
	if (host && !json_get_text(entry, "node") && !json_object_get(entry, "nodes"))
		json_put(entry, "node", json_text(host));
}

static const char *add_finding(struct merge *merge, json_t *finding, const char *host)
{
	const char *problem = check_finding(finding);

	if (problem)
		return problem;
	normalize(finding, host);
	if (!json_get_text(finding, "signature")) {
		parse_details(merge, finding);
		json_put(finding, "signature", json_text(fold_signature(finding)));
	}
	fold_add(&merge->fold, finding);
	return NULL;
}

static const char *add_findings(struct merge *merge, json_t *answer, const char *host)
{
	const json_t *findings = json_object_get(answer, "findings");
	const char *problem = NULL;
	json_t *finding;
	size_t i;

	if (!findings)
		return add_finding(merge, answer, host);
	/* Which rank is the odd one is worked out anew, from the stacks of all nodes. */
	json_array_foreach(findings, i, finding)
		if (strcmp(json_get_text(finding, "cause") ?: "", cause_name(CAUSE_HANG_ODD_RANK)) != 0)
			problem = add_finding(merge, finding, host) ?: problem;
	return problem;
}

static const char *add_history(struct merge *merge, const json_t *history, const char *host)
{
	json_t *entry;
	size_t i;

	json_array_foreach(history, i, entry)
		normalize(entry, host);
	return history_sum_add(&merge->history, history) ? NULL :
	       "an entry of the history has no time or no line, and was left out";
}

static void add_placement(struct merge *merge, json_t *answer, const char *host, bool blind)
{
	static const char *const lists[] = { "findings", "stacks", "endings", "history" };
	json_t *lone;

	if (json_object_get(answer, "placement")) {
		placement_add(merge->placement, json_object_get(answer, "placement"), NULL);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		placement_add(merge->placement, json_object_get(answer, lists[i]), host);
	if (!blind)
		placement_add(merge->placement, json_object_get(answer, "jobs"), host);
	if (json_object_get(answer, "findings"))
		return;
	lone = json_pack("[O]", answer);
	placement_add(merge->placement, lone, host);
	json_decref(lone);
}

const char *merge_answer(struct merge *merge, const struct saved_answer *answer)
{
	const json_t *value = answer->value, *findings = json_object_get(value, "findings");
	const json_t *hosts = json_object_get(value, "hosts");
	const char *host = json_get_text(value, "host") ?: "", *problem;
	bool blind = json_is_true(json_object_get(json_object_get(value, "coverage"), "blind"));
	bool of_pins = !findings && json_is_array(json_object_get(value, "history"));

	if (json_get_text(value, "error"))
		return scratch("vmpin could not answer: %s", json_get_text(value, "error"));
	if (findings ? !json_is_array(findings) : !json_object_get(value, "cause") && !of_pins)
		return "the answer has no list of findings: save that of run, why, watch or check";
	host = *host ? host : answer->label;
	/* The "host" of a report is its folded list. */
	if (hosts || !*host)
		host = NULL;
	if (host)
		json_put(merge->hosts, host, json_true());
	add_names(merge->hosts, hosts);
	merge->answers++;
	merge->procfs |= !strcmp(json_get_text(value, "source") ?: "", "procfs");
	add_coverage(merge, json_object_get(value, "coverage"), host);
	/* A rank that nobody watched must not pass for a clean one. */
	if (!blind)
		jobs_merge(merge->jobs, json_object_get(value, "jobs"));
	endings_merge(merge->endings, json_object_get(value, "endings"));
	add_interposers(merge, json_object_get(value, "interposers"));
	stacks_merge(merge->stacks, json_object_get(value, "stacks"));
	merge->tree |= json_is_true(json_object_get(value, "tree"));
	problem = add_history(merge, json_object_get(value, "history"), host);
	if (of_pins)
		remarks_add(merge->notes, "an answer of 'vmpin pins' gives only its history: 'vmpin check' "
			    "looks for failures", host);
	else
		problem = add_findings(merge, answer->value, host) ?: problem;
	if (merge->placement)
		add_placement(merge, answer->value, host, blind);
	return problem;
}

static json_t *finish_findings(struct merge *merge, bool fingerprints)
{
	json_t *findings = fold_finish(&merge->fold, fingerprints), *folded;
	size_t i;

	json_array_foreach(findings, i, folded)
		parse_details(merge, folded);
	return findings;
}

/* A node that has no trace of a job is no gap once another has: the id is right. */
static void excuse_nodes_without_trace(struct merge *merge)
{
	const char *job, *gap;
	json_t *value, *hosts;
	void *next;

	json_object_foreach(merge->jobs_traced, job, value) {
		const char *start = jobs_no_trace(job);

		json_object_foreach_safe(merge->gaps, next, gap, hosts)
			if (starts_with(gap, start))
				json_object_del(merge->gaps, gap);
	}
}

/* It is worked out anew in each report, so that a later one can fill it. */
static void add_unanswered_ranks(json_t *gaps, const json_t *job, json_t *answered)
{
	json_int_t size = json_get_number(job, "size");
	const char *missing;
	json_t *ranks;

	jobs_add_ranks(answered, job);
	ranks = json_object_get(answered, fold_job_key(job));
	ranges_sort_numbers(ranks);
	missing = ranges_of_missing(ranks, size);
	if (missing)
		json_array_append_new(gaps,
				      json_sprintf("%s%s has %s, and there is no answer for rank%s %s",
						   jobs_name(job) ? "job " : "the job",
						   jobs_name(job) ?: "", words_count(size, "rank"),
						   strpbrk(missing, ",-") ? "s" : "", missing));
}

static json_t *finish_coverage(struct merge *merge, const json_t *jobs, const json_t *findings)
{
	size_t hosts = json_object_size(merge->hosts), i;
	json_t *answered = jobs_ranks_with(findings, SEVERITY_INFO), *gaps, *job;

	excuse_nodes_without_trace(merge);
	gaps = remarks_sentences(merge->gaps, false, hosts);
	json_array_foreach(jobs, i, job)
		add_unanswered_ranks(gaps, job, answered);
	json_decref(answered);
	return json_pack("{sb,sb,so,so,so,so,so,so,so}",
			 "complete", !json_array_size(gaps),
			 "left_open", merge->left_open,
			 "gaps", gaps,
			 "notes", remarks_sentences(merge->notes, true, hosts),
			 "gaps_by_host", remarks_by_host(merge->gaps),
			 "notes_by_host", remarks_by_host(merge->notes),
			 "probes_off", ranges_sorted_keys(merge->probes_off),
			 "jobs_traced", ranges_sorted_keys(merge->jobs_traced),
			 "blind_spots", ranges_sorted_keys(merge->blind_spots));
}

static json_t *values_by_key(const json_t *object)
{
	json_t *keys = ranges_sorted_keys(object), *key;
	size_t i;

	json_array_foreach(keys, i, key)
		json_array_set(keys, i, json_object_get(object, json_string_value(key)));
	return keys;
}

json_t *merge_finish(struct merge *merge, bool fingerprints)
{
	json_t *const parts[] = {
		merge->hosts, merge->probes_off, merge->blind_spots, merge->jobs,
		merge->interposers, merge->gaps, merge->notes, merge->endings, merge->jobs_traced,
	};
	json_t *hosts = ranges_sorted_keys(merge->hosts), *report, *job;
	json_t *findings = finish_findings(merge, fingerprints), *jobs = values_by_key(merge->jobs);
	const char *key;

	json_object_foreach(merge->jobs, key, job)
		ranges_sort_numbers(json_object_get(job, "ranks"));
	endings_sort(merge->endings);
	report = json_pack("{si,so,so,ss,so,so,so,so,so}",
			   "schema", JSON_SCHEMA,
			   "host", json_text(ranges_of_hosts(hosts)),
			   "hosts", hosts,
			   "source", merge->procfs ? "procfs" : "module",
			   "coverage", finish_coverage(merge, jobs, findings),
			   "findings", findings,
			   "jobs", jobs,
			   "endings", values_by_key(merge->endings),
			   "interposers", values_by_key(merge->interposers));
	json_put(report, "tree", json_boolean(merge->tree));
	json_put(report, "history", history_sum_finish(&merge->history, fingerprints));
	json_put(report, "placement", placement_finish(merge->placement));
	answer_add_stacks(report, stacks_finish(merge->stacks));
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		json_decref(parts[i]);
	return report;
}
