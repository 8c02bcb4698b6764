/* SPDX-License-Identifier: GPL-2.0 */
/* The calling process: its identity, limits, memory and children. */
#ifndef SELFTESTS_PROCESS_H
#define SELFTESTS_PROCESS_H

#include <stddef.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

/* POWER has no such call. It keeps the number free, so the answer is ENOSYS. */
#ifndef SYS_memfd_secret
#define SYS_memfd_secret 447
#endif

#define USER_ID 4242
#define OTHER_USER_ID 4243

#define PAGE_BYTES ((size_t)getpagesize())
#define MIB (1UL << 20)

/* For good, with the group of the same number. The process stays dumpable. */
void become_user(uid_t uid);

/* Soft and hard. */
void set_limit(int resource, rlim_t value);

/* The size of the pages that MAP_HUGETLB gives, and that vm.nr_hugepages counts. */
size_t huge_page_bytes(void);

/* Private, written small pages, in a mapping that merges with no neighbour. */
char *map_pages(size_t count);

/* Returns once the child has run prepare, which may be NULL. It sleeps until its parent ends. */
pid_t fork_sleeper(void (*prepare)(void));

/* Waits for a child's end, and gives its status as a shell does: 128 + N for signal N. */
int wait_for(pid_t child);

/* These poll until the process sleeps in a kernel function, which needs root, or in a call. */
void await_sleep_in(pid_t pid, const char *function);
void await_syscall(pid_t pid, long number);

#endif
