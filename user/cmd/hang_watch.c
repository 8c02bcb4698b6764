// SPDX-License-Identifier: GPL-2.0
#include "cmd/hang_watch.h"

#include "cmd/examine.h"
#include "diagnose/diagnose.h"
#include "diagnose/job/rules.h"
#include "output/job_json.h"

#define LOOK_NS		(8 * NSEC_PER_SEC)
#define LAST_LOOK_NS	(3 * NSEC_PER_SEC)
/* A pause must end well within VMPIN_WATCH_LEASE_S, or the breakpoints are dropped. */
#define LONGEST_PAUSE_NS (12 * NSEC_PER_SEC)

static bool has_alarm(const json_t *findings)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding)
		if (finding_is_alarm(finding))
			return true;
	return false;
}

/* For how long the ranks were seen not to move, if the finding is one that says so. */
static uint64_t watched_ns(const json_t *finding)
{
	return json_get_number(json_object_get(finding, "evidence"), "watched_ns");
}

/* Returns the "findings" and the "stacks". A watch without a duration is one of a job that is being killed. */
static json_t *examine(struct source *source, const struct pids *members, struct watch_plan plan,
		       struct reading *reading)
{
	json_t *answer = json_pack("{s[]}", "findings"), *findings = json_object_get(answer, "findings");
	struct jobs jobs = {};

	source_refresh(source);
	source_read(source, members, PART_THREADS, reading);
	examine_hangs(source, &reading->processes, findings);
	examine_jobs(source, &reading->processes, false, &jobs, plan);
	jobs_merge(&jobs);
	diagnose_jobs(&jobs, findings);
	job_json_put(answer, &jobs, true);
	json_object_del(answer, "jobs");
	jobs_close(&jobs);
	return answer;
}

json_t *hang_watch_last_look(struct source *source, const struct pids *members, bool is_killed)
{
	return examine(source, members, (struct watch_plan){ is_killed ? 0 : LAST_LOOK_NS, .stop_fd = -1 },
		       &(struct reading){});
}

static bool look(struct hang_watch *watch, struct source *source, const struct pids *members, int stop_fd)
{
	uint64_t began = hang_watch_proven(watch) ? watch->began : monotonic_ns(), watched;
	bool goes_on = watch->answer && !watch->ended, hangs;
	struct breakpoint *sentinel = &watch->memory.sentinel;
	struct reading reading;
	json_t *answer = examine(source, members, (struct watch_plan){ LOOK_NS, stop_fd, goes_on ? watch->began : 0 },
				 &reading), *findings = json_object_get(answer, "findings");

	glance_learn(&watch->memory, &reading.processes);
	hangs = has_alarm(findings);
	/* A job is not looked at all the time if it waits for another node, or if no breakpoint can be had. */
	watch->pause = !hangs && (json_array_size(findings) ||
				  (sentinel->tid && !source_poll_breakpoint(source, sentinel).known)) ?
		       min64(2 * watch->pause + GLANCE_PAUSE_NS, LONGEST_PAUSE_NS) : 0;
	if (json_array_size(findings)) {
		json_decref(watch->answer);
		watch->answer = json_incref(answer);
		watched = watched_ns(json_array_get(findings, json_array_size(findings) - 1));
		watch->began = watched ? monotonic_ns() - watched : began;
	}
	watch->ended = json_array_size(findings) ? 0 : watch->ended ?: monotonic_ns();
	json_decref(answer);
	return hangs;
}

bool hang_watch_step(struct hang_watch *watch, struct source *source, const struct pids *members,
		     int stop_fd)
{
	struct glance glance = glance_at_job(&watch->memory, source, members);
	bool hangs;

	watch->has_ranks |= glance.rank_waits;
	if (glance.rank_waits && (glance.helper_works || glance.helper_used_cpu))
		watch->helper_worked = watch->memory.time;
	if (glance_shows_work(&glance)) {
		watch->ended = watch->ended ?: monotonic_ns();
		watch->sleepers = 0;
		watch->next_look = source->node.module ? 0 : watch->next_look;
		return false;
	}
	/* A hang is proven anew at each step, since a glance does not notice every way that it can end. */
	if (glance.sleepers == watch->sleepers && !hang_watch_proven(watch) &&
	    (!glance.rank_waits || glance.rank_is_busy_elsewhere || monotonic_ns() < watch->next_look))
		return false;
	watch->sleepers = glance.sleepers;
	hangs = look(watch, source, members, stop_fd);
	watch->next_look = monotonic_ns() + watch->pause;
	return hangs;
}

uint64_t hang_watch_proven(const struct hang_watch *watch)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(watch->ended ? NULL : json_object_get(watch->answer, "findings"), i, finding)
		if (finding_severity(finding) == SEVERITY_ERROR)
			return watched_ns(finding) ?: monotonic_ns() - watch->began;
	return 0;
}

void hang_watch_close(struct hang_watch *watch)
{
	json_decref(watch->answer);
	glance_forget(&watch->memory);
}
