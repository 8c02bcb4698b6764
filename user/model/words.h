/* SPDX-License-Identifier: GPL-2.0 */
/* Formats numbers and names for people. All results are constant or scratch strings. */
#ifndef VMPIN_MODEL_WORDS_H
#define VMPIN_MODEL_WORDS_H

#include "model/event.h"

/* "3,840" */
const char *words_number(uint64_t number);
/* "1 page", "3 pages" */
const char *words_count(uint64_t number, const char *noun);
/* "256 bytes", "64 KiB", "1.5 GiB" */
const char *words_size(uint64_t bytes);
/* Works like words_size(), or returns "unlimited" or "unknown". */
const char *words_size_limit(struct maybe limit);
/* "41 min" */
const char *words_duration(uint64_t ns);
const char *words_address(uint64_t address);
const char *words_errno(uint32_t error);
const char *words_signal(int signal);
const char *words_syscall(uint64_t number);
/* "ptrace(PTRACE_PEEKTEXT)", "fork", "write" */
const char *words_call(const struct event *event);
const char *words_pin_kind(uint32_t kind);
/* " in send_field (solver.c:41)", or "" without a stack */
const char *words_in(const struct site *site);
/* ", after MPI_Irecv (halo.c:12)", or "" */
const char *words_after(const struct starts *starts);
/* Shortens a comma-separated list of @count items that would fill many lines. */
const char *words_shorten(const char *list, size_t count);
/* Adds @item to a list that starts as NULL. A very long list ends in "...". */
const char *words_append(const char *list, const char *item);

#endif
