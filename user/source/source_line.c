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
#include "lib/json.h"

#define PATIENCE_NS	NSEC_PER_SEC
#define LARGEST_FILE	(16 << 20)
#define LONGEST_LINE	160
#define MOST_LINES	64
#define NO_GROUP	65534

struct errand {
	const struct image *image;
	const struct frame *frame;
};

/* The file's name is the user's to choose, so root reads it as the user and inside the user's root. */
static bool become_owner(uid_t uid)
{
	return geteuid() || !uid || (!chroot(".") && !setgroups(0, NULL) &&
				     !setresgid(NO_GROUP, NO_GROUP, NO_GROUP) && !setresuid(uid, uid, uid));
}

/* Returns the time after which a change to the source is not in the process; or 0. */
static time_t time_of_program(const struct errand *errand)
{
	const struct mapping *code = mappings_find(&errand->image->code, errand->frame->address);
	struct stat program;
	struct timespec up;

	clock_gettime(CLOCK_BOOTTIME, &up);
	if (errand->frame->python)
		return errand->image->start_time ?
		       time(NULL) - up.tv_sec + (time_t)(errand->image->start_time / NSEC_PER_SEC) + 1 : 0;
	if (code && code->inode && code->file_mtime.known)
		return (time_t)code->file_mtime.value;
	return errand->frame->object && !stat(errand->frame->object + 1, &program) ? program.st_mtime : 0;
}

static void read_in_child(const void *context)
{
	const struct errand *errand = context;
	const char *path = errand->frame->file + strspn(errand->frame->file, "/");
	struct stat status;
	char *line = NULL;
	size_t size = 0;
	FILE *file;

	if ((chdir(scratch("/proc/%d/root", errand->image->pid)) && chdir("/")) || !become_owner(errand->image->uid) ||
	    stat(path, &status) || !S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE ||
	    status.st_mtime > time_of_program(errand))
		return;
	file = fopen(path, "re");
	for (uint32_t number = 1; file && number <= errand->frame->line && getline(&line, &size, file) > 0; number++) {
		const char *text = line + strspn(line, " \t");

		if (number == errand->frame->line)
			child_send(PARENT_SOCKET, text, min64(strcspn(text, "\r\n"), LONGEST_LINE));
	}
	free(line);
}

static json_t *read_line(const struct errand *errand, bool *stuck)
{
	const struct frame *frame = errand->frame;
	json_t *line = json_null();
	struct child reader;
	char *reply = NULL;
	ssize_t size;

	if (!child_start(&reader, read_in_child, errand))
		return line;
	size = child_receive(reader.socket, monotonic_ns() + PATIENCE_NS, (void **)&reply);
	for (ssize_t i = 0; i < size; i++)
		reply[i] = reply[i] == '\t' ? (char)' ' : reply[i];
	if (size > 0)
		line = json_text(scratch("%s:%u: %.*s", base_name(frame->file), frame->line, (int)size, reply));
	*stuck = size == -ETIMEDOUT;
	child_stop(&reader, *stuck);
	free(reply);
	return line;
}

/* Ranks share their lines, so each is read once. A file system that has not answered is left alone. */
void source_line_read(struct site *site)
{
	const struct frame *frame = site ? stack_application_frame(&site->stack) : NULL;
	static uint64_t forgotten;
	static json_t *lines;
	static bool stuck;
	const char *key;

	if (!frame || !site->image || !frame->line || !starts_with(frame->file, "/") ||
	    frame_is_scaffolding(&site->stack, frame))
		return;
	if (!lines || monotonic_ns() > forgotten + 60 * PATIENCE_NS) {
		json_decref(lines);
		lines = json_object();
		forgotten = monotonic_ns();
		stuck = false;
	}
	key = scratch("%u %s %u %s", site->image->uid, frame->build_id ?: "", frame->line, frame->file);
	if (!json_object_get(lines, key) && !stuck && json_object_size(lines) < MOST_LINES)
		json_object_set_new_nocheck(lines, key, read_line(&(struct errand){ site->image, frame }, &stuck));
	site->stack.source = arena_strdup(json_get_text(lines, key));
}
