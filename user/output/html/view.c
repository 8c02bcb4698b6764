// SPDX-License-Identifier: GPL-2.0
#include "output/html/view.h"

#include <string.h>

#include "model/cause.h"
#include "output/endings.h"
#include "output/fold.h"
#include "output/jobs.h"
#include "output/places.h"
#include "output/ranges.h"
#include "output/text.h"
#include "output/tree.h"

/* Evidence is mostly stacks and time lines, which are of no use when cut short. */
#define FEWEST_FACTS 256

/* In the order in which findings are shown. */
enum weight { WEIGHT_ERROR, WEIGHT_WARNING, WEIGHT_SUSPECT, WEIGHT_KILL, WEIGHT_HARMLESS, WEIGHTS };

struct view {
	json_t *jobs;			/* by key */
	json_t *left_out;		/* a set of nouns */
	size_t most;
};

static bool has_room(const struct view *view, size_t count, const char *noun)
{
	if (count >= view->most)
		json_put(view->left_out, noun, json_true());
	return count < view->most;
}

/* Takes over @item. */
static void append(const struct view *view, json_t *list, json_t *item, const char *noun)
{
	if (has_room(view, json_array_size(list), noun))
		json_array_append(list, item);
	json_decref(item);
}

static json_t *text_of(const json_t *object, const char *key)
{
	return json_text(json_get_text(object, key));
}

static json_t *ranks_of(const json_t *object)
{
	return json_text(ranges_of_numbers(json_object_get(object, "ranks")));
}

/* NULL if there is no room for it, which jansson's functions put up with. */
static json_t *job_of(const struct view *view, const json_t *entry)
{
	const char *key = fold_job_key(entry);
	json_t *job = json_object_get(view->jobs, key);

	if (!job && has_room(view, json_object_size(view->jobs), "jobs")) {
		job = json_pack("{so,so,si,ss,s[],s[],s[]}", "key", json_text(key),
				"name", json_text(jobs_name(entry)), "size", 0, "ranks", "",
				"nodes", "places", "endings");
		json_put(view->jobs, key, job);
	}
	if (json_get_number(entry, "size") > json_get_number(job, "size"))
		json_put(job, "size", json_count(json_get_number(entry, "size")));
	return job;
}

/* A copy of some evidence, with frames and ranks in words. */
static json_t *facts_of(const struct view *view, json_t *value, const char *name)
{
	bool stack = strstr(name, "stack") || !strcmp(name, "loop");
	json_t *copy, *inner;
	const char *key;
	size_t i;

	if (json_is_object(value)) {
		copy = json_object();
		json_object_foreach(value, key, inner)
			json_put(copy, key, facts_of(view, inner, key));
		return copy;
	}
	if (!json_is_array(value))
		return json_incref(value) ?: json_null();
	if (!strcmp(name, "ranks"))
		return json_text(ranges_of_numbers(value));
	copy = json_array();
	json_array_foreach(value, i, inner) {
		if (i >= FEWEST_FACTS && !has_room(view, i, "evidence"))
			break;
		if (stack && (json_object_get(inner, "address") || json_object_get(inner, "function") ||
			      json_object_get(inner, "language")))
			json_array_append_new(copy, json_text(text_describe_frame(inner)));
		else
			json_array_append_new(copy, facts_of(view, inner, ""));
	}
	return copy;
}

static enum weight weight_of(const json_t *finding, const json_t *explained)
{
	enum severity severity = severity_from_name(json_get_text(finding, "severity"));

	if (severity != SEVERITY_INFO)
		return severity == SEVERITY_ERROR ? WEIGHT_ERROR : WEIGHT_WARNING;
	if (!text_is_told(finding, explained))
		return WEIGHT_HARMLESS;
	return strcmp(json_get_text(finding, "cause"), cause_name(CAUSE_JOB_KILLED)) ? WEIGHT_SUSPECT :
										      WEIGHT_KILL;
}

static json_t *finding_of(const struct view *view, json_t *finding, enum weight weight)
{
	static const char *const kinds[WEIGHTS] = { "error", "warning", "suspect", "kill", "info" };
	static const char *const members[] = {
		"cause", "summary", "explanation", "fix", "needs_administrator", "odd", "notable", "rank",
		"time", "address", "evidence",
	};
	json_t *shown = json_pack("{ss,so,so,so,so}", "kind", kinds[weight],
				  "job", json_text(fold_job_key(finding)),
				  "job_name", json_text(jobs_name(finding)),
				  "who", json_text(text_describe_who(finding)),
				  "ranks", ranks_of(finding));

	job_of(view, finding);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		json_put(shown, members[i], facts_of(view, json_object_get(finding, members[i]), ""));
	return shown;
}

