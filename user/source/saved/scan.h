/* SPDX-License-Identifier: GPL-2.0 */
/* Finds where one JSON object ends as its lines arrive, and then has jansson parse it. */
#ifndef VMPIN_SOURCE_SAVED_SCAN_H
#define VMPIN_SOURCE_SAVED_SCAN_H

#include "lib/json.h"
#include "lib/util.h"

#define SAVED_DEPTH 64

enum scan_state { SCAN_OPEN, SCAN_CLOSED, SCAN_BAD, SCAN_TOO_DEEP };

struct bulk {
	size_t start, end;
};

/* All zeroes is one of which nothing has been read. */
struct scan {
	size_t length;			/* read so far */
	uint64_t arrays;		/* a bit for each open level, the innermost lowest */
	unsigned int depth, bulk_depth;
	char last;			/* outside strings, and not a space */
	bool in_string, escaped, after_bulky_key;
	ARRAY(struct bulk) bulks;
};

/*
 * Reads on in @text, which starts with the object's brace. Line ends count for nothing, even
 * inside a string, because "srun -l" breaks long lines.
 */
enum scan_state scan_text(struct scan *scan, const char *text, size_t length);
/*
 * Parses a closed object, and escapes its strings. Returns NULL if it is not valid. Most of a
 * finding is needed of only one rank in thousands, and is left for scan_parse_details().
 */
json_t *scan_parse(const struct scan *scan, const char *text);
/* Gives a finding its "evidence" and "explanation". Returns false if one is not valid. */
bool scan_parse_details(json_t *finding);
void scan_reset(struct scan *scan);

#endif
