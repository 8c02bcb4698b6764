// SPDX-License-Identifier: GPL-2.0
/*
 * tree COUNT: a job of COUNT ranks, each the child of the one before, with four threads, a pin and a mark.
 * For each rank, rank 0 also has 50 mappings and 10 pins, and has lost 5 children to a crash.
 * Each rank then creates the file "ready.RANK".
 */
#include <fcntl.h>
#include <liburing.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/must.h"
#include "lib/util.h"

static char *map_pages(size_t count)
{
	char *pages = mmap(NULL, count * getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(pages != MAP_FAILED);
	return pages;
}

static void pin(size_t count)
{
	struct iovec *ranges = xzalloc(count * sizeof(*ranges));
	size_t page = getpagesize();
	char *pages = map_pages(count);
	struct io_uring ring;

	for (size_t i = 0; i < count; i++)
		ranges[i] = (struct iovec){ pages + i * page, page };
	must(!io_uring_queue_init(1, &ring, 0) && !io_uring_register_buffers(&ring, ranges, count));
	free(ranges);
}

static void split(size_t count)
{
	size_t page = getpagesize();
	char *pages = map_pages(count);

	for (size_t i = 0; i < count; i += 2)
		must(!mprotect(pages + i * page, page, PROT_READ));
}

static void lose_children(volatile char *hidden, size_t count)
{
	while (count--) {
		pid_t child = fork();

		if (!child)
			_exit(*hidden);
		must(waitpid(child, NULL, 0) == child);
	}
}

static void *rest(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

int main(int argc, char **argv)
{
	size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	size_t rank = strtoul(getenv("SLURM_PROCID") ?: "0", NULL, 10);
	char *hidden = map_pages(1);
	pid_t next = -1;
	pthread_t thread;

	must(count && !madvise(hidden, getpagesize(), MADV_DONTFORK));
	if (!rank)
		lose_children(hidden, 5 * count);
	if (rank + 1 < count)
		next = fork();
	if (!next) {
		must(!setenv("SLURM_PROCID", scratch("%zu", rank + 1), 1));
		must(!execv(argv[0], argv));
	}
	pin(rank ? 1 : 10 * count);
	split(rank ? 1 : 50 * count);
	for (int i = 0; i < 3; i++)
		must(!pthread_create(&thread, NULL, rest, NULL));
	must(close(open(scratch("ready.%zu", rank), O_CREAT | O_WRONLY, 0600)) == 0);
	if (next > 0)
		waitpid(next, NULL, 0);
	rest(NULL);
}
