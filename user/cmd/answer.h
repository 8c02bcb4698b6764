/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands share: opening a source, choosing processes, and giving the answer. */
#ifndef VMPIN_CMD_ANSWER_H
#define VMPIN_CMD_ANSWER_H

#include "cmd/command.h"
#include "diagnose/coverage.h"
#include "source/source.h"

/* @needing names what only the module can do, or is NULL if procfs will serve. */
void answer_open_source(struct source *source, const struct options *options, const char *needing);

/* With the schema, host, source, time and a coverage. */
json_t *answer_new(struct source *source, unsigned int scope, uint64_t since);
json_t *answer_coverage(const json_t *answer);
/* The findings, an empty array at first. */
json_t *answer_findings(json_t *answer);
/* Lists the actor under "jobs" if it is a rank. */
void answer_add_rank(json_t *answer, const struct actor *actor);
/* Takes over @stacks, and adds the findings that come from comparing ranks. */
void answer_add_stacks(json_t *answer, json_t *stacks);
/* Their stacks must be unwound. */
void answer_add_history(json_t *answer, const struct node *node, const struct actor *actor,
			const struct histories *histories);
/* Makes every job.killed one to be told without -v. */
void answer_tell_kills(json_t *answer);
/* Call it once, before printing. */
void answer_finish(json_t *answer);

/* Prints an answer with findings, and returns its exit status. Takes over @answer. */
int answer_print(json_t *answer, const struct options *options, bool dated);
/* The same for one whose rows are in @table. */
int answer_print_table(json_t *answer, struct table *table, const struct options *options);
int answer_status(const json_t *answer, enum severity fail_on);

pid_t answer_parse_pid(const char *argument);
/* By --job, --user and --node. */
bool answer_selects(const struct options *options, const struct actor *actor);

/* Reads the processes that the arguments name, or with none all that the reader may see. */
void answer_read(struct source *source, char *const *arguments, int count, unsigned int parts,
		 struct reading *reading);
/* Puts what could not be read in the coverage. Fails if some were @named and none was read. */
void answer_note_skipped(const struct source *source, json_t *answer,
			 const struct reading *reading, bool named);
/* Drops those that answer_selects() does not. Fails if none of a job is left, unless it may. */
void answer_keep_selected(struct processes *processes, const struct options *options, bool may_be_none);
/* For a command about one process, which cannot answer while its lock is taken. */
void answer_require_unlocked(const struct process *process);

/* Those that the options select, by who pinned or who keeps them; or with @tag, those of that job. */
struct orphans answer_read_orphans(struct source *source, json_t *answer, const struct options *options,
				   uint64_t tag);
/* Adds a finding for each of those, and returns how many. */
size_t answer_add_orphans(struct source *source, json_t *answer, const struct options *options,
			  uint64_t tag);

#endif
