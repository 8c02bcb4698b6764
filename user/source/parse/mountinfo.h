/* SPDX-License-Identifier: GPL-2.0 */
/* Parses /proc/PID/mountinfo. */
#ifndef VMPIN_SOURCE_PARSE_MOUNTINFO_H
#define VMPIN_SOURCE_PARSE_MOUNTINFO_H

#include "source/parse/span.h"

/* The spans point into the parsed text. */
struct mount_entry {
	uint64_t id, major, minor;
	struct span root, point, type, source;	/* escaped: see mountinfo_unescape() */
	struct span options;			/* the superblock's options */
};

/* Consumes the next well-formed line of @text, which may hold any bytes. Returns false if none. */
bool parse_mountinfo(struct span *text, struct mount_entry *entry);
/* Returns a string in the arena. */
char *mountinfo_unescape(struct span field);

#endif
