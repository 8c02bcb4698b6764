/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_HISTORY_H
#define _VMPIN_LEDGER_HISTORY_H

#include <linux/fs.h>

#include "ledger/site.h"
#include "ledger/space.h"

#define VMPIN_MAX_HISTORIES 256

/* A history tells what one stack has pinned through one open file. Sizes are in pages. */
struct vmpin_history {
	const struct vmpin_site *site;
	unsigned long file;		/* the open file's key, or 0 */
	u64 pins, held, peak, made, pinned;
	u64 at_peak, peaks_seen;	/* pages at the process's peak, and the peak's number */
	u32 calls;			/* a digest of the site's calls; 0 if not known yet */
	u32 second;			/* @line is filled up to this second */
	bool mixed;			/* sums all the stacks that found no room */
	struct vmpin_line line;
};

/* The histories of one space, or a counted copy of some of them. */
struct vmpin_histories {
	u64 time;			/* when the copy was made */
	u64 held, peak, peaks;		/* sums of all items; @peaks counts new peaks */
	unsigned int count;
	struct vmpin_history *items[];
};

/* A pin can outlive its file, whose address is then reused, so mix in the private data. */
static inline unsigned long vmpin_history_file_key(const struct file *file)
{
	return (unsigned long)file ^ rol64((unsigned long)READ_ONCE(file->private_data), 32);
}

/* Call both under the space's lock. Return the number of the new pin's history, or -ENOMEM. */
int vmpin_history_begin_pin(struct vmpin_space *space, struct vmpin_pool *pool,
			    const struct vmpin_site *site, unsigned long file);
void vmpin_history_count(struct vmpin_space *space, unsigned int number, long pins, long pages);

/* Copy the @most histories that hold most, or with @at_peak peaked highest. May return NULL. */
const struct vmpin_histories *vmpin_history_copy(struct vmpin_space *space, struct vmpin_pool *pool,
						 unsigned int most, bool at_peak);
/* List the keys of the files through which the space's pins were made, and return their number. */
unsigned int vmpin_history_files(struct vmpin_space *space, unsigned long *files, unsigned int room);
/* Return the key of the open file through which the current system call pins, or 0. */
unsigned long vmpin_history_current_file(void);

#endif
