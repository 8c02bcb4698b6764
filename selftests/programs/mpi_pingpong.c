// SPDX-License-Identifier: GPL-2.0
/* mpi_pingpong NAME: prints the nanoseconds that a round trip of 8 bytes and of 64 KiB takes. */
#include <mpi.h>
#include <stdio.h>

#define ROUNDS	3
#define TRIPS	100

static double best_round_trip(int rank, int length)
{
	static char message[65536];
	double best = 1e9;

	for (int round = 0; round < ROUNDS; round++) {
		double began = MPI_Wtime(), took;

		for (int leg = 0; leg < 2 * TRIPS; leg++) {
			if (leg % 2 == rank)
				MPI_Send(message, length, MPI_CHAR, !rank, 0, MPI_COMM_WORLD);
			else
				MPI_Recv(message, length, MPI_CHAR, !rank, 0, MPI_COMM_WORLD,
					 MPI_STATUS_IGNORE);
		}
		took = MPI_Wtime() - began;
		best = took < best ? took : best;
	}
	return best / TRIPS * 1e9;
}

int main(int argc, char **argv)
{
	double small, large;
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	small = best_round_trip(rank, 8);
	large = best_round_trip(rank, 65536);
	if (!rank && argc == 2)
		printf("%s_8 %.0f\n%s_64k %.0f\n", argv[1], small, argv[1], large);
	return MPI_Finalize();
}
