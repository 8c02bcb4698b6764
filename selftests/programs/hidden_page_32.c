// SPDX-License-Identifier: GPL-2.0
/* A 32-bit process whose child touches a page that it did not inherit. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
	char *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pid_t child;

	if (page == MAP_FAILED || madvise(page, 1, MADV_DONTFORK))
		return 1;
	child = fork();
	if (!child)
		_exit(*(volatile char *)page);
	printf("truth pid=%d\ntruth address=%p\n", child, page);
	return waitpid(child, NULL, 0) != child;
}
