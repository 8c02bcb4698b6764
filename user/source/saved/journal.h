/* SPDX-License-Identifier: GPL-2.0 */
/* Takes what "vmpin watch --json" printed back out of what journalctl makes of it. */
#ifndef VMPIN_SOURCE_SAVED_JOURNAL_H
#define VMPIN_SOURCE_SAVED_JOURNAL_H

#include "lib/json.h"
#include "source/saved/lines.h"

/* All zeroes is one of which nothing has been read. */
struct journal {
	json_t *entries;		/* of "-o json", not yet turned into lines */
	size_t next_entry;
	json_t *half_blind;		/* the labels whose watcher has begun to list gaps */
	char *message, *piece;
	bool cut;			/* the last line had no label, and journald had cut it */
};

/* What a line tells that is no answer. */
struct journal_news {
	json_t *answer;			/* a new one that says the same, or NULL */
	const char *problem;		/* or NULL */
};

/*
 * Takes the journal's prefix off @line, and empties one that another program wrote or that is news.
 * Any other line stays as it is. @line is good until the next call.
 */
struct journal_news journal_unwrap(struct journal *journal, struct line *line);
/* Keeps @object for journal_next() if it is an entry of "-o json". */
bool journal_keep_entry(struct journal *journal, json_t *object);
/* Gives the next such entry as a line for journal_unwrap(). False if there is none. */
bool journal_next(struct journal *journal, struct line *line);
void journal_free(struct journal *journal);

#endif
