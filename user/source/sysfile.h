/* SPDX-License-Identifier: GPL-2.0 */
/* Small files of procfs and sysfs, named as by printf(). Only for those that cannot block. */
#ifndef VMPIN_SOURCE_SYSFILE_H
#define VMPIN_SOURCE_SYSFILE_H

#include "model/process.h"
#include "source/parse/span.h"

/* The contents, good until the next read. On failure .at is NULL, and errno says why. */
struct span sysfile_read(const char *format, ...) PRINTF_LIKE(1, 2);
/* The target of a symbolic link, which is not followed. Likewise, until the next link. */
struct span sysfile_link(const char *format, ...) PRINTF_LIKE(1, 2);

/* The file's first word. */
struct maybe sysfile_number(const char *format, ...) PRINTF_LIKE(1, 2);
/* In the arena, without the final newline. NULL on failure. */
char *sysfile_string(const char *format, ...) PRINTF_LIKE(1, 2);

/* The entries of a directory that are numbers, in order. The caller frees .items. */
struct pids sysfile_list_numbers(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
