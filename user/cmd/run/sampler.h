/* SPDX-License-Identifier: GPL-2.0 */
/* run --check: examines the job's processes while they run. */
#ifndef VMPIN_CMD_RUN_SAMPLER_H
#define VMPIN_CMD_RUN_SAMPLER_H

#include "lib/json.h"
#include "source/source.h"

struct sampler {
	json_t *findings;		/* by process, severity and signature */
	json_t *skipped;		/* reasons, by pid */
	uint64_t rounds;
};

void sampler_start(struct sampler *sampler);
/* Releases the arena, checks once, and returns a new array of all findings so far. */
json_t *sampler_check(struct sampler *sampler, struct source *source, uint64_t tag);
/* Moves the results into an answer. */
void sampler_report(struct sampler *sampler, json_t *findings, json_t *coverage);

#endif
