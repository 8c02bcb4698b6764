/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_DEBUGFS_FILES_H
#define _VMPIN_QUERY_DEBUGFS_FILES_H

#include <linux/mutex.h>
#include <linux/sizes.h>

#include "event/recorder.h"
#include "mm/scan.h"
#include "query/reader.h"

/* One open file. Like a netlink dump, it is filled a buffer at a time from the collectors. */
struct vmpin_listing {
	/* Returns 0 at the end, -EMSGSIZE when the buffer is full, or another errno. */
	int (*fill)(struct vmpin_listing *listing);
	struct mutex lock;		/* serialises reads */
	struct vmpin_reader reader;
	struct vmpin_target target;
	int outcome;			/* of the last fill */
	bool started;

	/* All that the file may wait for stuck locks, however many there are. */
	unsigned long timeout;
	pid_t pid;			/* the process that is being listed, or is next */
	struct vmpin_cursor cursor;
	struct vmpin_file_buffer *buffer;
	struct vmpin_scan scan;
	struct vmpin_pin_cursor pin_cursor;
	struct vmpin_event_cursor events;

	size_t read, kept, length;	/* given out, in whole lines, written */
	char text[SZ_32K];
};

__printf(2, 3) void vmpin_listing_printf(struct vmpin_listing *listing, const char *format, ...);
/* Prints a name that a user chose, with every byte outside printable ASCII as \xNN. */
void vmpin_listing_name(struct vmpin_listing *listing, const char *name, bool keep_spaces);
/* -EMSGSIZE if the line did not fit, and is gone. */
int vmpin_listing_end_line(struct vmpin_listing *listing);
/* Prints @heading the first time only. */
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
