// SPDX-License-Identifier: GPL-2.0
#include "lib/case.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "lib/file.h"
#include "lib/must.h"

#define FOLDER_VARIABLE "VMPIN_CASE_FOLDER"
#define WALL_VARIABLE "VMPIN_CASE_WALL_NS"
#define BOOT_VARIABLE "VMPIN_CASE_BOOT_NS"
#define OPEN_FOLDERS 16

char *case_path(const char *name)
{
	const char *folder = getenv(FOLDER_VARIABLE);

	must(folder);
	return text_of("%s/%s", folder, name);
}

/* The environment carries the time to scenarios, which are new programs. */
static void save_time(const char *variable, clockid_t clock)
{
	struct timespec now;

	must(!clock_gettime(clock, &now));
	must(!setenv(variable, text_of("%lld%09ld", (long long)now.tv_sec, now.tv_nsec), 1));
}

static uint64_t saved_time(const char *variable)
{
	const char *time = getenv(variable);

	must(time);
	return strtoull(time, NULL, 10);
}

void case_start_clock(void)
{
	save_time(WALL_VARIABLE, CLOCK_REALTIME);
	save_time(BOOT_VARIABLE, CLOCK_BOOTTIME);
}

uint64_t case_wall_ns(void)
{
	return saved_time(WALL_VARIABLE);
}

uint64_t case_boot_ns(void)
{
	return saved_time(BOOT_VARIABLE);
}

void case_begin(void)
{
	char folder[] = "/tmp/vmpin-test.XXXXXX";

	must(mkdtemp(folder) && !chmod(folder, 0755));
	must(!setenv(FOLDER_VARIABLE, folder, 1));
	case_start_clock();
	must(!mkdir(case_path("scratch"), 0) && !chmod(case_path("scratch"), 01777));
	file_write(case_path("undo"), "");
	file_write(case_path("log"), "");
	/* A case may become an ordinary user. */
	must(!chmod(case_path("log"), 0666));
}

void case_log(const char *text)
{
	file_append(case_path("log"), text);
}

/* The journal has two lines a change: the path, then the old value. */
void case_restore_at_end(const char *path)
{
	char *value = file_read(path);

	value[strcspn(value, "\n")] = '\0';
	file_append(case_path("undo"), text_of("%s\n%s\n", path, value));
}

static void undo_newest_first(char *journal)
{
	const char *path = strsep(&journal, "\n");
	const char *value = strsep(&journal, "\n");

	if (!value)
		return;
	undo_newest_first(journal);
	file_write(path, text_of("%s\n", value));
}

static void show_log(void)
{
	char *log = file_read(case_path("log"));

	while (log && *log)
		printf("#   %s\n", strsep(&log, "\n"));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	remove(path);
	return 0;
}

void case_end(pid_t group, bool failed)
{
	if (group > 1)
		kill(-group, SIGKILL);
	undo_newest_first(file_read(case_path("undo")));
	if (failed)
		show_log();
	nftw(case_path(""), remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
