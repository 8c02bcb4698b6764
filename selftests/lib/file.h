/* SPDX-License-Identifier: GPL-2.0 */
/* Text, files and paths. A case is a process, so nothing returned here needs freeing. */
#ifndef SELFTESTS_FILE_H
#define SELFTESTS_FILE_H

char *text_of(const char *pattern, ...) __attribute__((format(printf, 1, 2)));

char *file_read(const char *path);
void file_write(const char *path, const char *text);
void file_append(const char *path, const char *text);

/* A path in a folder that anyone may write to, and that is removed when the case ends. */
char *scratch_path(const char *name);

/* A path among the built or installed tests, such as "programs/libplugin.so" or "vmpin.ko". */
char *selftests_path(const char *name);

#endif
