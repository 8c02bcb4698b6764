// SPDX-License-Identifier: GPL-2.0
#include "source/sysfile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A path that is too long becomes empty, and so names no file. */
#define compose_path(path, format) do {						\
	va_list args;								\
										\
	va_start(args, format);							\
	if (vsnprintf(path, sizeof(path), format, args) >= (int)sizeof(path))	\
		path[0] = '\0';							\
	va_end(args);								\
} while (0)

static ARRAY(char) contents;

static struct span read_path(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), error;
	size_t length = 0;
	ssize_t got;

	if (fd < 0)
		return (struct span){};
	do {
		while (contents.capacity - length < PATH_MAX) {
			contents.count = contents.capacity;
			array_add(&contents);
		}
		got = TEMP_FAILURE_RETRY(read(fd, contents.items + length,
					      contents.capacity - length));
		length += got;
	} while (got > 0);
	error = errno;
	close(fd);
	errno = error;
	return got ? (struct span){} : (struct span){ contents.items, length };
}

struct span sysfile_read(const char *format, ...)
{
	char path[PATH_MAX];

	compose_path(path, format);
	return read_path(path);
}

struct span sysfile_link(const char *format, ...)
{
	static char target[PATH_MAX];
	char path[PATH_MAX];
	ssize_t length;

	compose_path(path, format);
	length = readlink(path, target, sizeof(target));
	return length < 0 ? (struct span){} : (struct span){ target, length };
}

struct maybe sysfile_number(const char *format, ...)
{
	char path[PATH_MAX];
	struct span text;

	compose_path(path, format);
	text = read_path(path);
	return span_take_number(&text);
}

char *sysfile_string(const char *format, ...)
{
	char path[PATH_MAX];
	struct span text;

	compose_path(path, format);
	text = read_path(path);
	if (!text.at)
		return NULL;
	if (text.length && text.at[text.length - 1] == '\n')
		text.length--;
	return span_copy(text);
}

static int compare_pids(const void *a, const void *b)
{
	return compare64(*(const pid_t *)a, *(const pid_t *)b);
}

struct pids sysfile_list_numbers(const char *format, ...)
{
	const struct dirent *entry;
	struct pids numbers = {};
	char path[PATH_MAX];
	DIR *directory;

	compose_path(path, format);
	directory = opendir(path);
	if (!directory)
		return numbers;
	while ((entry = readdir(directory))) {
		struct maybe number = span_number(span_of(entry->d_name), 10);

		if (number.known)
			*array_add(&numbers) = number.value;
	}
	closedir(directory);
	array_sort(numbers.items, numbers.count, sizeof(*numbers.items), compare_pids);
	return numbers;
}
