// SPDX-License-Identifier: GPL-2.0
#include "lib/process.h"

#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "lib/file.h"
#include "lib/must.h"

#define POLL_MICROSECONDS 1000

void become_user(uid_t uid)
{
	must(!setgroups(0, NULL));
	must(!setresgid(uid, uid, uid));
	must(!setresuid(uid, uid, uid));
	must(!prctl(PR_SET_DUMPABLE, 1));
}

void set_limit(int resource, rlim_t value)
{
	const struct rlimit limit = { .rlim_cur = value, .rlim_max = value };

	must(!setrlimit(resource, &limit));
}

size_t huge_page_bytes(void)
{
	static const char key[] = "Hugepagesize:";
	static size_t bytes;

	if (!bytes) {
		const char *line = strstr(file_read("/proc/meminfo"), key);

		must(line);
		bytes = strtoul(line + strlen(key), NULL, 10) * 1024;
	}
	return bytes;
}

char *map_pages(size_t count)
{
	size_t size = count * PAGE_BYTES;
	char *guard = mmap(NULL, size + 2 * PAGE_BYTES, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *pages = guard + PAGE_BYTES;

	must(guard != MAP_FAILED && !mprotect(pages, size, PROT_READ | PROT_WRITE));
	/* Refused only by a kernel that has no huge pages to give. */
	madvise(pages, size, MADV_NOHUGEPAGE);
	return memset(pages, 1, size);
}

pid_t fork_sleeper(void (*prepare)(void))
{
	char byte = 0;
	int ready[2];
	pid_t child;

	must(!pipe(ready));
	child = fork();
	must(child >= 0);
	if (!child) {
		if (prepare)
			prepare();
		/* After prepare, because a change of credentials clears it. */
		must(!prctl(PR_SET_PDEATHSIG, SIGKILL));
		must(write(ready[1], &byte, 1) == 1);
		for (;;)
			pause();
	}
	close(ready[1]);
	must(read(ready[0], &byte, 1) == 1);
	close(ready[0]);
	return child;
}

int wait_for(pid_t child)
{
	int status;

	must(child > 0 && waitpid(child, &status, 0) == child);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Some kernels warn if they unwind a runnable task that is inside a probed function. */
void await_sleep_in(pid_t pid, const char *function)
{
	while (strstr(file_read(text_of("/proc/%d/status", pid)), "State:\tR") ||
	       !strstr(file_read(text_of("/proc/%d/stack", pid)), function))
		usleep(POLL_MICROSECONDS);
}

void await_syscall(pid_t pid, long number)
{
	while (strtol(file_read(text_of("/proc/%d/syscall", pid)), NULL, 10) != number)
		usleep(POLL_MICROSECONDS);
}
