// SPDX-License-Identifier: GPL-2.0
/* Look at a process's descriptors at its end, so that open() and pipe() need not be watched. */
#include <linux/fdtable.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/pipe_fs_i.h>
#include <linux/sched/signal.h>

#include "task/descriptors.h"

/* A program may close a few descriptors on its way out. */
#define SLACK		8U
#define SAMPLED		64U
/* A larger table would take too long to count in a probe. */
#define MOST_COUNTED	(1UL << 20)
#define SEARCHED_FOR_PIPES	1024U

static struct file *file_at(struct files_struct *files, unsigned int fd)
{
	return rcu_dereference_protected(files_fdtable(files)->fd[fd], lockdep_is_held(&files->file_lock));
}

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
		/*
		 * Python sets this bit for each file, and close() leaves the bit as it is. A forked child
		 * may have set all the bits with close_range(), for an exec that then failed.
		 */
		descriptors->were_closed = !ran_out && !(current->group_leader->flags & PF_FORKNOEXEC) &&
					   find_next_zero_bit(table->close_on_exec, limit, limit - SLACK) >= limit;
	}
	/* An odd step sees both kinds where a loop leaks two descriptors at a time. */
	for (fd = 0; ran_out && fd < limit; fd += DIV_ROUND_UP(limit, SAMPLED) | 1) {
		const struct file *file = file_at(files, fd);

		if (file)
			count_file(descriptors, file);
	}
	spin_unlock(&files->file_lock);
	return ran_out || descriptors->were_closed;
}

static bool is_pipe_end(const struct file *file)
{
	return file && file_inode(file)->i_sb->s_magic == PIPEFS_MAGIC &&
	       !(file->f_mode & FMODE_READ) != !(file->f_mode & FMODE_WRITE);
}

/* A fork or a dup shares the file. An end that was opened again through /proc has several files. */
static u32 count_descriptors_of_end(struct file *file)
{
	const struct pipe_inode_info *pipe = file->private_data;
	unsigned int files = file->f_mode & FMODE_WRITE ? READ_ONCE(pipe->writers) : READ_ONCE(pipe->readers);

	return files == 1 ? file_count(file) : 0;
}

unsigned int vmpin_descriptors_list_pipes(struct vmpin_pipe_end ends[VMPIN_MAX_PIPE_ENDS])
{
	struct files_struct *files = current->files;
	const struct fdtable *table;
	unsigned int fd, count = 0;

	if (!files)
		return 0;
	spin_lock(&files->file_lock);
	table = files_fdtable(files);
	for_each_set_bit(fd, table->open_fds, min(table->max_fds, SEARCHED_FOR_PIPES)) {
		struct file *file = file_at(files, fd);

		if (!is_pipe_end(file))
			continue;
		ends[count] = (struct vmpin_pipe_end){
			fd, file_inode(file)->i_ino, READ_ONCE(file->f_flags) & (O_ACCMODE | O_NONBLOCK),
			count_descriptors_of_end(file)
		};
		if (++count == VMPIN_MAX_PIPE_ENDS)
			break;
	}
	spin_unlock(&files->file_lock);
	return count;
}
