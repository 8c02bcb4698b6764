/* SPDX-License-Identifier: GPL-2.0 */
/* Finds where one JSON object ends as its lines arrive, and then has jansson parse it. */
#ifndef VMPIN_SOURCE_SAVED_OBJECT_H
#define VMPIN_SOURCE_SAVED_OBJECT_H

#include "lib/json.h"
#include "lib/util.h"

#define SAVED_DEPTH 64

enum object_state { OBJECT_OPEN, OBJECT_CLOSED, OBJECT_BAD, OBJECT_TOO_DEEP };

struct bulk {
	size_t start, end;
};

/* All zeroes is one of which nothing has been read. */
struct object {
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
enum object_state object_scan(struct object *object, const char *text, size_t length);
/*
 * Parses a closed object, and escapes its strings. Returns NULL if it is not valid. Most of a
 * finding is needed of only one rank in thousands, and is left for object_parse_details().
 */
json_t *object_parse(const struct object *object, const char *text);
/* Gives a finding its "evidence" and "explanation". Returns false if one is not valid. */
bool object_parse_details(json_t *finding);
void object_reset(struct object *object);

#endif
