// SPDX-License-Identifier: GPL-2.0
/* Waits for flock, POSIX and open file description locks. Each descriptor's fdinfo lists its locks. */
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "source/sysfile.h"
#include "source/waits/follow.h"

struct file_lock {
	bool is_flock, is_posix, is_exclusive;
	uint64_t first, last;
};

static bool is_flock(const struct following *wait)
{
	return same_text(wait->call, "flock");
}

static size_t needs(const struct following *wait, uint64_t *address)
{
	*address = wait->arguments[2];
	return !is_flock(wait) && ((int)wait->arguments[1] == F_SETLKW || (int)wait->arguments[1] == F_OFD_SETLKW) ?
	       sizeof(struct flock) : 0;
}

/* A range that does not count from the file's start is taken for the whole file. */
static struct file_lock wanted_by(const struct following *wait)
{
	struct file_lock lock = { .is_flock = is_flock(wait), .last = UINT64_MAX };
	const struct flock *request = wait->memory.data;

	lock.is_exclusive = lock.is_flock ? wait->arguments[1] & LOCK_EX : request->l_type == F_WRLCK;
	lock.is_posix = !lock.is_flock && (int)wait->arguments[1] == F_SETLKW;
	if (!lock.is_flock && request->l_whence == SEEK_SET && request->l_len >= 0) {
		lock.first = request->l_start;
		lock.last = request->l_len ? lock.first + request->l_len - 1 : UINT64_MAX;
	}
	return lock;
}

/* The line reads as "1: POSIX  ADVISORY  WRITE 812 08:01:1234 0 EOF". */
static struct file_lock parse_lock(struct span line)
{
	struct span words[8];
	struct maybe last;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = span_take_word(&line);
	last = span_number(words[7], 10);
	return (struct file_lock){
		span_is(words[1], "FLOCK"), span_is(words[1], "POSIX"), span_is(words[3], "WRITE"),
		span_number(words[6], 10).value, last.known ? last.value : UINT64_MAX
	};
}

static bool blocks(const struct descriptor *held, const struct file_lock *wanted, bool is_own)
{
	struct span info = sysfile_read("/proc/%d/fdinfo/%d", held->process->pid, held->fd);

	while (info.length) {
		struct span line = span_take(&info, '\n');
		struct file_lock lock;

		if (!span_skip(&line, "lock:"))
			continue;
		lock = parse_lock(line);
		if (lock.is_flock == wanted->is_flock && (lock.is_exclusive || wanted->is_exclusive) &&
		    lock.first <= wanted->last && wanted->first <= lock.last &&
		    !(is_own && lock.is_posix && wanted->is_posix))
			return true;
	}
	return false;
}

static bool follow(struct following *wait)
{
	const char *file = following_link(wait, (int)wait->arguments[0]);
	struct file_lock wanted;

	if (!file || (!is_flock(wait) && wait->memory.size < sizeof(struct flock)))
		return false;
	wanted = wanted_by(wait);
	wait->target.kind = TARGET_FILE_LOCK;
	wait->target.file = file;
	wait->target.name = scratch("the lock on %s", file);
	array_for_each(held, node_view_holders(wait->view, file)) {
		if (blocks(held, &wanted, held->process->pid == wait->process->actor.pid)) {
			target_add_holder(&wait->target, held->process->pid, held->fd, held->process->comm);
			wait->target.is_open |= node_view_has_hidden_heir(wait->view, held->process);
		}
	}
	wait->target.is_open |= !wait->target.holders.count;
	return true;
}

const struct follower follow_file_lock = { NAMES("flock", "fcntl"), needs, follow };
