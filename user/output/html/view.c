// SPDX-License-Identifier: GPL-2.0
#include "output/html/view.h"

#include <string.h>

#include "diagnose/job/rules.h"
#include "output/html/process_diagram.h"
#include "output/html/rank_diagram.h"
#include "output/text.h"
#include "output/tree.h"

/* Evidence is mostly stacks and time lines, which are of no use when cut short. */
#define FEWEST_FACTS 256

struct view {
	const struct verdict *verdict;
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

/* Returns a copy of some evidence, with frames and ranks in words. */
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
	if (!strcmp(name, "ranks")) {
		struct ranks ranks = {};

		ranks_add_json(&ranks, value);
		return json_text(ranks_list(&ranks));
	}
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

static const char *const kinds[WEIGHTS] = { "error", "warning", "suspect", "kill", "info" };

static const char *blame_of(const struct weighed *one)
{
	return one->weight == WEIGHT_ERROR ? "culprit" : "suspect";
}

static bool names_rank(const struct weighed *one)
{
	return json_as_count(json_object_get(one->finding, "rank")).known;
}

/* Returns the finding that singles out some of the job's ranks, unless a graver one is about them all. */
static const struct weighed *blaming_finding(const struct job_verdict *verdict)
{
	size_t size = max64(verdict->job->size, max64(verdict->job->watched.count, verdict->places.ranks));

	array_for_each(fate, &verdict->fates) {
		const struct weighed *one = fate->finding;

		if (!one || one->weight > WEIGHT_SUSPECT)
			break;
		if (one->weight == WEIGHT_ERROR || is_finding_of_job_rule(one->finding))
			return names_rank(one) && one->ranks.count != size ? one : NULL;
	}
	return NULL;
}

static json_t *diagram_of(const struct view *view, const struct weighed *one)
{
	if (!is_finding_of_job_rule(one->finding))
		return process_diagram(one->finding, blame_of(one));
	return rank_diagram(&view->verdict->jobs.items[one->job->index], one, blame_of(one));
}

static json_t *finding_of(const struct view *view, const struct weighed *one)
{
	static const char *const members[] = {
		"cause", "summary", "explanation", "fix", "needs_administrator", "odd", "rank", "time",
		"address", "evidence", "of_job",
	};
	json_t *shown = json_pack("{sI,ss,so,so,so,so}", "id", (json_int_t)(one - view->verdict->findings.items),
				  "kind", kinds[one->weight],
				  "job", json_text(one->job->key),
				  "job_name", json_text(job_name(one->job->id)),
				  "who", json_text(text_describe_who(one->finding)),
				  "ranks", json_text(ranks_list(&one->ranks)));

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		json_put(shown, members[i], facts_of(view, json_object_get(one->finding, members[i]), ""));
	json_put(shown, "diagram", diagram_of(view, one));
	return shown;
}

static json_t *findings_of(const struct view *view)
{
	json_t *shown = json_array();

	for (enum weight weight = 0; weight < WEIGHTS; weight++)
		array_for_each(one, &view->verdict->findings)
			if (one->weight == weight && has_room(view, json_array_size(shown), "findings"))
				json_array_append_new(shown, finding_of(view, one));
	return shown;
}

static json_t *mark_of(const char *kind, const struct ranks *ranks, const char *text)
{
	return json_pack("{ss,so,so}", "kind", kind, "ranks", json_text(ranks_list(ranks)),
			 "text", json_text(text));
}

static json_t *fate_of(const struct view *view, const struct fate *fate)
{
	const struct weighed *one = fate->finding;
	json_t *mark;

	if (fate->place)
		return mark_of(fate->place->odd ? "elsewhere" : "waiting", &fate->place->ranks,
			       place_describe(fate->place));
	if (fate->ending)
		return mark_of("ended", &fate->ending->ranks, text_describe_ending(fate->ending));
	mark = mark_of(kinds[one->weight], &one->ranks,
		       scratch("%s [%s]", json_get_text(one->finding, "summary") ?: "",
			       json_get_text(one->finding, "cause")));
	json_put(mark, "finding", json_count(one - view->verdict->findings.items));
	return mark;
}

static json_t *nodes_of(const struct job *job)
{
	json_t *nodes = json_array();

	for (struct node_ranks on = {}; job_next_node(job, &on);)
		json_array_append_new(nodes, json_pack("[o,o]", json_text(on.node),
						       json_text(ranks_list(&on.ranks))));
	return nodes;
}

static json_t *culprit_of(const struct weighed *one)
{
	return !one ? json_null() :
	       json_pack("{sO,so,ss}", "rank", json_object_get(one->finding, "rank"),
			 "ranks", json_text(ranks_list(&one->ranks)), "word", blame_of(one));
}

/* Says whether the job was seen to move: "still", "partly still", "killed", "moving", or NULL. */
static const char *motion_of(const struct job_verdict *verdict)
{
	const struct places *places = &verdict->places;

	if (places->count && places->still)
		return "still";
	if (places->count && places->killed)
		return "killed";
	array_for_each(sighting, &verdict->job->sightings)
		if (sighting->class->stopped_by || sighting->watch.progress >= PROGRESS_STILL)
			return "partly still";
	return places->watched ? "moving" : NULL;
}

/* Tells where the ranks are, if no finding does but one that only follows from the culprit's. */
static json_t *places_diagram(const struct job_verdict *verdict, const struct weighed *blaming)
{
	if (!verdict->tell_places)
		return json_null();
	if (!blaming)
		return rank_diagram(verdict, NULL, NULL);
	array_for_each(one, &verdict->findings)
		if (is_finding_of_job_rule((*one)->finding) && names_rank(*one) &&
		    ranks_have(&blaming->ranks, json_get_number((*one)->finding, "rank")))
			return rank_diagram(verdict, *one, blame_of(blaming));
	return rank_diagram(verdict, blaming, blame_of(blaming));
}

static json_t *job_of(const struct view *view, const struct job_verdict *verdict)
{
	json_t *fates = json_array(), *unexplained = json_array();
	const struct weighed *blaming = blaming_finding(verdict);
	const struct job *job = verdict->job;

	array_for_each(fate, &verdict->fates)
		if (has_room(view, json_array_size(fates), "findings"))
			json_array_append_new(fates, fate_of(view, fate));
	array_for_each(untold, &verdict->endings)
		if (untold->unexplained)
			append(view, unexplained,
			       json_pack("{so,so}", "who", json_text(text_describe_ended(&untold->ending)),
					 "text", json_text(text_describe_ending(&untold->ending))), "endings");
	return json_pack("{so,so,so,so,so,so,so,so,so,so}", "key", json_text(job->key),
			 "name", json_text(job_name(job->id)), "size", json_count(job->size),
			 "ranks", json_text(ranks_list(&job->watched)), "nodes", nodes_of(job),
			 "fates", fates, "unexplained", unexplained, "culprit", culprit_of(blaming),
			 "motion", json_text(motion_of(verdict)), "diagram", places_diagram(verdict, blaming));
}

static json_t *history_of(const struct view *view, const json_t *history)
{
	json_t *shown = json_array(), *entry;
	size_t i;

	json_array_foreach(history, i, entry) {
		json_t *site = json_copy(entry);

		json_object_del(site, "fingerprints");
		json_put(site, "job_name", json_text(job_name(job_id_of_json(entry))));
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

json_t *view_of(const json_t *report, const struct verdict *verdict, size_t most)
{
	const struct view view = { verdict, json_object(), most };
	const json_t *coverage = json_object_get(report, "coverage");
	struct hosts hosts = hosts_of_json(json_object_get(report, "hosts"));
	json_t *shown = json_object(), *jobs = json_array();

	json_put(shown, "version", json_text(VMPIN_VERSION));
	json_put(shown, "hosts", json_text(hosts_name(&hosts)));
	json_put(shown, "host_count", json_count(hosts.count));
	json_put(shown, "first_time", json_text(json_get_text(report, "first_time")));
	json_put(shown, "last_time", json_text(json_get_text(report, "last_time")));
	json_put(shown, "answered_in_part", json_boolean(json_get_flag(coverage, "left_open") &&
							 json_get_flag(coverage, "answered")));
	json_put(shown, "silence", json_text(text_describe_silence(coverage)));
	json_put(shown, "unexplained", json_text(TEXT_UNEXPLAINED));
	json_put(shown, "only_stacks", json_boolean(json_get_flag(report, "tree")));
	json_put(shown, "findings", findings_of(&view));
	array_for_each(job, &verdict->jobs)
		if (has_room(&view, json_array_size(jobs), "jobs"))
			json_array_append_new(jobs, job_of(&view, job));
	json_put(shown, "jobs", jobs);
	json_put(shown, "tree", tree_json(verdict, most));
	json_put(shown, "history", history_of(&view, json_object_get(report, "history")));
	json_put(shown, "interposers", facts_of(&view, json_object_get(report, "interposers"), ""));
	json_put(shown, "gaps", remarks_of(&view, coverage, "gaps"));
	json_put(shown, "notes", remarks_of(&view, coverage, "notes"));
	json_put(shown, "blind_spots", remarks_of(&view, coverage, "blind_spots"));
	json_put(shown, "left_out", json_sorted_keys(view.left_out));
	json_decref(view.left_out);
	return shown;
}
