/* SPDX-License-Identifier: GPL-2.0 */
/* What an answer could not see. "Nothing found" means little without it. */
#ifndef VMPIN_DIAGNOSE_COVERAGE_H
#define VMPIN_DIAGNOSE_COVERAGE_H

#include "lib/json.h"
#include "model/event.h"

enum coverage_scope {
	COVERS_NOTHING	= 0,		/* the answer rests on no probe */
	COVERS_EVENTS	= 1 << 0,
	COVERS_PINS	= 1 << 1,
	COVERS_THREADS	= 1 << 2,	/* which ptrace can show too */
};

/* Starts with the probes that are off, and what was lost from @since on. */
json_t *coverage_new(const struct node *node, unsigned int scope, uint64_t since);

/* Something that may hide a failure. It makes the answer incomplete. */
void coverage_gap(json_t *coverage, const char *format, ...) PRINTF_LIKE(2, 3);
/* A limit that every such answer has. */
void coverage_note(json_t *coverage, const char *format, ...) PRINTF_LIKE(2, 3);

void coverage_unreadable(json_t *coverage, pid_t pid, const char *reason);
/* Its lock if that was taken, and the pins that the ledger may lack. */
void coverage_threads(json_t *coverage, const struct threads *threads);
void coverage_process(json_t *coverage, const struct process *process, uint64_t page_size);
/* What the kernel counts as pinned, and nothing that vmpin can see accounts for. */
void coverage_node_pins(json_t *coverage, uint64_t unexplained);
/* The reader's own processes whose failures it may not see; only @pid, unless 0. True if any. */
bool coverage_withheld(json_t *coverage, const struct events *events, pid_t pid);
/* How the gap begins in an answer with no trace of the job asked about. A scratch string. */
const char *coverage_no_trace(const char *job);
/* Turns the lists of pids into sentences. */
void coverage_finish(json_t *coverage);

/* Whether a probe that the answer needs is off. */
bool coverage_is_blind(const json_t *coverage);

#endif
