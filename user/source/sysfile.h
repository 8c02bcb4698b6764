/* SPDX-License-Identifier: GPL-2.0 */
/* Reads small procfs and sysfs files, named as by printf(). Use only if the read cannot block. */
#ifndef VMPIN_SOURCE_SYSFILE_H
#define VMPIN_SOURCE_SYSFILE_H

#include "model/process.h"
#include "source/parse/span.h"

/* Returns the contents, valid until the next read. On failure .at is NULL, and errno says why. */
struct span sysfile_read(const char *format, ...) PRINTF_LIKE(1, 2);
/* Returns the target of a symbolic link, valid until the next call. Fails like sysfile_read(). */
struct span sysfile_link(const char *format, ...) PRINTF_LIKE(1, 2);

/* Returns the file's first word as a number. */
struct maybe sysfile_number(const char *format, ...) PRINTF_LIKE(1, 2);
/* Returns the contents in the arena, without the final newline, or NULL on failure. */
char *sysfile_string(const char *format, ...) PRINTF_LIKE(1, 2);

/* Returns a directory's numeric entries, in order. The caller frees .items. */
struct pids sysfile_list_numbers(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
