// SPDX-License-Identifier: GPL-2.0
#include "lib/tape.h"

#define FUSE_USE_VERSION 31

#include <errno.h>
#include <fuse3/fuse.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/must.h"

#define CONNECTIONS "/sys/fs/fuse/connections"
#define POLL_MICROSECONDS 20000

static int source_fd;

static int serve_status(const char *path, struct stat *status, struct fuse_file_info *file)
{
	if (!strcmp(path, "/file"))
		return fstat(source_fd, status) ? -errno : 0;
	*status = (struct stat){ .st_mode = S_IFDIR | 0555 };
	return strcmp(path, "/") != 0 ? -ENOENT : 0;
}

static int serve_read(const char *path, char *to, size_t size, off_t at, struct fuse_file_info *file)
{
	ssize_t count = pread(source_fd, to, size, at);

	return count < 0 ? -errno : (int)count;
}

static void __attribute__((noreturn)) serve(const char *source, const char *mount_point)
{
	static const struct fuse_operations operations = {
		.getattr = serve_status,
		.read = serve_read,
	};
	const char *const words[] = { "tape", "-f", "-s", "-o", "allow_other", mount_point, NULL };

	source_fd = open(source, O_RDONLY);
	must(source_fd >= 0);
	_exit(fuse_main(sizeof(words) / sizeof(*words) - 1, (char **)words, &operations, NULL));
}

struct tape tape_mount(const char *source)
{
	struct tape tape = { .mount_point = scratch_path("tape"), .file = scratch_path("tape/file") };
	struct stat status;

	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(!mount("fusectl", CONNECTIONS, "fusectl", 0, NULL) || errno == EBUSY);
	must(!mkdir(tape.mount_point, 0755));
	tape.server = fork();
	if (!tape.server)
		serve(source, tape.mount_point);
	while (stat(tape.file, &status)) {
		must(!waitpid(tape.server, NULL, WNOHANG));
		usleep(POLL_MICROSECONDS);
	}
	tape.waiting = text_of(CONNECTIONS "/%u/waiting", minor(status.st_dev));
	return tape;
}

static unsigned long unanswered(const struct tape *tape)
{
	return strtoul(file_read(tape->waiting), NULL, 10);
}

void tape_stop(const struct tape *tape)
{
	while (unanswered(tape))
		usleep(POLL_MICROSECONDS);
	must(!kill(tape->server, SIGSTOP) && waitpid(tape->server, NULL, WUNTRACED) == tape->server);
}

void tape_resume(const struct tape *tape)
{
	must(!kill(tape->server, SIGCONT));
}

void tape_await_request(const struct tape *tape)
{
	while (!unanswered(tape))
		usleep(POLL_MICROSECONDS);
}
