// SPDX-License-Identifier: GPL-2.0
#include "cmd/run/steps.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/all_nodes.h"
#include "diagnose/coverage.h"
#include "diagnose/finding.h"
#include "lib/arena.h"
#include "output/job_json.h"

/* Each look is a step, which costs Slurm's controller some work. So the pauses between looks double. */
#define FIRST_PAUSE_NS		(15 * NSEC_PER_SEC)
#define LONGEST_PAUSE_NS	(600 * NSEC_PER_SEC)
/* Slurm numbers the steps for scripts and shells from here on. */
#define FIRST_SPECIAL_STEP	0xfffffff0

void steps_begin(struct steps *steps, char *const *command)
{
	const char *step = getenv("SLURM_STEP_ID");

	*steps = (struct steps){ .known = json_object(), .used = same_text(base_name(command[0]), "srun") };
	if (!step || strtoul(step, NULL, 10) >= FIRST_SPECIAL_STEP)
		steps->job = getenv("SLURM_JOB_ID");
}

static void find_own_steps(struct steps *steps, const struct pids *descendants)
{
	const char *own = slurm_steps_of(steps->job, descendants);

	free(steps->own);
	steps->own = own ? xstrdup(own) : NULL;
}

static bool is_in_own_step(struct steps *steps, const struct actor *actor, const struct pids *descendants)
{
	struct rank rank = rank_of(actor);
	const char *step = scratch("%s.%" PRIu64, steps->job, rank.slurm_step.value);

	if (!rank.slurm_step.known || !same_text(rank.scheduler_job, steps->job))
		return false;
	if (!json_object_get(steps->known, step))
		find_own_steps(steps, descendants);
	json_put(steps->known, step, json_true());
	return strstr(scratch(",%s,", steps->own ?: ""), scratch(",%s,", step));
}

const struct pids *steps_members(struct steps *steps, struct source *source, const struct pids *descendants)
{
	uint64_t last_pid = steps->job ? procfs_last_pid() : 0;
	struct processes all;

	if (last_pid == steps->last_pid)
		return steps->running ? &steps->members : descendants;
	steps->last_pid = last_pid;
	steps->running = false;
	steps->members.count = 0;
	array_for_each(pid, descendants) {
		steps->running |= same_text(procfs_read_comm(*pid), "srun");
		*array_add(&steps->members) = *pid;
	}
	if (!steps->running)
		return descendants;
	steps->used = true;
	all = source_read_actors(source, 0);
	array_for_each(process, &all)
		if (is_in_own_step(steps, &process->actor, descendants))
			*array_add(&steps->members) = process->actor.pid;
	return &steps->members;
}

bool steps_are_local(const struct steps *steps, const struct pids *descendants)
{
	return steps->members.count > descendants->count;
}

/* mpirun starts the ranks of its own node itself, so those are in no step. */
static const char *name_launches(const struct steps *steps, struct source *source, const struct pids *descendants)
{
	const char *launches = steps->own;
	struct reading reading;

	source_read(source, descendants, 0, &reading);
	array_for_each(process, &reading.processes) {
		struct rank rank = rank_of(&process->actor);

		if (rank.job && !same_text(rank.job, steps->job) && !strstr(launches, rank.job))
			launches = scratch("%s,%s", launches, rank.job);
	}
	return launches;
}

static json_t *ask(const struct allocation *allocation, const char *const *words, int stop_fd)
{
	struct verdict verdict;
	struct merge merge;
	json_t *report;

	all_nodes_merge(&merge, allocation, (struct inquest){ words, ALL_NODES_PATIENCE_NS, .stop_fd = stop_fd });
	report = merge_finish(&merge, true, &verdict);
	job_json_put(report, &merge.jobs, true);
	return report;
}

static bool tells_of_hang(const json_t *finding)
{
	return matches_any(json_get_text(finding, "cause"), NAMES("hang.*", "fork.inherited-lock", "fork.lost-threads")) ||
	       json_get_flag(finding, ALL_NODES_AWAITED);
}

json_t *steps_look(struct steps *steps, struct source *source, const struct pids *descendants, int stop_fd)
{
	struct allocation allocation;
	json_t *answer, *findings;

	find_own_steps(steps, descendants);
	if (!steps->own || slurm_find(steps->job, &allocation))
		return NULL;
	answer = ask(&allocation, NAMES("check", "--json", arena_strdup(scratch("--job=%s",
									 name_launches(steps, source, descendants)))), stop_fd);
	findings = json_object_get(answer, "findings");
	for (size_t i = json_array_size(findings); i--;)
		if (!tells_of_hang(json_array_get(findings, i)))
			json_array_remove(findings, i);
	json_object_del(answer, "jobs");
	return answer;
}

void steps_watch(struct steps *steps, struct source *source, const struct pids *descendants, bool suspect,
		 int stop_fd)
{
	enum severity worst = SEVERITY_INFO;
	json_t *answer, *finding;
	size_t i;

	if (!suspect || !steps->running) {
		steps->proven = 0;
		return;
	}
	steps->suspected = monotonic_ns();
	if (steps->suspected < steps->next_ask)
		return;
	/* A step that has no rank here is first left to start. */
	answer = steps->pause || steps_are_local(steps, descendants) ? steps_look(steps, source, descendants, stop_fd) : NULL;
	steps->pause = min64(2 * steps->pause, LONGEST_PAUSE_NS) ?: FIRST_PAUSE_NS;
	steps->next_ask = monotonic_ns() + steps->pause;
	if (!answer || json_array_size(json_object_get(answer, "stacks")) == 0) {
		json_decref(answer);
		return;
	}
	json_array_foreach(json_object_get(answer, "findings"), i, finding)
		worst = max64(worst, finding_severity(finding));
	steps->asked = monotonic_ns();
	steps->proven = worst == SEVERITY_ERROR ? steps->proven ?: steps->asked : 0;
	json_decref(steps->hang);
	steps->hang = worst == SEVERITY_INFO ? NULL : json_incref(answer);
	json_decref(answer);
}

json_t *steps_explain(const struct steps *steps, uint64_t since, json_t *coverage)
{
	struct allocation allocation;
	const char *problem;

	if (!steps->used)
		return NULL;
	if (!steps->job) {
		coverage_gap(coverage, "the ranks of srun were not seen, because vmpin ran outside their allocation: "
				       "use 'salloc vmpin run -- srun ...', or a batch script");
		return NULL;
	}
	problem = slurm_find(steps->job, &allocation);
	if (problem) {
		coverage_gap(coverage, "the nodes of job %s were not asked (%s): 'vmpin why --job %s' on each has "
				       "what failed there", steps->job, problem, steps->job);
		return NULL;
	}
	return ask(&allocation, NAMES("why", "--json", scratch("--job=%s", steps->job),
				      scratch("--since=@%" PRIu64 ".%09" PRIu64, (uint64_t)(since / NSEC_PER_SEC),
					      (uint64_t)(since % NSEC_PER_SEC))), -1);
}
