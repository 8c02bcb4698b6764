/* SPDX-License-Identifier: GPL-2.0 */
/* Parses one JSON object as it arrives, and builds only the members that were picked. */
#ifndef VMPIN_SOURCE_SAVED_SKIM_H
#define VMPIN_SOURCE_SAVED_SKIM_H

#include <jansson.h>
#include <stdbool.h>

/* A list of these ends with an empty one. For an array, they apply to each element. */
struct pick {
	const char *key;
	const struct pick *inner;	/* NULL for the whole value */
	bool located;			/* its objects get the members SKIM_START and SKIM_END */
};

/* Offsets into the text. No key of the input can look like these, as keys are escaped. */
#define SKIM_START	"\1start"
#define SKIM_END	"\1end"

enum skim_state { SKIM_MORE, SKIM_DONE, SKIM_BAD };

struct skim;

struct skim *skim_open(const struct pick *picks);
/*
 * The text must start with '{'. Line ends count for nothing, even inside a string, because
 * "srun -l" breaks long lines. Adds the bytes that were consumed to @offset.
 */
enum skim_state skim_feed(struct skim *skim, const char *text, size_t length, size_t *offset);
/* Returns what was built. Its strings are escaped. */
json_t *skim_close(struct skim *skim);

/* All of an object that was skimmed before. */
json_t *skim_whole(const char *text, size_t length);

#endif
