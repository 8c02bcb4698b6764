// SPDX-License-Identifier: GPL-2.0
#include "cmd/report/save.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/complain.h"
#include "output/html/html.h"

static bool is_same(const struct stat *file, const char *path, int fd)
{
	struct stat other;

	return !(path ? stat(path, &other) : fstat(fd, &other)) && other.st_dev == file->st_dev &&
	       other.st_ino == file->st_ino;
}

static bool is_input(const struct stat *file, const struct options *options)
{
	for (int i = 0; i < options->count; i++)
		if (is_same(file, options->arguments[i], -1))
			return true;
	return is_same(file, NULL, STDIN_FILENO);
}

/* In "--html answer.*" the shell makes the first answer the page's file, which would destroy it. */
static bool holds_answer(const char *name)
{
	FILE *from = fopen(name, "re");
	char start[BUFSIZ];
	size_t size;

	if (!from)
		return false;
	size = fread(start, 1, sizeof(start), from);
	fclose(from);
	return size && *start != '<' && memmem(start, size, "\"schema", strlen("\"schema"));
}

/* Resolves symbolic links, so that saving does not replace a link. Returns a scratch string. */
static const char *target_of(const char *name)
{
	char *real = realpath(name, NULL);

	name = scratch("%s", real ?: name);
	free(real);
	return name;
}

static const char *folder_of(const char *path)
{
	return dirname((char *)scratch("%s", path));
}

static const char *find_problem(const char *name, const struct options *options)
{
	struct stat file;

	if (!strcmp(name, "-"))
		return "the standard output has the report; name a file";
	if (stat(name, &file)) {
		if (errno != ENOENT)
			return strerror(errno);
	} else if (!S_ISREG(file.st_mode)) {
		return S_ISDIR(file.st_mode) ? "it is a folder" : "it is not a regular file";
	} else if (is_input(&file, options)) {
		return "it is one of the inputs";
	} else if (is_same(&file, NULL, STDOUT_FILENO)) {
		return "the standard output goes there too";
	} else if (holds_answer(name)) {
		return "it holds a saved answer; name the page first, and then the answers";
	} else if (access(name, W_OK)) {
		return strerror(errno);
	}
	name = folder_of(target_of(name));
	return access(name, W_OK | X_OK) ? scratch("folder '%s': %s", name, strerror(errno)) : NULL;
}

void save_check(const struct options *options)
{
	const char *problem = find_problem(options->html, options);

	if (problem)
		fail("cannot save the page as '%s': %s", options->html, problem);
}

static mode_t mode_for(const char *path)
{
	mode_t mask = umask(0);
	struct stat old;

	umask(mask);
	return (stat(path, &old) ? DEFFILEMODE & ~mask : old.st_mode) & ACCESSPERMS;
}

/* Closes @fd. Returns 0 or an errno. */
static int write_out(int fd, const char *text, size_t left)
{
	/* Past RLIMIT_FSIZE, SIGXFSZ would kill vmpin and leave the temporary file behind. */
	sighandler_t handler = signal(SIGXFSZ, SIG_IGN);
	ssize_t written = 0;
	int err;

	for (; left && written >= 0; text += written, left -= written)
		written = write(fd, text, left);
	err = written < 0 || fsync(fd) ? errno : 0;
	signal(SIGXFSZ, handler);
	return close(fd) ? err ?: errno : err;
}

bool save_page(const char *name, const json_t *report, const struct verdict *verdict)
{
	char *page = html_page(report, verdict);
	const char *target = target_of(name);
	char *temp = xasprintf("%s/.vmpin.XXXXXX", folder_of(target));
	int fd = mkstemp(temp), err = errno;

	if (fd >= 0) {
		/* A failure is ignored, because some file systems have no modes. */
		fchmod(fd, mode_for(target));
		err = write_out(fd, page, strlen(page)) ?: rename(temp, target) ? errno : 0;
		if (err)
			unlink(temp);
	}
	if (err)
		complain("cannot save the page as '%s': %s", name, strerror(err));
	free(temp);
	free(page);
	return !err;
}
