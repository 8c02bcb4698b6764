/* SPDX-License-Identifier: GPL-2.0 */
/* A diagram of who waits for whom, as the boxes and arrows that diagram.js draws. */
#ifndef VMPIN_OUTPUT_HTML_DIAGRAM_H
#define VMPIN_OUTPUT_HTML_DIAGRAM_H

#include "lib/json.h"

/* Some ranks, a process or a thread. Only the name is required. */
struct box {
	const char *name, *where;
	const char *blame;		/* "culprit" or "suspect" */
	size_t ranks;
	struct maybe rank;		/* the one that a click on the box chooses */
};

/* An arrow without a target is a wait whose peer is not known. */
struct arrow {
	size_t from;
	struct maybe to;
	const char *call, *detail;
	bool inferred;			/* the finding names the target, and the call does not */
};

json_t *diagram_new(void);
/* Returns the index of the box, by which arrows refer to it. */
size_t diagram_add_box(json_t *diagram, const struct box *box);
void diagram_add_arrow(json_t *diagram, const struct arrow *arrow);

#endif
