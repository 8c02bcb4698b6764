/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_DEBUGFS_FILES_H
#define _VMPIN_QUERY_DEBUGFS_FILES_H

#include <linux/mutex.h>
#include <linux/sizes.h>

#include "event/recorder.h"
#include "mm/scan.h"
#include "query/reader.h"

/* A listing is one open file. Like a netlink dump, it is filled one buffer at a time. */
struct vmpin_listing {
	/* Return 0 at the end, -EMSGSIZE when the buffer is full, or another errno. */
	int (*fill)(struct vmpin_listing *listing);
	struct mutex lock;		/* serialises reads */
	struct vmpin_reader reader;
	struct vmpin_target target;
	int outcome;			/* the result of the last fill */
	bool started;

	/* The file waits this many jiffies for stuck locks, however many locks there are. */
	unsigned long timeout;
	pid_t pid;			/* the process that is being listed, or is next */
	struct vmpin_cursor cursor;
	struct vmpin_file_buffer *buffer;
	struct vmpin_scan scan;
	struct vmpin_pin_cursor pin_cursor;
	struct vmpin_event_cursor events;

	size_t read, kept, length;	/* bytes given out, in whole lines, and written */
	char text[SZ_32K];
};

__printf(2, 3) void vmpin_listing_printf(struct vmpin_listing *listing, const char *format, ...);
/* Print a name that a user chose, with every byte outside printable ASCII as \xNN. */
void vmpin_listing_name(struct vmpin_listing *listing, const char *name, bool keep_spaces);
/* If the line did not fit, drop the line and return -EMSGSIZE. */
int vmpin_listing_end_line(struct vmpin_listing *listing);
/* Print @heading, but only in the first buffer. */
void vmpin_listing_heading(struct vmpin_listing *listing, const char *heading);

/* node.c */
int vmpin_list_status(struct vmpin_listing *listing);
int vmpin_list_processes(struct vmpin_listing *listing);
int vmpin_list_pins(struct vmpin_listing *listing);
int vmpin_list_events(struct vmpin_listing *listing);

/* target.c */
int vmpin_list_maps(struct vmpin_listing *listing);
int vmpin_list_pinned(struct vmpin_listing *listing);

void vmpin_debugfs_init(void);
void vmpin_debugfs_uninit(void);

#endif
