/* SPDX-License-Identifier: GPL-2.0 */
/* The coverage lists what an answer could not see, and so qualifies "nothing found". */
#ifndef VMPIN_DIAGNOSE_COVERAGE_H
#define VMPIN_DIAGNOSE_COVERAGE_H

#include "lib/json.h"
#include "model/event.h"
#include "model/hosts.h"

/* Nearly every answer of "why" has this note, so text shows it only with -v. */
#define COVERAGE_ROUTINE_NOTE "refusals by seccomp, or by the mode of a /proc file, are recorded only while " \
			      "'vmpin run' or 'vmpin watch' listens"

enum coverage_scope {
	COVERS_NOTHING	= 0,		/* the answer rests on no probe */
	COVERS_EVENTS	= 1 << 0,
	COVERS_PINS	= 1 << 1,
	COVERS_THREADS	= 1 << 2,	/* ptrace can show threads too */
};

/* Returns a new coverage, which lists the probes that are off and the losses from @since on. */
json_t *coverage_new(const struct node *node, unsigned int scope, uint64_t since);

/* Adds a gap, which may hide a failure and so makes the answer incomplete. */
void coverage_gap(json_t *coverage, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds a note about a limit that every answer of this kind has. */
void coverage_note(json_t *coverage, const char *format, ...) PRINTF_LIKE(2, 3);

void coverage_unreadable(json_t *coverage, pid_t pid, const char *reason);
/* Adds a note if the calls that the threads sleep in were withheld from the reader. */
void coverage_threads(json_t *coverage, const struct threads *threads);
/* Records whether the process was hidden or locked, and whether the ledger may lack its pins. */
void coverage_process(json_t *coverage, const struct process *process, uint64_t page_size);
/* Adds a gap for the bytes that the kernel counts as pinned and vmpin cannot account for. */
void coverage_node_pins(json_t *coverage, uint64_t unexplained);
/*
 * Adds gaps for the reader's own processes whose failures are hidden, and returns whether there
 * were any. A nonzero @pid selects one process.
 */
bool coverage_withheld(json_t *coverage, const struct events *events, pid_t pid);
/* Returns, as a scratch string, the start of the gap for an answer that has no trace of @job. */
const char *coverage_no_trace(const char *job);
/* Returns, as a scratch string, the gap for nodes that were asked and gave no answer. */
const char *coverage_silence(const struct hosts *nodes);
/* Turns the lists of pids into sentences. */
void coverage_finish(json_t *coverage);

/* Whether a probe that the answer needs is off. */
bool coverage_is_blind(const json_t *coverage);

#endif
