// SPDX-License-Identifier: GPL-2.0
#include "cmd/report/merge.h"

#include <string.h>

#include "diagnose/coverage.h"
#include "diagnose/job/rules.h"
#include "output/remarks.h"
#include "source/saved/convert.h"
#include "source/saved/job.h"

void merge_start(struct merge *merge)
{
	*merge = (struct merge){
		.probes_off = json_object(), .blind_spots = json_object(), .jobs_traced = json_object(),
		.interposers = json_object(), .gaps = json_object(), .notes = json_object(),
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

/* Describes a gap that the answer shows only in its counters or flags. */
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
	bool left_open = json_get_flag(coverage, "left_open") || json_get_flag(coverage, "blind") ||
			 json_get_flag(coverage, "named_process_skipped");

	add_remarks(merge->gaps, gaps, json_object_get(coverage, "gaps_by_host"), host);
	add_remarks(merge->notes, json_object_get(coverage, "notes"),
		    json_object_get(coverage, "notes_by_host"), host);
	if (!json_array_size(gaps) && unspoken_gap(coverage))
		remarks_add(merge->gaps, unspoken_gap(coverage), host);
	add_names(merge->probes_off, json_object_get(coverage, "probes_off"));
	add_names(merge->blind_spots, json_object_get(coverage, "blind_spots"));
	add_names(merge->jobs_traced, json_object_get(coverage, "jobs_traced"));
	merge->left_open |= left_open;
	merge->answered |= !left_open || json_get_flag(coverage, "answered");
}

/* A line of "watch" has its finding's time, which would predate a later answer with the same finding. */
static void add_times(struct merge *merge, const json_t *answer)
{
	uint64_t time = json_get_time(answer, "time");
	uint64_t first = json_get_time(answer, "first_time") ?: json_get_text(answer, "cause") ? 0 : time;

	if (first && (!merge->first_time || first < merge->first_time))
		merge->first_time = first;
	merge->last_time = max64(merge->last_time, json_get_time(answer, "last_time") ?: time);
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

static void parse_details(struct merge *merge, json_t *finding)
{
	if (!scan_parse_details(finding))
		merge_problem(merge, scratch("the details of a finding from %s are not valid JSON, "
					     "and were left out",
					     json_get_text(finding, "node") ?: "an unknown node"));
}

static const char *add_finding(struct merge *merge, json_t *finding)
{
	const char *problem = check_finding(finding);

	if (problem || is_finding_of_job_rule(finding))
		return problem;
	if (!json_get_text(finding, "signature")) {
		parse_details(merge, finding);
		json_put(finding, "signature", json_text(fold_signature(finding)));
	}
	fold_add(&merge->fold, finding);
	return NULL;
}

const char *merge_answer(struct merge *merge, const struct saved_answer *answer)
{
	json_t *value = answer->value, *findings, *finding;
	const json_t *hosts = json_object_get(value, "hosts"), *history = json_object_get(value, "history");
	const char *host = json_get_text(value, "host") ?: "", *problem = NULL;
	size_t i;

	if (json_get_text(value, "error"))
		return scratch("vmpin could not answer: %s", json_get_text(value, "error"));
	host = *host ? host : answer->label;
	/* A merged report has a list of hosts in "host", and so names no single host. */
	if (hosts || !*host)
		host = NULL;
	saved_convert(value, host);
	findings = json_object_get(value, "findings");
	if (!json_is_array(findings ?: history))
		return "the answer has no list of findings: save that of run, why, watch or check";
	hosts_add(&merge->hosts, host);
	hosts_add_json(&merge->hosts, hosts);
	merge->answers++;
	add_times(merge, value);
	merge->procfs |= same_text(json_get_text(value, "source"), "procfs");
	merge->tree |= json_get_flag(value, "tree");
	add_coverage(merge, json_object_get(value, "coverage"), host);
	add_interposers(merge, json_object_get(value, "interposers"));
	saved_read_jobs(&merge->jobs, value, host);
	if (!history_sum_add(&merge->history, history))
		problem = "an entry of the history has no time or no line, and was left out";
	if (!findings)
		remarks_add(merge->notes, "an answer of 'vmpin pins' gives only its history: 'vmpin check' "
			    "looks for failures", host);
	json_array_foreach(findings, i, finding)
		problem = add_finding(merge, finding) ?: problem;
	return problem;
}

static const char *take_answer(void *merge, const struct saved_answer *answer)
{
	return merge_answer(merge, answer);
}

static void take_problem(void *merge, const char *text)
{
	merge_problem(merge, text);
}

struct saved_visitor merge_visitor(struct merge *merge)
{
	return (struct saved_visitor){ take_answer, take_problem, merge };
}

void merge_silence(struct merge *merge, const struct hosts *nodes)
{
	array_for_each(node, nodes)
		hosts_add(&merge->jobs.unanswered, *node);
	if (nodes->count)
		merge_problem(merge, coverage_silence(nodes));
}

static json_t *finish_findings(struct merge *merge, bool fingerprints)
{
	json_t *findings = fold_finish(&merge->fold, fingerprints), *folded;
	size_t i;

	json_array_foreach(findings, i, folded)
		parse_details(merge, folded);
	return findings;
}

/* If any node has a trace of a job, the job's id is right, and the other nodes have no gap. */
static void excuse_nodes_without_trace(struct merge *merge)
{
	const char *job, *gap;
	json_t *value, *hosts;
	void *next;

	json_object_foreach(merge->jobs_traced, job, value) {
		const char *start = coverage_no_trace(job);

		json_object_foreach_safe(merge->gaps, next, gap, hosts)
			if (starts_with(gap, start))
				json_object_del(merge->gaps, gap);
	}
}

/* Each report works this gap out anew, so that a later report can fill the gap. */
static void add_unanswered_ranks(json_t *gaps, const struct job_verdict *verdict)
{
	const struct job *job = verdict->job;
	const char *missing, *name = job_name(job->id);
	struct ranks answered = {};

	ranks_add_all(&answered, &job->watched);
	array_for_each(one, &verdict->findings)
		ranks_add_all(&answered, &(*one)->ranks);
	ranks_sort(&answered);
	missing = job->watched.count ? ranks_list_missing(&answered, job->size) : NULL;
	if (missing)
		json_array_append_new(gaps, json_sprintf("%s%s has %s, and there is no answer for rank%s %s",
							 name ? "job " : "the job", name ?: "",
							 words_count(job->size, "rank"),
							 strpbrk(missing, ",-") ? "s" : "", missing));
}

static json_t *finish_coverage(struct merge *merge, const struct verdict *verdict)
{
	size_t hosts = merge->hosts.count;
	json_t *gaps;

	excuse_nodes_without_trace(merge);
	gaps = remarks_sentences(merge->gaps, false, hosts);
	array_for_each(job, &verdict->jobs)
		add_unanswered_ranks(gaps, job);
	return json_pack("{sb,sb,sb,so,so,so,so,so,so,so}",
			 "complete", !json_array_size(gaps),
			 "left_open", merge->left_open,
			 "answered", merge->answered,
			 "gaps", gaps,
			 "notes", remarks_sentences(merge->notes, true, hosts),
			 "gaps_by_host", remarks_by_host(merge->gaps),
			 "notes_by_host", remarks_by_host(merge->notes),
			 "probes_off", json_sorted_keys(merge->probes_off),
			 "jobs_traced", json_sorted_keys(merge->jobs_traced),
			 "blind_spots", json_sorted_keys(merge->blind_spots));
}

static json_t *values_by_key(const json_t *object)
{
	json_t *keys = json_sorted_keys(object), *key;
	size_t i;

	json_array_foreach(keys, i, key)
		json_array_set(keys, i, json_object_get(object, json_string_value(key)));
	return keys;
}

json_t *merge_finish(struct merge *merge, bool fingerprints, struct verdict *verdict)
{
	json_t *const parts[] = {
		merge->probes_off, merge->blind_spots, merge->interposers, merge->gaps, merge->notes,
		merge->jobs_traced,
	};
	json_t *findings = finish_findings(merge, fingerprints), *report;

	hosts_sort(&merge->hosts);
	jobs_merge(&merge->jobs);
	merge->jobs.unanswered = hosts_without(&merge->jobs.unanswered, &merge->hosts);
	diagnose_jobs(&merge->jobs, findings);
	*verdict = verdict_of(&merge->jobs, findings);
	report = json_pack("{si,so,so,ss,so,so,so,sb,so}",
			   "schema", JSON_SCHEMA,
			   "host", json_text(hosts_list(&merge->hosts)),
			   "hosts", hosts_json(&merge->hosts),
			   "source", merge->procfs ? "procfs" : "module",
			   "coverage", finish_coverage(merge, verdict),
			   "findings", findings,
			   "interposers", values_by_key(merge->interposers),
			   "tree", merge->tree,
			   "history", history_sum_finish(&merge->history, fingerprints));
	json_put(report, "first_time", merge->first_time ? json_time(merge->first_time) : json_null());
	json_put(report, "last_time", merge->last_time ? json_time(merge->last_time) : json_null());
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		json_decref(parts[i]);
	jobs_close(&merge->jobs);
	return report;
}
