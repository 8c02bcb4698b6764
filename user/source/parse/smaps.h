/* SPDX-License-Identifier: GPL-2.0 */
/* /proc/PID/smaps, a piece at a time, since it runs to tens of megabytes. */
#ifndef VMPIN_SOURCE_PARSE_SMAPS_H
#define VMPIN_SOURCE_PARSE_SMAPS_H

#include "model/mapping.h"
#include "source/parse/span.h"

/* Starts as all zeroes. */
struct smaps {
	struct mappings maps;		/* in the arena; sorted, and none overlap */
	bool changed;			/* a mapping was listed again, having grown */
	bool in_mapping;		/* the lines that follow describe the last of maps */
	uint64_t page_size;
};

/* Takes any bytes. Parses the whole lines, and returns how many bytes those are. */
size_t parse_smaps(struct span text, struct smaps *smaps);

#endif
