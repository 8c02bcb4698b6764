// SPDX-License-Identifier: GPL-2.0
/* rank_child RANK: as that rank of Slurm or MPICH, forks a child that reads a hidden page. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int load_settings(const volatile int *settings)
{
	return *settings != 0;
}

int main(int argc, char **argv)
{
	const char *rank = getenv("PMI_RANK") ?: getenv("SLURM_PROCID");
	size_t size = getpagesize();
	int *settings, status;
	pid_t child;

	if (argc != 2 || !rank)
		errx(EXIT_FAILURE, "usage: srun rank_child RANK");
	settings = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (settings == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	if (!strcmp(rank, argv[1]) && madvise(settings, size, MADV_DONTFORK))
		err(EXIT_FAILURE, "madvise");
	child = fork();
	if (!child)
		_exit(load_settings(settings));
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(EXIT_FAILURE, "fork");
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
