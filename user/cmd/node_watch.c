// SPDX-License-Identifier: GPL-2.0
#include "cmd/node_watch.h"

#include <stdlib.h>

#include "cmd/answer.h"
#include "diagnose/finding.h"

struct watched_job {
	char *key;
	struct pids members;
	struct hang_watch watch;
	bool told;
};

static struct watched_job *job_of(struct node_watch *watch, const struct actor *actor)
{
	const char *key = job_key(job_id_of(actor));
	struct watched_job *added;

	array_for_each(job, &watch->jobs)
		if (same_text((*job)->key, key))
			return *job;
	added = xzalloc(sizeof(*added));
	added->key = xstrdup(key);
	return *array_add(&watch->jobs) = added;
}

static void drop_jobs(struct node_watch *watch, bool all)
{
	size_t kept = 0;

	array_for_each(job, &watch->jobs) {
		if (!all && (*job)->members.count) {
			watch->jobs.items[kept++] = *job;
			continue;
		}
		hang_watch_close(&(*job)->watch);
		free((*job)->members.items);
		free((*job)->key);
		free(*job);
	}
	watch->jobs.count = kept;
}

static void list_jobs(struct node_watch *watch, struct source *source, const struct options *options)
{
	struct processes all = source_read_actors(source, 0);

	array_for_each(job, &watch->jobs)
		(*job)->members.count = 0;
	array_for_each(process, &all)
		if (rank_of(&process->actor).job && answer_selects(options, &process->actor))
			*array_add(&job_of(watch, &process->actor)->members) = process->actor.pid;
	drop_jobs(watch, false);
}

void node_watch_step(struct node_watch *watch, struct source *source, const struct options *options,
		     json_t *findings)
{
	uint64_t last_pid = procfs_last_pid();

	if (last_pid != watch->last_pid)
		list_jobs(watch, source, options);
	watch->last_pid = last_pid;
	array_for_each(item, &watch->jobs) {
		struct watched_job *job = *item;
		json_t *finding;
		size_t i;

		hang_watch_step(&job->watch, source, &job->members, -1);
		json_array_foreach(json_object_get(job->watch.answer, "findings"), i, finding)
			if (!job->told && !job->watch.ended && finding_severity(finding) == SEVERITY_ERROR)
				json_array_append(findings, finding);
		job->told = hang_watch_proven(&job->watch);
	}
}

void node_watch_close(struct node_watch *watch)
{
	drop_jobs(watch, true);
	free(watch->jobs.items);
}
