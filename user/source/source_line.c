// SPDX-License-Identifier: GPL-2.0
#include "source/source_line.h"

#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "lib/arena.h"
#include "lib/child.h"

#define PATIENCE_NS	NSEC_PER_SEC
#define LARGEST_FILE	(16 << 20)
#define LONGEST_LINE	200
#define NO_GROUP	65534

struct errand {
	const struct actor *actor;
	const struct frame *frame;
};

/* The file's name is the user's to choose, so root reads it as the user and inside the user's root. */
static bool become_owner(uid_t uid)
{
	return geteuid() || (!chroot(".") && !setgroups(0, NULL) &&
			     !setresgid(NO_GROUP, NO_GROUP, NO_GROUP) && !setresuid(uid, uid, uid));
}

static bool is_unchanged(const struct stat *file, const struct actor *actor)
{
	struct timespec up;

	clock_gettime(CLOCK_BOOTTIME, &up);
	return file->st_mtime <= time(NULL) - up.tv_sec + (time_t)(actor->start_time / NSEC_PER_SEC) + 1;
}

static void read_in_child(const void *context)
{
	const struct errand *errand = context;
	const char *path = errand->frame->file + strspn(errand->frame->file, "/");
	struct stat status;
	char *line = NULL;
	size_t size = 0;
	FILE *file;

	if (chdir(scratch("/proc/%d/root", errand->actor->pid)) || !become_owner(errand->actor->uid) ||
	    stat(path, &status) || !S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE ||
	    !is_unchanged(&status, errand->actor))
		return;
	file = fopen(path, "re");
	for (uint32_t number = 1; file && getline(&line, &size, file) > 0; number++) {
		const char *text = line + strspn(line, " \t");

		if (number == errand->frame->line)
			child_send(PARENT_SOCKET, text, min64(strcspn(text, "\r\n"), LONGEST_LINE));
	}
	free(line);
}

const char *source_line_of(const struct actor *actor, const struct frame *frame)
{
	const char *line = NULL;
	struct child reader;
	char *reply = NULL;
	ssize_t size;

	if (!frame || !starts_with(frame->file, "/") ||
	    !child_start(&reader, read_in_child, &(struct errand){ actor, frame }))
		return NULL;
	size = child_receive(reader.socket, monotonic_ns() + PATIENCE_NS, (void **)&reply);
	if (size > 0)
		line = arena_strndup(reply, size);
	child_stop(&reader, size == -ETIMEDOUT);
	free(reply);
	return line;
}
