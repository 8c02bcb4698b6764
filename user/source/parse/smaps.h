/* SPDX-License-Identifier: GPL-2.0 */
/* Parses /proc/PID/smaps in chunks, since the file can have tens of megabytes. */
#ifndef VMPIN_SOURCE_PARSE_SMAPS_H
#define VMPIN_SOURCE_PARSE_SMAPS_H

#include "model/mapping.h"
#include "source/parse/span.h"

/* Zero this struct before the first chunk. */
struct smaps {
	struct mappings maps;		/* in the arena; sorted and disjoint */
	bool changed;			/* a mapping grew during the read, and was listed again */
	bool in_mapping;		/* the next lines describe the last entry of @maps */
	uint64_t page_size;
};

/* Parses the complete lines of @text, which may hold any bytes. Returns their length in bytes. */
size_t parse_smaps(struct span text, struct smaps *smaps);

#endif
