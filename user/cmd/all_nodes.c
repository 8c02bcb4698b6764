// SPDX-License-Identifier: GPL-2.0
#include "cmd/all_nodes.h"

#include "cmd/answer.h"
#include "cmd/report/report.h"
#include "diagnose/finding.h"
#include "lib/arena.h"

bool all_nodes_is_idle(const json_t *answer)
{
	return starts_with(json_get_text(answer, "error"), NO_PROCESS_OF_JOB);
}

static const char *take_answer(void *merge, const struct saved_answer *answer)
{
	return all_nodes_is_idle(answer->value) ? NULL : merge_answer(merge, answer);
}

/* Whether some ranks of the job were not found, and all the others are stuck. */
static bool waits_for_missing_ranks(const struct job *job)
{
	struct ranks stuck = {};

	array_for_each(sighting, &job->sightings) {
		if (!sighting->class->place)
			continue;
		if (sighting->watch.progress != PROGRESS_STUCK)
			return false;
		ranks_add(&stuck, sighting->rank);
	}
	ranks_sort(&stuck);
	return stuck.count && stuck.count < job->size;
}

static const char *take_failures(void *context, const struct saved_answer *answer)
{
	json_t *kept = json_pack("{sO*,s[]}", "host", json_object_get(answer->value, "host"), "findings"), *finding;
	struct merge *merge = context;
	const char *problem;
	size_t i;

	json_array_foreach(json_object_get(answer->value, "findings"), i, finding) {
		if (!finding_is_alarm(finding) || !waits_for_missing_ranks(jobs_find(&merge->jobs, job_id_of_json(finding))))
			continue;
		json_put(finding, ALL_NODES_AWAITED, json_true());
		json_array_append(json_object_get(kept, "findings"), finding);
	}
	problem = merge_answer(merge, &(struct saved_answer){ kept, answer->label });
	json_decref(kept);
	return problem;
}

/* A rank that no node has any more has ended, and "why" can tell how. */
static void ask_about_missing_ranks(struct merge *merge, const struct allocation *allocation, struct inquest inquest)
{
	ARRAY(const char *) words = {};
	bool missing = false;

	jobs_for_each(job, &merge->jobs)
		missing |= waits_for_missing_ranks(job);
	if (!missing)
		return;
	*arena_add(&words) = "why";
	for (const char *const *word = inquest.words + 1; *word; word++)
		if (!starts_with(*word, "--source"))
			*arena_add(&words) = *word;
	arena_add(&words);
	inquest.words = words.items;
	inquest.visitor.answer = take_failures;
	slurm_ask_nodes(allocation, &inquest);
}

void all_nodes_merge(struct merge *merge, const struct allocation *allocation, struct inquest inquest)
{
	struct hosts silent;

	merge_start(merge);
	inquest.visitor = merge_visitor(merge);
	inquest.visitor.answer = take_answer;
	silent = slurm_ask_nodes(allocation, &inquest);
	merge_silence(merge, &silent);
	if (!silent.count)
		ask_about_missing_ranks(merge, allocation, inquest);
}

static struct inquest prepare(const struct options *options, const char *const *words, struct allocation *allocation)
{
	ARRAY(const char *) all = {};
	const char *problem;

	if (!options->job || options->count || options->tracer)
		fail("--all-nodes needs --job with Slurm's id, and takes no pid");
	problem = slurm_find(options->job, allocation);
	if (problem)
		fail("cannot ask the nodes of job %s: %s", options->job, problem);
	while (*words)
		*arena_add(&all) = *words++;
	*arena_add(&all) = "--json";
	*arena_add(&all) = arena_strdup(scratch("--job=%s", options->job));
	if (options->user.known)
		*arena_add(&all) = arena_strdup(scratch("--user=%u", (unsigned int)options->user.value));
	if (options->only_procfs || options->only_module)
		*arena_add(&all) = options->only_procfs ? "--source=procfs" : "--source=module";
	arena_add(&all);
	return (struct inquest){ all.items, options->timeout ?: ALL_NODES_PATIENCE_NS, -1, .shows_progress = true };
}

struct hosts all_nodes_ask(const struct options *options, const char *const *words, struct saved_visitor visitor)
{
	struct allocation allocation;
	struct inquest inquest = prepare(options, words, &allocation);

	inquest.visitor = visitor;
	return slurm_ask_nodes(&allocation, &inquest);
}

int all_nodes_report(const struct options *options, const char *command)
{
	struct allocation allocation;
	struct inquest inquest = prepare(options, NAMES(command), &allocation);
	struct merge merge;

	all_nodes_merge(&merge, &allocation, inquest);
	if (!merge.answers && !merge.left_open)
		fail(NO_PROCESS_OF_JOB "%s is running on its nodes", options->job);
	return report_print(&merge, options);
}