static json_t *findings_of(const struct view *view, const json_t *findings)
{
	json_t *explained = text_explained_ranks(findings), *shown = json_array(), *finding;
	size_t i;

	for (enum weight weight = 0; weight < WEIGHTS; weight++)
		json_array_foreach(findings, i, finding)
			if (weight_of(finding, explained) == weight &&
			    has_room(view, json_array_size(shown), "findings"))
				json_array_append_new(shown, finding_of(view, finding, weight));
	json_decref(explained);
	return shown;
}

static void add_places(const struct view *view, const json_t *report)
{
	json_t *by_job = places_of(json_object_get(report, "stacks"), NULL), *places, *place;
	const char *key;
	size_t i;

	json_object_foreach(by_job, key, places)
		json_array_foreach(places, i, place)
			append(view, json_object_get(job_of(view, place), "places"),
			       json_pack("{so,so}", "ranks", ranks_of(place), "text",
					 json_sprintf("%s %s",
						      json_get_text(place, "mpi_call") ? "waiting in" : "in",
						      json_get_text(place, "place"))),
			       "places of ranks");
	json_decref(by_job);
}

static void add_jobs(const struct view *view, const json_t *report)
{
	const json_t *entry;
	size_t i;

	json_array_foreach(json_object_get(report, "endings"), i, entry)
		append(view, json_object_get(job_of(view, entry), "endings"),
		       json_pack("{so,so,so}", "ranks", ranks_of(entry),
				 "who", json_text(text_describe_place(entry)),
				 "text", json_sprintf("the command %s", endings_describe(entry))),
		       "endings");
	add_places(view, report);
	json_array_foreach(json_object_get(report, "jobs"), i, entry)
		json_put(job_of(view, entry), "ranks", ranks_of(entry));
	json_array_foreach(json_object_get(report, "placement"), i, entry)
		json_array_append_new(json_object_get(job_of(view, entry), "nodes"),
				      json_pack("[o,o]", text_of(entry, "node"), ranks_of(entry)));
}

static json_t *history_of(const struct view *view, const json_t *history)
{
	json_t *shown = json_array(), *entry;
	size_t i;

	json_array_foreach(history, i, entry) {
		json_t *site = json_copy(entry);

		json_object_del(site, "fingerprints");
		json_put(site, "job_name", json_text(jobs_name(entry)));
		append(view, shown, site, "sites that pinned memory");
	}
	return shown;
}

static json_t *remarks_of(const struct view *view, const json_t *coverage, const char *key)
{
	json_t *shown = json_array(), *remark;
	size_t i;

	json_array_foreach(json_object_get(coverage, key), i, remark)
		append(view, shown, json_incref(remark), "remarks of this list");
	return shown;
}

json_t *view_of(const json_t *report, size_t most)
{
	const struct view view = { json_object(), json_object(), most };
	const json_t *coverage = json_object_get(report, "coverage");
	const json_t *hosts = json_object_get(report, "hosts");
	json_t *shown = json_object(), *jobs = json_array(), *job;
	const char *key;

	json_put(shown, "version", json_text(VMPIN_VERSION));
	json_put(shown, "hosts", json_text(ranges_name_hosts(hosts)));
	json_put(shown, "host_count", json_count(json_array_size(hosts)));
	json_put(shown, "silence", json_text(text_describe_silence(coverage)));
	json_put(shown, "only_stacks", json_boolean(json_is_true(json_object_get(report, "tree"))));
	json_put(shown, "findings", findings_of(&view, json_object_get(report, "findings")));
	add_jobs(&view, report);
	json_object_foreach(view.jobs, key, job)
		json_array_append(jobs, job);
	json_put(shown, "jobs", jobs);
	json_put(shown, "tree", tree_json(json_object_get(report, "stacks"), most));
	json_put(shown, "history", history_of(&view, json_object_get(report, "history")));
	json_put(shown, "interposers", facts_of(&view, json_object_get(report, "interposers"), ""));
	json_put(shown, "gaps", remarks_of(&view, coverage, "gaps"));
	json_put(shown, "notes", remarks_of(&view, coverage, "notes"));
	json_put(shown, "blind_spots", remarks_of(&view, coverage, "blind_spots"));
	json_put(shown, "left_out", ranges_sorted_keys(view.left_out));
	json_decref(view.jobs);
	json_decref(view.left_out);
	return shown;
}
