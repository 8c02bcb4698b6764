// SPDX-License-Identifier: GPL-2.0
#include "lib/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/case.h"
#include "lib/must.h"

char *text_of(const char *pattern, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, pattern);
	must(vasprintf(&text, pattern, arguments) >= 0);
	va_end(arguments);
	return text;
}

char *file_read(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char chunk[BUFSIZ], *text;
	ssize_t length;
	size_t size;
	FILE *all;

	if (fd < 0)
		fail("cannot open %s: %m", path);
	all = open_memstream(&text, &size);
	must(all);
	while ((length = read(fd, chunk, sizeof(chunk))) > 0)
		must(fwrite(chunk, length, 1, all) == 1);
	if (length < 0)
		fail("cannot read %s: %m", path);
	must(!fclose(all));
	close(fd);
	return text;
}

static void put(const char *path, int flags, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC | flags);

	/* O_CREAT on another user's file in a sticky folder may be refused, even to root. */
	if (fd < 0)
		fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | flags, 0644);
	if (fd < 0 || write(fd, text, strlen(text)) != (ssize_t)strlen(text))
		fail("cannot write '%s' to %s: %m", text, path);
	close(fd);
}

void file_write(const char *path, const char *text)
{
	put(path, O_TRUNC, text);
}

void file_append(const char *path, const char *text)
{
	put(path, O_APPEND, text);
}

char *scratch_path(const char *name)
{
	return case_path(text_of("scratch/%s", name));
}

char *selftests_path(const char *name)
{
	char *self = realpath("/proc/self/exe", NULL);

	must(self);
	return text_of("%s/%s", dirname(dirname(self)), name);
}
