/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds where a JSON object ends as its lines arrive, and then has Jansson parse the object.
 * The details of a finding, "evidence" and "explanation", are most of its text and are needed for
 * one rank in thousands. They stay unparsed until then, which makes "report" five times as fast.
 */
#ifndef VMPIN_SOURCE_SAVED_SCAN_H
#define VMPIN_SOURCE_SAVED_SCAN_H

#include "lib/json.h"
#include "lib/util.h"

#define SAVED_DEPTH 64

enum scan_state { SCAN_OPEN, SCAN_CLOSED, SCAN_BAD, SCAN_TOO_DEEP };

struct detail {
	size_t start, end;
};

/* Zero this struct before the first line of an object. */
struct scan {
	size_t length;			/* the bytes read so far */
	uint64_t arrays;		/* a bit for each open level, innermost first: 1 for "[" */
	unsigned int depth, detail_depth;
	char last;			/* the last non-space character outside strings */
	bool in_string, escaped, after_detail_key;
	ARRAY(struct detail) details;
};

/*
 * Continues the scan of @text, which starts with the object's brace. Newlines are ignored even
 * inside a string, because "srun -l" splits long lines.
 */
enum scan_state scan_text(struct scan *scan, const char *text, size_t length);
/* Parses a closed object without its details, and escapes its strings. Returns NULL if invalid. */
json_t *scan_parse(const struct scan *scan, const char *text);
/* Parses the details of a finding in place. Returns false if they are not valid JSON. */
bool scan_parse_details(json_t *finding);
void scan_reset(struct scan *scan);

#endif
