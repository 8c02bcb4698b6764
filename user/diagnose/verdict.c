// SPDX-License-Identifier: GPL-2.0
#include "diagnose/verdict.h"

#include "diagnose/job/rules.h"
#include "lib/arena.h"

static bool is_notable(const struct weighed *weighed)
{
	return json_get_flag(weighed->finding, "notable");
}

static bool is_alarm(const struct weighed *weighed)
{
	return finding_is_alarm(weighed->finding);
}

static bool explains_end(const struct weighed *weighed)
{
	return finding_severity(weighed->finding) == SEVERITY_ERROR ||
	       (is_alarm(weighed) && finding_has_cause(weighed->finding, CAUSE_JOB_ABORTED));
}

static bool is_told_kill(const struct weighed *weighed)
{
	return weighed->weight == WEIGHT_KILL;
}

/* A death that only follows from another is harmless, but its rank is not clean. */
static bool is_trouble(const struct weighed *weighed)
{
	return is_alarm(weighed) || is_notable(weighed) ||
	       starts_with(json_get_text(weighed->finding, "cause"), "crash.") ||
	       finding_has_cause(weighed->finding, CAUSE_JOB_ABORTED);
}

static bool tells_places(const struct weighed *weighed)
{
	return weighed->weight != WEIGHT_HARMLESS && is_finding_of_job_rule(weighed->finding);
}

/* The finding is the job's end, and the launcher's kills are told under it. */
static bool tells_of_kills(const struct weighed *weighed)
{
	return is_alarm(weighed) && (finding_has_cause(weighed->finding, CAUSE_JOB_ABORTED) ||
				     finding_has_cause(weighed->finding, CAUSE_JOB_KILLED));
}

static bool has_any(const struct job_verdict *verdict, bool (*fits)(const struct weighed *))
{
	array_for_each(weighed, &verdict->findings)
		if (fits(*weighed))
			return true;
	return false;
}

static struct ranks ranks_where(const struct job_verdict *verdict, bool (*fits)(const struct weighed *))
{
	struct ranks ranks = {};

	array_for_each(weighed, &verdict->findings)
		if (fits(*weighed))
			ranks_add_all(&ranks, &(*weighed)->ranks);
	ranks_sort(&ranks);
	return ranks;
}

/* Once a job's end is explained, the kills that follow are only how it came to that end. */
static enum weight weight_of(const struct weighed *weighed, bool explained)
{
	if (is_alarm(weighed))
		return finding_severity(weighed->finding) == SEVERITY_ERROR ? WEIGHT_ERROR : WEIGHT_WARNING;
	if (explained || !is_notable(weighed))
		return WEIGHT_HARMLESS;
	return finding_has_cause(weighed->finding, CAUSE_JOB_KILLED) ? WEIGHT_KILL : WEIGHT_SUSPECT;
}

static void judge_endings(struct job_verdict *verdict, bool explained)
{
	struct ranks told = ranks_where(verdict, explained ? explains_end : is_told_kill);

	array_for_each(ending, &verdict->job->endings) {
		struct untold_ending untold = { *ending, !explained };

		untold.ending.ranks = ranks_without(&ending->ranks, &told);
		if (ending->signal && (has_any(verdict, tells_of_kills) || has_any(verdict, tells_places) ||
				       (explained && verdict->tell_places && verdict->places.killed)))
			continue;
		if (ending->ranks.count ? untold.ending.ranks.count :
					  !(ending->signal && has_any(verdict, is_told_kill)))
			*arena_add(&verdict->endings) = untold;
	}
}

static void find_clean_ranks(struct job_verdict *verdict)
{
	struct ranks told = ranks_where(verdict, is_trouble);

	array_for_each(ending, &verdict->job->endings)
		ranks_add_all(&told, &ending->ranks);
	array_for_each(place, &verdict->places)
		if (verdict->places.killed || has_any(verdict, is_alarm) || has_any(verdict, tells_places))
			ranks_add_all(&told, &place->ranks);
	ranks_sort(&told);
	verdict->clean = ranks_without(&verdict->job->watched, &told);
}

