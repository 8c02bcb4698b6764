/* SPDX-License-Identifier: GPL-2.0 */
/* /proc/PID/mountinfo */
#ifndef VMPIN_SOURCE_PARSE_MOUNTINFO_H
#define VMPIN_SOURCE_PARSE_MOUNTINFO_H

#include "source/parse/span.h"

/* The spans lie within the text. */
struct mount_entry {
	uint64_t id, major, minor;
	struct span root, point, type, source;	/* escaped: see mountinfo_unescape() */
	struct span options;			/* the file system's */
};

/* Takes the next well-formed line from any bytes. False when there is none. */
bool parse_mountinfo(struct span *text, struct mount_entry *entry);
/* In the arena. */
char *mountinfo_unescape(struct span field);

#endif
