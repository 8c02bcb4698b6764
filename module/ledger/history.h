/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_HISTORY_H
#define _VMPIN_LEDGER_HISTORY_H

#include <linux/fs.h>

#include "ledger/site.h"
#include "ledger/space.h"

#define VMPIN_MAX_HISTORIES 256

/* What one stack has pinned through one open file. Sizes are pages. */
struct vmpin_history {
	const struct vmpin_site *site;
	unsigned long file;		/* its key, or 0 */
	u64 pins, held, peak, made, pinned;
	u64 at_peak, peaks_seen;	/* what it held at the process's peak, and which peak that was */
	u32 calls;			/* a digest of the site's; 0 if they are not known yet */
	u32 second;			/* up to which @line is filled */
	bool mixed;			/* it stands for all that found no room */
	struct vmpin_line line;
};

/* A space's own, or a counted copy of some of them. */
struct vmpin_histories {
	u64 time;			/* of the copy */
	u64 held, peak, peaks;		/* of all together, and how often that has risen to a new one */
	unsigned int count;
	struct vmpin_history *items[];
};

/* A driver can keep a pin past the close, and the file's address is then soon another's. */
static inline unsigned long vmpin_history_file_key(const struct file *file)
{
	return (unsigned long)file ^ rol64((unsigned long)READ_ONCE(file->private_data), 32);
}

/* These two are under the space's lock. Returns the number of the new pin's history, or -ENOMEM. */
int vmpin_history_begin_pin(struct vmpin_space *space, struct vmpin_pool *pool,
			    const struct vmpin_site *site, unsigned long file);
void vmpin_history_count(struct vmpin_space *space, unsigned int number, long pins, long pages);

/* The @most that hold most, or that did @at_peak. NULL if there are none, or without memory. */
const struct vmpin_histories *vmpin_history_copy(struct vmpin_space *space, struct vmpin_pool *pool,
						 unsigned int most, bool at_peak);
/* Lists the files through which its present pins were made, and returns how many. */
unsigned int vmpin_history_files(struct vmpin_space *space, unsigned long *files, unsigned int room);
/* Returns the key of the open file through which the current system call pins, or 0. */
unsigned long vmpin_history_current_file(void);

#endif
