/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands share: opening a source, choosing processes, and giving the answer. */
#ifndef VMPIN_CMD_ANSWER_H
#define VMPIN_CMD_ANSWER_H

#include "cmd/command.h"
#include "diagnose/coverage.h"
#include "job/job.h"
#include "source/source.h"

#define NO_PROCESS_OF_JOB "no process of job "

/* @needing names what only the module can do, or is NULL if procfs will serve. */
void answer_open_source(struct source *source, const struct options *options, const char *needing);

/* Returns an answer that has the schema, host, source, time and coverage. */
json_t *answer_new(struct source *source, unsigned int scope, uint64_t since);
json_t *answer_coverage(const json_t *answer);
/* Returns the answer's findings, and adds an empty array if there is none yet. */
json_t *answer_findings(json_t *answer);
/* Adds the last stacks of the wanted kills to @jobs. */
void answer_add_kills(struct jobs *jobs, const struct node *node, const struct events *events);
/* The histories' stacks must have been unwound. */
void answer_add_history(json_t *answer, const struct node *node, const struct actor *actor,
			const struct histories *histories);
/* Marks every job.killed finding as notable, so that it is printed without -v. */
void answer_tell_kills(json_t *answer);
/* Runs the rules for jobs, and adds the jobs to the answer. Call once, before printing. */
void answer_finish(json_t *answer, struct jobs *jobs);

/* Finishes and prints an answer, and returns its exit status. Frees @answer and @jobs. */
int answer_print(json_t *answer, struct jobs *jobs, const struct options *options, bool dated);
/* Prints an answer whose rows are in @table, and returns its exit status. */
int answer_print_table(json_t *answer, struct table *table, const struct options *options);
int answer_status(const json_t *answer, enum severity fail_on);

pid_t answer_parse_pid(const char *argument);
/* Whether the actor passes --job, --user and --node. */
bool answer_selects(const struct options *options, const struct actor *actor);

/* Reads the processes that the arguments name, or else all that the reader may see. */
void answer_read(struct source *source, char *const *arguments, int count, unsigned int parts,
		 struct reading *reading);
/* Adds the descendants of the processes. Afterwards reading->skipped lists only descendants. */
void answer_read_descendants(struct source *source, unsigned int parts, struct reading *reading);
/* Adds the skipped processes to the coverage. Fails if they were @named and none was read. */
void answer_note_skipped(const struct source *source, json_t *answer,
			 const struct reading *reading, bool named);
/* Adds to the coverage the processes that ptrace could not read. */
void answer_note_untraced(const struct source *source, json_t *answer, const struct reading *reading);
/* Keeps the selected processes. Fails if --job leaves none, unless @may_be_none. */
void answer_keep_selected(struct processes *processes, const struct options *options, bool may_be_none);
/* Fails if the process's mmap lock is taken. */
void answer_require_unlocked(const struct process *process);

/* Reads the orphans whose maker or holder is selected. A @tag keeps only the orphans of its job. */
struct orphans answer_read_orphans(struct source *source, json_t *answer, const struct options *options,
				   uint64_t tag);
/* Adds findings for the orphans of answer_read_orphans(), and returns the number of orphans. */
size_t answer_add_orphans(struct source *source, json_t *answer, const struct options *options,
			  uint64_t tag);

#endif
