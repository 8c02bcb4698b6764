// SPDX-License-Identifier: GPL-2.0
#include "cmd/run/sampler.h"

#include <stdlib.h>

#include "diagnose/coverage.h"
#include "diagnose/diagnose.h"
#include "diagnose/finding.h"
#include "lib/arena.h"
#include "source/enrich.h"

/* A process that is releasing everything on its way out no longer shows an earlier leak. */
static bool still_holds_much(const struct process *process)
{
	uint64_t held = 0, peaks = 0;

	array_for_each(history, &process->histories) {
		held += history->bytes;
		peaks = max64(peaks, history->peak);
	}
	return held && held >= peaks / 2;
}

/* What looked like a leak may since have levelled off. */
static void drop_leaks(struct sampler *sampler, const struct process *process)
{
	const char *key;
	json_t *finding;
	void *next;

	json_object_foreach_safe(sampler->findings, next, key, finding)
		if (json_get_number(finding, "pid") == process->actor.pid &&
		    finding_has_cause(finding, CAUSE_PIN_LEAK))
			json_object_del(sampler->findings, key);
}

static void keep_first(struct sampler *sampler, const struct process *process, json_t *findings)
{
	json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		const char *key = scratch("%d %llu %s %s", process->actor.pid,
					  (unsigned long long)process->actor.start_time,
					  json_get_text(finding, "severity"),
					  json_get_text(finding, "signature"));

		if (!json_object_get(sampler->findings, key))
			json_object_set_nocheck(sampler->findings, key, finding);
	}
}

static void sample(struct sampler *sampler, struct source *source, uint64_t tag)
{
	struct processes all = source_read_actors(source, 0);
	struct pids members = {};
	struct reading reading;

	array_for_each(process, &all)
		if (actor_has_tag(&process->actor, tag))
			*arena_add(&members) = process->actor.pid;
	source_read(source, &members, PARTS_FOR_CHECK, &reading);
	enrich_for_check(source, &reading.processes, false);
	array_for_each(process, &reading.processes) {
		json_t *findings = json_array();

		diagnose_process(&source->node, process, findings);
		if (still_holds_much(process))
			drop_leaks(sampler, process);
		keep_first(sampler, process, findings);
		json_decref(findings);
		if (process->lock)
			json_put(sampler->skipped, scratch("%d", process->actor.pid),
				 json_string(process->lock->stuck ? "mmap lock stuck" :
								    "mmap lock busy"));
	}
	sampler->rounds += reading.processes.count > 0;
}

void sampler_start(struct sampler *sampler)
{
	*sampler = (struct sampler){ json_object(), json_object(), 0 };
}

json_t *sampler_check(struct sampler *sampler, struct source *source, uint64_t tag)
{
	json_t *all = json_array(), *finding;
	const char *key;

	arena_release();
	source_refresh(source);
	if (source->node.module)
		sample(sampler, source, tag);
	json_object_foreach(sampler->findings, key, finding)
		json_array_append(all, finding);
	return all;
}

void sampler_report(struct sampler *sampler, json_t *findings, json_t *coverage)
{
	const char *key;
	json_t *value;

	json_object_foreach(sampler->findings, key, value)
		json_array_append(findings, value);
	json_object_foreach(sampler->skipped, key, value)
		coverage_unreadable(coverage, (pid_t)strtol(key, NULL, 10),
				    json_string_value(value));
	json_put(coverage, "checks", json_count(sampler->rounds));
	json_decref(sampler->findings);
	json_decref(sampler->skipped);
}
