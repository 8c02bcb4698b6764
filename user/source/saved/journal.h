/* SPDX-License-Identifier: GPL-2.0 */
/* Recovers the output of "vmpin watch --json" from the output of journalctl. */
#ifndef VMPIN_SOURCE_SAVED_JOURNAL_H
#define VMPIN_SOURCE_SAVED_JOURNAL_H

#include "lib/json.h"
#include "source/saved/lines.h"

/* Zero this struct before the first line. */
struct journal {
	json_t *incomplete;		/* the set of hosts whose watcher has listed gaps */
	char *message, *piece;
	bool cut;			/* the last line had no label, and journald had cut it */
};

/* Holds what a status line of the watcher or of journald means for the report. */
struct journal_status {
	json_t *answer;			/* a new answer with only coverage, or NULL */
	const char *problem;		/* or NULL */
};

/*
 * Removes the journal's prefix from @line. Empties a status line, and a line that another program
 * wrote. @line is valid until the next call.
 */
struct journal_status journal_unwrap(struct journal *journal, struct line *line);
/* Converts an entry of "journalctl -o json" to a line for journal_unwrap(). */
void journal_entry_line(struct journal *journal, const json_t *entry, struct line *line);
void journal_free(struct journal *journal);

#endif
