// SPDX-License-Identifier: GPL-2.0
#include "cmd/run/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/complain.h"

#define LONGEST_PART 96

/* A user chooses a job's id, so the id must not select a folder or look like an option. */
static const char *harmless(const char *text)
{
	char part[LONGEST_PART + 1] = {};

	if (!text || !*text)
		return "none";
	for (size_t i = 0; i < LONGEST_PART && text[i]; i++) {
		bool plain = isascii(text[i]) &&
			     (isalnum(text[i]) || (i && strchr("-.@+", text[i])));

		part[i] = plain ? text[i] : (char)'_';
	}
	return scratch("%s", part);
}

char *file_expand(const char *pattern, const char *host, const struct rank *rank)
{
	const char *name = "";

	for (const char *at = pattern; *at; at++) {
		const char *part = scratch("%c", *at);

		switch (*at == '%' ? *++at : '%') {
		case '%':
			break;
		case 'h':
			part = harmless(rank->node ?: host);
			break;
		case 'r':
			part = rank->number.known ? scratch("%d", (int)rank->number.value) : "none";
			break;
		case 'j':
			part = harmless(rank->scheduler_job ?: rank->job);
			break;
		default:
			fail("--output '%s' has an unknown %%%.1s: use %%h, %%r, %%j or %%%%",
			     pattern, at);
		}
		name = scratch("%s%s", name, part);
	}
	return xstrdup(name);
}

static bool is_stream_of_job(const struct stat *file)
{
	struct stat stream;

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (!fstat(fd, &stream) && stream.st_dev == file->st_dev &&
		    stream.st_ino == file->st_ino)
			return true;
	return false;
}

/* Empties the file now and appends later, so that ranks that share the file all get written. */
int file_open(const char *name)
{
	struct stat file;
	int fd;

	if (!strcmp(name, "-"))
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	fd = open(name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
	if (fd < 0 || fstat(fd, &file) || fcntl(fd, F_SETFL, O_APPEND) ||
	    (S_ISREG(file.st_mode) && !is_stream_of_job(&file) && ftruncate(fd, 0))) {
		complain("cannot write '%s' (%s): the answer will go to stderr only", name,
			 strerror(errno));
		if (fd >= 0)
			close(fd);
		return -1;
	}
	return fd;
}

/* The answer goes in one write where the system allows, so that the lines of ranks do not mix. */
static ssize_t write_line(int fd, const json_t *answer)
{
	char *text = json_dumps(answer, JSON_COMPACT);
	size_t size = text ? strlen(text) + 1 : 0, left = size;
	ssize_t written = 0;

	if (text)
		text[size - 1] = '\n';
	for (const char *at = text; left && written >= 0; at += written, left -= written)
		written = write(fd, at, left);
	free(text);
	return size && written >= 0 ? (ssize_t)size : -1;
}

static struct {
	off_t start, end;
} draft;

static bool drop_draft(int fd)
{
	return draft.end <= 0 || lseek(fd, 0, SEEK_END) != draft.end || !ftruncate(fd, draft.start);
}

void file_save_draft(int fd, const json_t *answer)
{
	struct stat file;
	ssize_t size = !fstat(fd, &file) && S_ISREG(file.st_mode) && !is_stream_of_job(&file) && drop_draft(fd) ?
		       write_line(fd, answer) : -1;

	if (size < 0)
		return;
	draft.end = lseek(fd, 0, SEEK_CUR);
	draft.start = draft.end - size;
}

bool file_save(int fd, const char *name, const json_t *answer)
{
	if (!drop_draft(fd) || write_line(fd, answer) < 0 || close(fd)) {
		complain("cannot write '%s' (%s): the answer goes to stderr only", name,
			 strerror(errno));
		return false;
	}
	return true;
}
