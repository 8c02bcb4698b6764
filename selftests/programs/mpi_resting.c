// SPDX-License-Identifier: GPL-2.0
/* A rank that starts MPI, tells its pid, and rests until its input ends. For mpirun -np 1. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	printf("truth pid=%d\ntruth hold=1\n", getpid());
	fflush(stdout);
	while (getchar() != EOF)
		;
	MPI_Finalize();
	return 0;
}
