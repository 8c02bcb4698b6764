// SPDX-License-Identifier: GPL-2.0
/* A healthy job that never forks. After some reductions, rank 0 rests until its input ends. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define CELLS (128 * 1024)
#define STEPS 4

int main(int argc, char **argv)
{
	static double field[CELLS] __attribute__((aligned(4096)));
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int step = 0; step < STEPS; step++)
		MPI_Allreduce(MPI_IN_PLACE, field, CELLS, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	if (!rank) {
		printf("truth pid=%d\ntruth hold=1\n", getpid());
		fflush(stdout);
		while (getchar() != EOF)
			;
	}
	return MPI_Finalize();
}