static void add_fates_of_weight(struct job_verdict *verdict, enum weight weight)
{
	array_for_each(weighed, &verdict->findings)
		if ((*weighed)->weight == weight && is_trouble(*weighed))
			arena_add(&verdict->fates)->finding = *weighed;
}

static void add_fates_of_places(struct job_verdict *verdict, bool odd)
{
	array_for_each(place, &verdict->places)
		if (place->odd == odd)
			arena_add(&verdict->fates)->place = place;
}

/* Ranks that were killed before the others matter more than where any rank was. */
static const struct weighed *first_of_several_kills(const struct job_verdict *verdict)
{
	const struct weighed *first = NULL;

	array_for_each(weighed, &verdict->findings) {
		if (is_told_kill(*weighed) && first)
			return first;
		first = is_told_kill(*weighed) ? *weighed : first;
	}
	return NULL;
}

static void order_fates(struct job_verdict *verdict)
{
	add_fates_of_weight(verdict, WEIGHT_ERROR);
	add_fates_of_weight(verdict, WEIGHT_WARNING);
	if (first_of_several_kills(verdict))
		add_fates_of_weight(verdict, WEIGHT_KILL);
	add_fates_of_weight(verdict, WEIGHT_SUSPECT);
	add_fates_of_places(verdict, true);
	add_fates_of_places(verdict, false);
	if (!first_of_several_kills(verdict))
		add_fates_of_weight(verdict, WEIGHT_KILL);
	array_for_each(ending, &verdict->job->endings)
		arena_add(&verdict->fates)->ending = ending;
	add_fates_of_weight(verdict, WEIGHT_HARMLESS);
}

static void weigh_findings(const struct job_verdict *verdict, bool explained)
{
	bool more_is_known = false;

	array_for_each(weighed, &verdict->findings) {
		((struct weighed *)*weighed)->weight = weight_of(*weighed, explained);
		more_is_known |= (*weighed)->weight < WEIGHT_KILL;
	}
	array_for_each(weighed, &verdict->findings)
		((struct weighed *)*weighed)->is_sequel = more_is_known && (*weighed)->weight == WEIGHT_KILL &&
			json_get_text(json_object_get((*weighed)->finding, "evidence"), "ending");
}

static void judge_job(struct job_verdict *verdict)
{
	bool explained = has_any(verdict, explains_end);

	weigh_findings(verdict, explained);
	verdict->places = compare_places(verdict->job);
	verdict->tell_places = (verdict->places.killed || verdict->places.watched) &&
			       verdict->places.count && !has_any(verdict, tells_places) &&
			       !has_any(verdict, tells_of_kills);
	judge_endings(verdict, explained);
	find_clean_ranks(verdict);
	order_fates(verdict);
}

struct verdict verdict_of(struct jobs *jobs, json_t *folded)
{
	struct verdict verdict = { .folded = folded, .silent = true };
	json_t *finding;
	size_t i;

	json_array_foreach(folded, i, finding)
		*arena_add(&verdict.findings) = (struct weighed){
			finding, jobs_find(jobs, job_id_of_json(finding)), .ranks = ranks_of_finding(finding)
		};
	jobs_merge(jobs);
	jobs_for_each(job, jobs)
		arena_add(&verdict.jobs)->job = job;
	array_for_each(weighed, &verdict.findings)
		*arena_add(&verdict.jobs.items[weighed->job->index].findings) = weighed;
	array_for_each(job, &verdict.jobs) {
		judge_job(job);
		verdict.silent &= !job->tell_places && !job->endings.count && !job->clean.count;
	}
	array_for_each(weighed, &verdict.findings)
		verdict.silent &= weighed->weight == WEIGHT_HARMLESS;
	return verdict;
}

bool verdict_is_odd(const struct job_verdict *verdict, const struct thread_class *class)
{
	if (!verdict->places.count || !verdict->places.items[verdict->places.count - 1].odd)
		return false;
	array_for_each(place, &verdict->places)
		if (place->odd && place->class->place == class->place && place->class->killed == class->killed)
			return true;
	return false;
}
