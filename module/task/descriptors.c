// SPDX-License-Identifier: GPL-2.0
/* Count a failing process's descriptors at its exit, so that open() need not be watched. */
#include <linux/fdtable.h>
#include <linux/fs.h>
#include <linux/sched/signal.h>

#include "task/descriptors.h"

/* A program may close a few descriptors on its way out. */
#define SLACK		8U
#define SAMPLED		64U
/* A larger table would take too long to count in a probe. */
#define MOST_COUNTED	(1UL << 20)

static void count_file(struct vmpin_descriptors *descriptors, const struct file *file)
{
	umode_t mode = file_inode(file)->i_mode;

	if (S_ISSOCK(mode))
		descriptors->sockets++;
	else if (S_ISFIFO(mode))
		descriptors->pipes++;
	else if ((S_ISREG(mode) || S_ISDIR(mode)) && !IS_PRIVATE(file_inode(file)))
		descriptors->files++;
	else
		descriptors->others++;
}

bool vmpin_descriptors_ran_out(struct vmpin_descriptors *descriptors)
{
	unsigned long limit = rlimit(RLIMIT_NOFILE);
	struct files_struct *files = current->files;
	const struct fdtable *table;
	bool ran_out = false;
	unsigned int fd;

	if (!files || limit <= 2 * SLACK || limit > MOST_COUNTED)
		return false;
	*descriptors = (struct vmpin_descriptors){
		.limit = limit, .hard_limit = min_t(unsigned long, rlimit_max(RLIMIT_NOFILE), U32_MAX)
	};
	spin_lock(&files->file_lock);
	table = files_fdtable(files);
	if (table->max_fds >= limit) {
		descriptors->open = bitmap_weight(table->open_fds, limit);
		ran_out = descriptors->open + SLACK >= limit;
	}
	/* An odd step sees both kinds where a loop leaks two descriptors at a time. */
	for (fd = 0; ran_out && fd < limit; fd += DIV_ROUND_UP(limit, SAMPLED) | 1) {
		const struct file *file = rcu_dereference_protected(table->fd[fd],
								    lockdep_is_held(&files->file_lock));

		if (file)
			count_file(descriptors, file);
	}
	spin_unlock(&files->file_lock);
	return ran_out;
}
